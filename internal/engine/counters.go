package engine

import (
	"time"

	"loghealth.dev/loghealth/internal/detect/metrics"
	"loghealth.dev/loghealth/internal/evidence"
)

// span is a stretch of time. The zero value holds none.
type span struct{ from, to time.Time }

func (s span) holds(at time.Time) bool { return at.After(s.from) && !at.After(s.to) }

// countFailures takes a scrape's counters of failures. Every lost audit event is
// logged too, and with its cause, so that counter serves only while the log cannot be read.
func (s *server) countFailures(l *evidence.Latencies) {
	if l.Err != nil || l.Interval == 0 {
		return
	}
	metrics.FailedPolicies(l, s.weigh)
	from := l.Time.Add(-l.Interval)
	if failure := s.log.Failure; failure == nil || s.log.received.After(from) {
		return
	}
	if from.Sub(s.auditScraped.to).Abs() > time.Second {
		s.auditScraped.from = from
	}
	s.auditScraped.to = l.Time
	metrics.LostAuditEvents(l, s.weigh)
}
