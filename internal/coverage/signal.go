package coverage

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// Signal is the coverage of evidence that belongs to no one API server.
type Signal struct {
	Name api.Signal
	Assessment
	// NoSource is set if the target cannot have it. It is then listed, but withholds no verdict.
	NoSource bool
}

// NoSource returns a signal that the target cannot have, and why not.
func NoSource(name api.Signal, why string) Signal {
	return Signal{name, Assessment{Level: Unavailable, Problem: why}, true}
}

// Status returns the signal as a status lists it.
func (s Signal) Status() api.SignalCoverage { return s.of(s.Name) }

// Source assesses a source of what, which was started at opened. failure is nil if it works, and ready is set once it has answered.
func (t Timing) Source(what string, opened time.Time, ready bool, failure *evidence.Failure) Assessment {
	switch {
	case failure != nil:
		return t.failed(what, failure, restartGrace)
	case !ready:
		return Assessment{t.pendingFor(maxSilence, opened), api.ReasonConnecting, what + " cannot be read yet", ""}
	}
	return available
}
