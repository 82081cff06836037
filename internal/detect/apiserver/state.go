package apiserver

import "time"

// State is what a Detector has learned about a log.
type State struct {
	// IsAPIServer is set by a record that only an API server writes, and
	// HasOtherComponent by one that it never does.
	IsAPIServer, HasOtherComponent bool
	// MayBeAPIServer is set by a problem that an API server has and a kubelet has not.
	// It keeps the findings of an excerpt from k3s, in which all components share a log.
	MayBeAPIServer bool

	Process Process

	// These pair a line with a companion that repeats it.
	PanicAt, TransformErrAt time.Time
}

// Process is what the current process is known to log.
type Process struct {
	Version string
	// TracesOn is set once slow requests are known to be logged.
	TracesOn bool
	// OneEtcdEndpoint is set once its flags are known to give etcd a single address.
	OneEtcdEndpoint bool
	// EtcdClientLogs is set once the etcd client is known to log its own errors.
	EtcdClientLogs bool
}

// IsForeign reports whether the log is known to be another component's.
func (s *State) IsForeign() bool { return s.HasOtherComponent && !s.IsAPIServer && !s.MayBeAPIServer }
