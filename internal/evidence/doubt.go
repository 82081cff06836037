package evidence

import "time"

// Doubt is why a line of the log does not prove its event: a client of a healthy server could have caused it.
type Doubt uint8

// The doubts.
const (
	// NoDoubt is the server's own word.
	NoDoubt Doubt = iota
	// ShortDeadline is a call that the client may have left less than FairTime for.
	ShortDeadline
	// Indirect is a wait that the log does not attribute, and is probably etcd's.
	Indirect
	// SelfMade is a failure that a client can bring on itself, as with a forged credential or an oversized object.
	SelfMade
	// Passing is a failure that an ordinary change causes for a moment, and that has not lasted longer yet.
	Passing
	// NodeMayBeDown is a failed call to a kubelet. Anyone who may read a pod's log can have one on a dead node called.
	NodeMayBeDown
	// Imitable is a failure that may not have happened at all, such as a line that
	// comes right after an outsider's raw text, and so may be a part of that text.
	Imitable
)

const (
	// FairTime is how long a callee must have had to answer before it is blamed for not answering.
	FairTime = time.Second
	// StalledAfter is the wait for etcd of which one is enough.
	StalledAfter = 5 * time.Second
)
