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
	// SelfMade is a credential that is refused before its signature is checked.
	SelfMade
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
