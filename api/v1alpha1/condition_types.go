package v1alpha1

// ConditionType names a verdict.
type ConditionType string

// The condition types, each with what True means.
const (
	// Healthy means that every condition below, up to RulesSatisfied, is True.
	Healthy ConditionType = "Healthy"
	// WebhooksHealthy means that no admission or conversion webhook is failing or, where that can be seen, slow.
	WebhooksHealthy ConditionType = "WebhooksHealthy"
	// EtcdHealthy means that etcd is seen to answer, in time and without errors.
	EtcdHealthy ConditionType = "EtcdHealthy"
	// StartupComplete means that every API server has finished starting.
	StartupComplete ConditionType = "StartupComplete"
	// ServersStable means that no API server has crashed in the window, and none is missing.
	ServersStable ConditionType = "ServersStable"
	// APIServicesHealthy means that no aggregated API is logged as unavailable.
	APIServicesHealthy ConditionType = "APIServicesHealthy"
	// AuthHealthy means that the auth webhooks answer and expired credentials are rare.
	AuthHealthy ConditionType = "AuthHealthy"
	// RequestsHealthy means that requests neither time out nor panic.
	RequestsHealthy ConditionType = "RequestsHealthy"
	// EncryptionHealthy means that encryption at rest has not failed in the window.
	EncryptionHealthy ConditionType = "EncryptionHealthy"
	// StorageHealthy means that no stored object is too large or cannot be decoded.
	StorageHealthy ConditionType = "StorageHealthy"
	// AuditHealthy means that no audit event has been lost in the window.
	AuditHealthy ConditionType = "AuditHealthy"
	// ControllersHealthy means that the controller manager and the scheduler each have a leader that runs.
	ControllersHealthy ConditionType = "ControllersHealthy"
	// RulesSatisfied means that no rule of spec.rules has reached its threshold.
	RulesSatisfied ConditionType = "RulesSatisfied"

	// RiskFree means that nothing is known to be about to fail. It never changes Healthy.
	RiskFree ConditionType = "RiskFree"
	// Ready means that the spec is accepted and acted on. It says nothing of the API servers.
	Ready ConditionType = "Ready"
	// Stalled means that the spec must be edited.
	Stalled ConditionType = "Stalled"
)

// Reason says why a condition has its status. A condition that a finding makes
// False has that finding's type as its reason.
type Reason string

// The reasons of a condition that needs no action.
const (
	ReasonNoProblems    Reason = "NoProblems"
	ReasonNoFailedCalls Reason = "NoFailedCalls"
	ReasonStarted       Reason = "Started"
	ReasonStarting      Reason = "Starting"
	ReasonSpecAccepted  Reason = "SpecAccepted"
)

// The reasons of an Unknown condition. ReasonInvalidSpec is also that of Ready=False and Stalled=True.
const (
	ReasonInvalidSpec          Reason = "InvalidSpec"
	ReasonConnecting           Reason = "Connecting"
	ReasonNoMatchingPods       Reason = "NoMatchingPods"
	ReasonTooManyPods          Reason = "TooManyPods"
	ReasonContainerNotFound    Reason = "ContainerNotFound"
	ReasonNotRunning           Reason = "NotRunning"
	ReasonForbidden            Reason = "Forbidden"
	ReasonAPIServerUnreachable Reason = "APIServerUnreachable"
	ReasonKubeletUnreachable   Reason = "KubeletUnreachable"
	ReasonKubeletError         Reason = "KubeletError"
	ReasonNotAnAPIServer       Reason = "NotAnAPIServer"
	ReasonLogGap               Reason = "LogGap"
	ReasonLogBehind            Reason = "LogBehind"
	ReasonUnconfirmed          Reason = "Unconfirmed"
	ReasonPossiblyImitated     Reason = "PossiblyImitated"
	ReasonNotReady             Reason = "NotReady"
	ReasonProbeFailing         Reason = "ProbeFailing"
	ReasonNoStartInLog         Reason = "NoStartInLog"
	ReasonLatencyNotLogged     Reason = "LatencyNotLogged"
	ReasonProbeUntrusted       Reason = "ProbeUntrusted"
	ReasonEtcdCheckFailing     Reason = "EtcdCheckFailing"
	ReasonRequestsTimingOut    Reason = "RequestsTimingOut"
)
