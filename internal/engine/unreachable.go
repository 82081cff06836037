package engine

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/coverage"
	"loghealth.dev/loghealth/internal/evidence"
)

// listUnreachable lists the time in which no connection to the API can be made.
// It is never active: from inside a cluster, the fault may be the reader's own node's.
func (e *Engine) listUnreachable(now time.Time) {
	var latest *evidence.Failure
	for _, s := range e.present {
		failure := s.log.Failure
		if failure == nil || failure.Reason != api.ReasonAPIServerUnreachable {
			e.unreachable = false
			return
		}
		if failure.Cause != "" && (latest == nil || failure.Since.After(latest.Since)) {
			latest = failure
		}
	}
	if latest == nil || now.Sub(latest.Since) < coverage.Blip {
		return
	}
	o := evidence.Observation{
		Key: evidence.Key{Type: api.ServerUnreachable, Subject: evidence.APISubject, Cause: latest.Cause}, Source: api.SourceLog,
		Evidence: func() string { return latest.Message },
	}
	origin := e.origin()
	if !e.unreachable {
		e.unreachable, o.Time, o.Count = true, latest.Since, 1
		e.ledger.List(&o, origin)
	}
	o.Time, o.Count = now, 0
	e.ledger.List(&o, origin)
}
