package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Finding sums up the events that share a type, a subject and a cause.
type Finding struct {
	// type is the kind of problem. Later releases may add types.
	// +required
	Type FindingType `json:"type"`

	// subject is what failed: a webhook, a resource, an endpoint or an instance.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Subject string `json:"subject,omitempty"`

	// cause is how it failed. Later releases may add causes.
	// +optional
	Cause Cause `json:"cause,omitempty"`

	// source is where the evidence came from: Log, Probe, Pod, Objects or Audit.
	// +required
	Source Source `json:"source"`

	// count is the number of events since firstSeen.
	// +required
	Count int64 `json:"count"`

	// active is true while this finding holds its condition False.
	// +required
	Active bool `json:"active"`

	// muted is true if spec.mute selects this finding.
	// +optional
	Muted bool `json:"muted,omitempty"`

	// unconfirmed is true if a client of a healthy server could have caused these
	// events, and nothing but the log shows them. Only a saved log counts them.
	// +optional
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// firstSeen is the time of the first event.
	// +required
	FirstSeen metav1.Time `json:"firstSeen"`

	// lastSeen is the time of the latest event.
	// +required
	LastSeen metav1.Time `json:"lastSeen"`

	// episodes tells the latest ten apart, oldest first, if the events ever paused
	// for longer than the window.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	Episodes []Episode `json:"episodes,omitempty"`

	// maxLatency is the worst time seen, for slow findings. From a probe it is
	// the histogram bound that was exceeded.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	MaxLatency *metav1.Duration `json:"maxLatency,omitempty"`

	// instances names the API servers that had the problem, up to eight.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=253
	Instances []string `json:"instances,omitempty"`

	// object is what the evidence points to: the Service that was called, or the
	// API server's pod.
	// +optional
	Object ObjectReference `json:"object,omitzero"`

	// causedBy leads from the symptom to its root, by links that were observed.
	// The last one words the summary and the hint.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=6
	CausedBy []Link `json:"causedBy,omitempty"`

	// evidence is one redacted line. A rule's findings have none.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Evidence string `json:"evidence,omitempty"`

	// hint is the next step. A command in it comes last, after "Run: ".
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Hint string `json:"hint,omitempty"`
}

// Episode is a run of a finding's events with no pause longer than the window.
type Episode struct {
	// firstSeen is the time of its first event.
	// +required
	FirstSeen metav1.Time `json:"firstSeen"`

	// lastSeen is the time of its latest event.
	// +required
	LastSeen metav1.Time `json:"lastSeen"`

	// count is the number of its events.
	// +required
	Count int64 `json:"count"`
}

// FindingType is a kind of problem.
// +kubebuilder:validation:MaxLength=63
type FindingType string

// The finding types.
const (
	WebhookFailedClosed     FindingType = "WebhookFailedClosed"
	WebhookFailedOpen       FindingType = "WebhookFailedOpen"
	WebhookSlow             FindingType = "WebhookSlow"
	ConversionWebhookFailed FindingType = "ConversionWebhookFailed"
	EtcdSlow                FindingType = "EtcdSlow"
	EtcdError               FindingType = "EtcdError"
	StartupFailed           FindingType = "StartupFailed"
	StartupStalled          FindingType = "StartupStalled"
	ServerCrashed           FindingType = "ServerCrashed"
	ServerMissing           FindingType = "ServerMissing"
	ServerUnreachable       FindingType = "ServerUnreachable"
	APIServiceUnavailable   FindingType = "APIServiceUnavailable"
	AuthenticationFailed    FindingType = "AuthenticationFailed"
	AuthWebhookFailed       FindingType = "AuthWebhookFailed"
	RequestTimeout          FindingType = "RequestTimeout"
	Panic                   FindingType = "Panic"
	EncryptionFailed        FindingType = "EncryptionFailed"
	RuleMatched             FindingType = "RuleMatched"
	WebhookUnavailable      FindingType = "WebhookUnavailable"
	AdmissionPolicyFailing  FindingType = "AdmissionPolicyFailing"
	RequestsThrottled       FindingType = "RequestsThrottled"
	KubeletUnreachable      FindingType = "KubeletUnreachable"
	IssuerUnavailable       FindingType = "IssuerUnavailable"
	ObjectUndecodable       FindingType = "ObjectUndecodable"
	ObjectTooLarge          FindingType = "ObjectTooLarge"
	AuditEventsLost         FindingType = "AuditEventsLost"
	ControllerDown          FindingType = "ControllerDown"
)

// The finding types of RiskFree, with which nothing is failing yet.
const (
	EtcdNearQuota         FindingType = "EtcdNearQuota"
	CertificateExpiring   FindingType = "CertificateExpiring"
	WebhookCanDeadlock    FindingType = "WebhookCanDeadlock"
	ClockSkew             FindingType = "ClockSkew"
	CertificateRejected   FindingType = "CertificateRejected"
	ServiceAddressInvalid FindingType = "ServiceAddressInvalid"
	WatchersClosed        FindingType = "WatchersClosed"
)

// Cause is how a finding's subject failed. For RuleMatched it is the rule's name.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
type Cause string

// The causes of a failed call to a webhook or an APIService.
const (
	CauseConnectionRefused Cause = "ConnectionRefused"
	CauseNoEndpoints       Cause = "NoEndpoints"
	CauseServiceNotFound   Cause = "ServiceNotFound"
	CauseTimeout           Cause = "Timeout"
	CauseTLS               Cause = "TLS"
	CauseDNS               Cause = "DNS"
	CauseUnreachable       Cause = "Unreachable"
	CauseConnectionClosed  Cause = "ConnectionClosed"
	CauseBadResponse       Cause = "BadResponse"
	CauseCallerGaveUp      Cause = "CallerGaveUp"
	CauseOther             Cause = "Other"
)

// The causes particular to etcd.
const (
	CauseNoLeader          Cause = "NoLeader"
	CauseQuotaExceeded     Cause = "QuotaExceeded"
	CauseHealthCheckFailed Cause = "HealthCheckFailed"
	// CauseStalled marks a slow request that spent five seconds or more in etcd.
	CauseStalled Cause = "Stalled"
)

// The causes of a failed start or a crash.
const (
	CauseEtcdUnreachable      Cause = "EtcdUnreachable"
	CauseEtcdTLS              Cause = "EtcdTLS"
	CauseInvalidConfiguration Cause = "InvalidConfiguration"
	CauseMissingFile          Cause = "MissingFile"
	CausePortInUse            Cause = "PortInUse"
	CausePostStartHookFailed  Cause = "PostStartHookFailed"
	CausePanic                Cause = "Panic"
	CauseOOMKilled            Cause = "OOMKilled"
	CauseError                Cause = "Error"
)

// The causes of a failed authentication.
const (
	CauseTokenExpired         Cause = "TokenExpired"
	CauseCertificateExpired   Cause = "CertificateExpired"
	CauseTokenInvalid         Cause = "TokenInvalid"
	CauseCertificateUntrusted Cause = "CertificateUntrusted"
)

// The causes of an encryption failure.
const (
	CauseKMSUnreachable Cause = "KMSUnreachable"
	CauseKeyMissing     Cause = "KeyMissing"
)

// Source is where a finding's evidence came from.
// +kubebuilder:validation:MaxLength=63
type Source string

// The sources of evidence.
const (
	SourceLog     Source = "Log"
	SourceProbe   Source = "Probe"
	SourcePod     Source = "Pod"
	SourceObjects Source = "Objects"
	SourceAudit   Source = "Audit"
)
