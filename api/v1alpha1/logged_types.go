package v1alpha1

// The causes of a refused token that point to a clock, a key or a claim.
const (
	CauseTokenNotYetValid      Cause = "TokenNotYetValid"
	CauseTokenSignatureInvalid Cause = "TokenSignatureInvalid"
	CauseTokenClaimRejected    Cause = "TokenClaimRejected"
)

// The causes of an error of kine, which stands in for etcd in k3s, k0s and MicroK8s.
const (
	CauseDatastoreDisk   Cause = "DatastoreDisk"
	CauseDatastoreFailed Cause = "DatastoreFailed"
)

// The causes of a crash by another component in the API server's process.
const (
	CauseSiblingExited    Cause = "SiblingExited"
	CauseSiblingLostLease Cause = "SiblingLostLease"
)

// The causes of lost audit events, beside those of a failed call.
const (
	CauseDiskFull      Cause = "DiskFull"
	CauseNotWritable   Cause = "NotWritable"
	CauseBufferFull    Cause = "BufferFull"
	CauseEventRejected Cause = "EventRejected"
)

// The causes of ObjectTooLarge.
const (
	CauseWriteTooLarge Cause = "WriteTooLarge"
	CauseListTooLarge  Cause = "ListTooLarge"
)

// The causes of a failing admission policy.
const (
	CauseParamKindMissing  Cause = "ParamKindMissing"
	CauseCompilationFailed Cause = "CompilationFailed"
	CauseEvaluationFailed  Cause = "EvaluationFailed"
)

// The causes of ServiceAddressInvalid.
const (
	CauseOutOfRange       Cause = "OutOfRange"
	CauseDuplicateAddress Cause = "DuplicateAddress"
)

// What is known of the node of an unreachable kubelet.
const (
	// LinkNodeUp is a node whose kubelet reaches the API server, but not the other way round.
	LinkNodeUp   LinkReason = "NodeUp"
	LinkNodeDown LinkReason = "NodeDown"
)
