package podlog

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// maxLag is how late a line may come before the reader counts as behind.
const maxLag = 10 * time.Second

// noteArrival takes the stamp of a line that was written after the session's backlog.
func (s *session) noteArrival(stamp, now time.Time) {
	clock := &s.feed.clock
	clock.bound(stamp, s.through, now)
	// A line that seems late may only be from a slow clock. The next check tells.
	if written := clock.local(stamp); now.Sub(written) <= maxLag {
		s.through, s.behind = now, false
	} else {
		s.through, s.behind = written, true
	}
}

// report tells the sink how far the log has been read.
func (s *session) report() {
	if !s.behind {
		s.covered()
		return
	}
	s.failure = &evidence.Failure{Reason: api.ReasonLogBehind, Message: "its lines come later than they were written", Since: s.through}
	s.feed.sink.SetCoverage(evidence.Coverage{Through: s.through, Failure: s.failure})
}
