package evidence

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// Objects is what a cluster's objects say of the servers that its API server calls. It is shared, and never changed.
type Objects struct {
	// Listed is set once everything has been read. With a Failure the rest may be out of date.
	Listed  bool
	Failure *Failure
	// Backends is in a fixed order.
	Backends []Backend
	// Services lacks those that have not been read yet.
	Services map[api.ObjectReference]Service
	Answers
}

// Questions are what is read only on demand.
type Questions struct {
	// Troubled are the Services whose pods and workloads are wanted.
	Troubled []api.ObjectReference
	// Namespaces are those whose labels are wanted.
	Namespaces []string
	// HeldUp asks for the namespaces whose deletion waits for discovery.
	HeldUp bool
}

// Answers has an entry for each of the Questions that has been answered.
type Answers struct {
	Backing         map[api.ObjectReference]*Backing
	NamespaceLabels map[string]labels.Set
	// HeldUp names namespaces, by the APIService that they wait for.
	HeldUp map[string][]string
}

// Backend is one admission webhook, conversion webhook or aggregated API.
type Backend struct {
	// Name is the one that the API server's log has for it.
	Name string
	// Configuration is the object that declares it.
	Configuration api.ObjectReference
	// Changed is when it was declared or, for an APIService, when its availability last changed.
	Changed time.Time
	// Service is zero for a webhook that is called at a URL.
	Service api.ObjectReference
	Port    int32
	URL     string
	CA      CABundle
	// Idle is set if no request can lead to a call.
	Idle      bool
	FailsOpen bool
	Admits    Admits
	// Unavailable is set for an APIService whose Available condition is False.
	Unavailable bool
}

// CABundle is what a backend's certificate is checked against.
type CABundle struct {
	// Certificate is the one that lasts longest. It is zero if there is none.
	Certificate
	// Invalid is set for a bundle that is not empty, and holds no certificate.
	Invalid bool
	// Sum tells bundles apart.
	Sum uint32
}

// Admits says which of the requests that a cluster needs to mend itself go to an admission webhook.
type Admits struct {
	Pods, Nodes, Leases bool
	// Namespaces and Objects are its selectors. They are set if any of the above is.
	Namespaces, Objects labels.Selector
}

// Service is a Service with its EndpointSlices.
type Service struct {
	Missing bool
	// External is set for a name outside the cluster, which has no endpoints.
	External bool
	Selector labels.Set
	Ports    []ServicePort
	// HasReady is set if any endpoint is ready, on whatever port.
	HasReady bool
	// Changed is the latest write to its EndpointSlices, or else its creation.
	Changed time.Time
}

// ServicePort is one port of a Service.
type ServicePort struct {
	Port int32
	// Target is the pods' port, by number or by name.
	Target   string
	HasReady bool
}

// Backing is what runs behind a Service.
type Backing struct {
	// Unreadable is set if nothing could be learned.
	Unreadable bool
	// Pods leaves out those that have ended or are being deleted.
	Pods []BackingPod
	// Workloads are the pods' owners or, with no pod, those whose pods the Service would select.
	Workloads []Workload
}

// BackingPod is a pod that a Service selects.
type BackingPod struct {
	// Owner is its workload, or the pod itself if it has none.
	Owner api.ObjectReference
	Ready bool
	// Ports has the number and the name of each port that it declares.
	Ports []string
	// Unschedulable is set if no node fits, and Lacks may say why.
	Unschedulable bool
	Lacks         string
	Containers    []Container
}

// Container is the state of one container of a BackingPod.
type Container struct {
	Name string
	// Image is empty if it is not safe to show.
	Image string
	Ready bool
	// Waiting is the kubelet's reason.
	Waiting string
	// Failing is set if it has ended and will run again, or has done so only just.
	Failing  bool
	LastExit Exit
}

// Workload is a Deployment, a StatefulSet, a DaemonSet or a ReplicaSet.
type Workload struct {
	api.ObjectReference
	ScaledToZero bool
	PodLabels    labels.Set
	// RefusedBy is the webhook whose failure, by the workload's status, keeps it from creating a pod.
	RefusedBy string
}
