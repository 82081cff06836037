package coverage

import (
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

// endedStartWithin is how soon after the end of a container's log the next must show a start.
const endedStartWithin = 2 * time.Second

// Log is how completely one server's log has been read.
type Log struct {
	evidence.Coverage
	// Opened is when a reader was last asked for.
	Opened time.Time
	// Ended is set while the last line read was the last of its container.
	Ended bool

	// Begins is the earliest time that the log covers, if it had rotated before it was first read.
	Begins time.Time
	// ClockOffset is how far the node's clock is ahead of the reader's.
	ClockOffset time.Duration

	// Gaps counts the times that lines were lost, and GapUntil is where the latest loss ends, by the node's clock.
	Gaps     int64
	GapUntil time.Time
	// Discontinuity is set until it proves to be a gap or a restart.
	Discontinuity *Discontinuity
}

// Discontinuity is a place where the log did not go on from the last line read.
// Nothing is missing if one process ended there and the next began.
type Discontinuity struct {
	// Resumed is the time of the first line after it, and Noticed the reader's clock then.
	Resumed, Noticed time.Time
	// StartWithin is how soon after Resumed a start explains it. It is zero if the process before was not seen to end.
	StartWithin time.Duration
	// Container is the start of the container whose lines came before, which cannot be the next.
	Container time.Time
}

// Connecting reports whether the reader has neither caught up nor failed yet.
func (l *Log) Connecting() bool { return l.Failure == nil && l.Through.IsZero() && !l.Final }

// Skip notes a discontinuity. exiting says that the process before it had announced its end.
func (l *Log) Skip(d Discontinuity, exiting bool) {
	// A reader that is replaced before it passes the next line on finds the same discontinuity again.
	if l.Discontinuity != nil && !l.Discontinuity.Resumed.Equal(d.Resumed) {
		l.countGap()
	}
	switch {
	case exiting:
		d.StartWithin = reconnectGrace // a wrapper script may talk well before the server does
	case l.Ended:
		d.StartWithin = endedStartWithin
	}
	l.Discontinuity = &d
}

// Started notes the start of a process, which may explain the discontinuity.
func (l *Log) Started(at time.Time) {
	if d := l.Discontinuity; d != nil && d.StartWithin > 0 && at.Sub(d.Resumed) < d.StartWithin {
		l.Discontinuity = nil
	}
}

// Advance counts the discontinuity as a gap once no start has explained it in time.
// container is the latest start that the pod shows.
func (l *Log) Advance(container, now time.Time) {
	d := l.Discontinuity
	if d != nil && container.After(d.Container) && d.Resumed.Sub(container) < evidence.FirstLineWithin {
		l.Started(container)
	}
	if l.Discontinuity != nil && now.Sub(d.Noticed) >= d.StartWithin {
		l.countGap()
	}
}

func (l *Log) countGap() {
	l.Gaps++
	l.GapUntil, l.Discontinuity = l.Discontinuity.Resumed, nil
}
