package v1alpha1

// The causes of a backend that its objects show to be unavailable, beside NoEndpoints, ServiceNotFound and TLS.
const (
	// CauseFailsOpen replaces those for a webhook that is skipped when it fails, so that an alert can tell it from an outage.
	CauseFailsOpen       Cause = "FailsOpen"
	CauseDiscoveryFailed Cause = "DiscoveryFailed"
)

// The causes of WebhookCanDeadlock: what the webhook refuses while it is down.
const (
	CauseBlocksOwnPods    Cause = "BlocksOwnPods"
	CauseBlocksKubeSystem Cause = "BlocksKubeSystem"
	CauseBlocksNodes      Cause = "BlocksNodes"
	CauseBlocksLeases     Cause = "BlocksLeases"
)

// The reasons of a webhook configuration, a CustomResourceDefinition or an APIService.
const (
	LinkCalls            LinkReason = "Calls"
	LinkNotAvailable     LinkReason = "NotAvailable"
	LinkCABundleExpired  LinkReason = "CABundleExpired"
	LinkCABundleExpiring LinkReason = "CABundleExpiring"
	LinkCABundleInvalid  LinkReason = "CABundleInvalid"
	LinkCABundleMismatch LinkReason = "CABundleMismatch"
	LinkFailsClosed      LinkReason = "FailsClosed"
	LinkDeadlocked       LinkReason = "Deadlocked"
)

// The reasons of a Service.
const (
	LinkNotFound               LinkReason = "NotFound"
	LinkPortNotFound           LinkReason = "PortNotFound"
	LinkTargetPortNotFound     LinkReason = "TargetPortNotFound"
	LinkNoReadyEndpoints       LinkReason = "NoReadyEndpoints"
	LinkSelectorMatchesNothing LinkReason = "SelectorMatchesNothing"
	LinkHasReadyEndpoints      LinkReason = "HasReadyEndpoints"
)

// The reasons of a workload, or of a pod that has none.
const (
	LinkScaledToZero     LinkReason = "ScaledToZero"
	LinkPodsMissing      LinkReason = "PodsMissing"
	LinkOOMKilled        LinkReason = "OOMKilled"
	LinkCrashLoop        LinkReason = "CrashLoop"
	LinkImagePullFailed  LinkReason = "ImagePullFailed"
	LinkCannotStart      LinkReason = "CannotStart"
	LinkUnschedulable    LinkReason = "Unschedulable"
	LinkPodsNotReady     LinkReason = "PodsNotReady"
	LinkNotReachable     LinkReason = "NotReachable"
	LinkNoAnswer         LinkReason = "NoAnswer"
	LinkRefuses          LinkReason = "RefusesConnections"
	LinkWrongCertificate LinkReason = "WrongCertificate"
)
