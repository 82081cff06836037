package engine

import (
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

// lastLines is how long a process goes on logging after its fatal error, and how soon after it the pod dates its exit.
const lastLines = 3 * time.Second

// believes reports whether an event of a process's life can be taken from the log
// alone. One that a client could have imitated can be only where no client is yet:
// in a process that does not listen, or in a container's first lines.
func (s *server) believes(event *evidence.Event) bool {
	switch phase := s.instance.Phase(); {
	case event.Doubt != evidence.Imitable, s.saved, event.Kind == evidence.ReachedMilestone:
		return true
	case phase == evidence.PhaseSilent, phase == evidence.PhaseInitializing, phase == evidence.PhaseFailed:
		return true
	case phase == evidence.PhaseStopping && event.Kind == evidence.ClosedListener:
		return true
	case phase == evidence.PhaseUnknown && event.Time.Sub(s.instance.Container.Started).Abs() < evidence.FirstLineWithin:
		return true
	default:
		return event.Kind.IsOpening() && event.Time.Sub(s.log.resumedAt) < lastLines
	}
}

// setAside takes an event that is not believed. The probe tells whether a shutdown is real, and the process's end whether a fatal error is.
func (s *server) setAside(event *evidence.Event) {
	switch {
	case event.Kind == evidence.BeganShutdown && s.probe.sink != nil:
		s.probe.sink.hurry()
	case event.Kind.IsFatal() && s.instance.Phase() == evidence.PhaseListening:
		s.log.fatal = new(*event)
	}
}

// ended applies the fatal error that was set aside, if the process did end with it.
func (s *server) ended(at time.Time) {
	if fatal := s.log.fatal; fatal != nil && !at.Before(fatal.Time.Truncate(time.Second)) && at.Sub(fatal.Time) < lastLines {
		s.log.fatal = nil
		s.apply(fatal)
	}
}
