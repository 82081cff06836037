package evidence

import "time"

// Pod is what a pod's spec and status say about the API server in it.
type Pod struct {
	ServerID
	Node string
	// OtherContainers lists the pod's containers if the wanted one is not among them.
	OtherContainers []string
	// Address is where the server listens, once the pod has an IP.
	Address string
	Created time.Time

	// NamesAPIServer is set if the container's image or command is kube-apiserver's.
	NamesAPIServer bool
	// Version is from the image's tag.
	Version string
	// TracesOn is set if the command line turns traces on.
	TracesOn bool
	// OneEtcdEndpoint is set if the command line gives etcd a single address.
	OneEtcdEndpoint bool

	// EtcdQuota is what an etcd's command line gives it, or zero if that does not tell.
	EtcdQuota int64
	// HoldsLease is set if a controller's command line has it elect a leader through its usual Lease.
	HoldsLease bool
	// Static is set for the mirror of a pod that a kubelet runs from a file.
	Static bool

	// Started is when the latest container started, whether or not it still runs.
	Started  time.Time
	Restarts int32
	Ready    bool
	// WasReady is set if the latest container is ready or evidently has been.
	WasReady bool
	// Stopped is set while the container is known not to run, and Waiting may say why.
	Stopped  bool
	Waiting  string
	Deleting bool
	// Finished is set for a pod that will never run again, such as one that was evicted and replaced.
	Finished bool
	LastExit Exit
}

// HasContainer reports whether the pod has the container that the target names.
func (p *Pod) HasContainer() bool { return p.OtherContainers == nil }

// Exit is the end of a container.
type Exit struct {
	// ContainerID is the end of the runtime's id, enough to tell containers apart.
	ContainerID       string
	Started, Finished time.Time
	// Ordinal counts the pod's containers from 1.
	Ordinal   int32
	Code      int32
	OOMKilled bool
}

// FirstLineWithin is how soon a new container logs, which is before its log can have rotated.
const FirstLineWithin = 10 * time.Second
