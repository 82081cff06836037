package evidence

import api "loghealth.dev/loghealth/api/v1alpha1"

// Kubelet is one that the API server could not reach.
type Kubelet struct {
	// Host is its name or address, with no port.
	Host string
	// Pod is one whose log it was asked for, if that is known.
	Pod api.ObjectReference
}

// KubeletNode is the node that a Kubelet runs on.
type KubeletNode struct {
	Name string
	// Down is set if the node is known not to be ready.
	Down bool
}
