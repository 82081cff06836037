package v1alpha1

// KindAddress is a client that is known only by the IP address in its requests' traces.
const KindAddress ObjectKind = "Address"

// The names of a link of KindUser that stand for no one user.
const (
	// UnnamedUser is anyone who may be a person.
	UnnamedUser = "a user"
	// AllUsers goes with LinkNoClientStandsOut.
	AllUsers = "*"
)

// The parts that a client can have in a finding. The link's message is the verb
// that takes most of its time, and then the resource if that is known to exist.
const (
	// LinkTakesMostTime is the client that took the most server time in the minute before the latest event.
	LinkTakesMostTime LinkReason = "TakesMostTime"
	// LinkTakesMostTimeSince is the one that did so after a crash, where nothing shows the time before it.
	LinkTakesMostTimeSince LinkReason = "TakesMostTimeSince"
	// LinkNoClientStandsOut says that the clients were looked at, and none takes much more than the others.
	LinkNoClientStandsOut LinkReason = "NoClientStandsOut"
)
