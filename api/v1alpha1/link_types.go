package v1alpha1

// ObjectKind is the kind of a Kubernetes object.
// +kubebuilder:validation:MaxLength=63
type ObjectKind string

// The kinds of object that a finding can point to.
const (
	KindPod                            ObjectKind = "Pod"
	KindService                        ObjectKind = "Service"
	KindValidatingWebhookConfiguration ObjectKind = "ValidatingWebhookConfiguration"
	KindMutatingWebhookConfiguration   ObjectKind = "MutatingWebhookConfiguration"
	KindCustomResourceDefinition       ObjectKind = "CustomResourceDefinition"
	KindAPIService                     ObjectKind = "APIService"
	KindDeployment                     ObjectKind = "Deployment"
	KindReplicaSet                     ObjectKind = "ReplicaSet"
	KindStatefulSet                    ObjectKind = "StatefulSet"
	KindDaemonSet                      ObjectKind = "DaemonSet"
	KindNamespace                      ObjectKind = "Namespace"
	KindNode                           ObjectKind = "Node"
	KindLease                          ObjectKind = "Lease"
	KindServiceAccount                 ObjectKind = "ServiceAccount"
	// KindUser is a system component or, in a command's output, anyone.
	KindUser ObjectKind = "User"
)

// ObjectReference names an object in the watched cluster.
type ObjectReference struct {
	// kind is that of the object, such as Service or Pod.
	// +required
	Kind ObjectKind `json:"kind"`

	// namespace holds the object.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Namespace string `json:"namespace,omitempty"`

	// name is the object's name.
	// +required
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// container is the one that is meant, of a pod.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Container string `json:"container,omitempty"`
}

// MaxLinks bounds a finding's causedBy.
const MaxLinks = 6

// Link is one step from a symptom toward its root.
type Link struct {
	ObjectReference `json:",inline"`

	// reason is what this object does, or what is wrong with it. Later releases may add reasons.
	// +required
	Reason LinkReason `json:"reason"`

	// message gives a detail, such as an image or a resource.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Message string `json:"message,omitempty"`
}

// LinkReason says what part an object has in a finding.
// +kubebuilder:validation:MaxLength=63
type LinkReason string
