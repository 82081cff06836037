package evidence

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// Phase is where a process is in its life, as far as is known. The same line
// can mean one thing during a start and another afterwards.
type Phase uint8

// The phases.
const (
	// PhaseUnknown is a process whose start has been neither read nor confirmed.
	PhaseUnknown Phase = iota
	// PhaseSilent is the same for one that has logged nothing yet.
	PhaseSilent
	// PhaseInitializing lasts until the server listens, and includes the wait for etcd.
	PhaseInitializing
	// PhaseListening is a server that takes requests, but has not finished starting.
	PhaseListening
	PhaseRunning
	PhaseStopping
	// PhaseFailed follows the fatal error of a start.
	PhaseFailed
)

// Starting reports whether the log shows a start that has not come to its end.
func (p Phase) Starting() bool { return p == PhaseInitializing || p == PhaseListening }

// EventKind is something that a process logs about its own start or end.
type EventKind uint8

// The kinds of event.
const (
	// The first three are the lines that open a start, in the order they come. Any may be absent.
	LoggedFlags EventKind = iota + 1
	LoggedHost
	LoggedVersion

	ReachedMilestone
	// FailedChecks is a readiness check that fails during a start.
	FailedChecks
	BeganShutdown
	ClosedListener

	// FailedStart is an error that only a start can end in.
	FailedStart
	// Exited is the error with which the program returns.
	Exited
	// RefusedArguments is an error printed before logging is set up, so it can be all that a process says.
	RefusedArguments
	// FailedOwnCall is a call to etcd that the server made for itself, on no client's deadline.
	FailedOwnCall
	// SiblingExited is the end of a process that the API server shares, by another of its components.
	SiblingExited
)

// Event is a step in the life of a process.
type Event struct {
	Kind      EventKind
	Time      time.Time
	Doubt     Doubt
	Milestone api.MilestoneName
	// Checks lists the failing readiness checks.
	Checks string
	// Cause and Evidence describe a fatal error. Cause is empty if its words do not tell.
	Cause    api.Cause
	Evidence func() string
}

// IsOpening reports whether it is one of a start's first lines.
func (k EventKind) IsOpening() bool { return k == LoggedFlags || k == LoggedHost || k == LoggedVersion }

// IsFatal reports whether it is an error with which the process ends.
func (k EventKind) IsFatal() bool { return k == FailedStart || k == Exited || k == RefusedArguments }
