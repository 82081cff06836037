package podlog

import (
	"context"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// maxLag is how late a line may come before the reader counts as behind.
const maxLag = 10 * time.Second

// noteArrival takes a line that should have come as soon as it was written.
func (s *session) noteArrival(ctx context.Context, line stamped, now time.Time) {
	clock := &s.feed.clock
	clock.arrived(line.time, now)
	// A line that seems late may only be from a slow clock, all the more if it is dated before the last.
	pause := quietCheck
	if s.through.Sub(clock.local(line.time)) > clockSlack {
		pause = deliveryTime
	}
	if now.Sub(clock.local(line.time)) > clockSlack && now.Sub(clock.measured) >= pause {
		ctx, cancel := context.WithTimeout(ctx, deliveryTime)
		defer cancel()
		clock.measured = now
		_ = clock.measure(ctx, s.source, line) // without an answer, the line counts as late
	}
	s.through = clock.local(line.time)
	s.behind = now.Sub(s.through) > maxLag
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
