package podlog

import (
	"context"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

// clockSlack is the error in a node's clock that is not worth correcting.
const clockSlack = 5 * time.Second

// clock keeps track of how far the node's clock, which stamps the lines, is ahead of ours.
type clock struct {
	sink   evidence.LogSink
	offset time.Duration
	// measured is when the offset was last confirmed.
	measured time.Time
}

// local returns a stamp by our clock.
func (c *clock) local(stamp time.Time) time.Time { return stamp.Add(-c.offset) }

// arrived takes a line that has come by now. One from the future is taken to have come at once.
func (c *clock) arrived(stamp, now time.Time) {
	if c.local(stamp).Sub(now) > clockSlack {
		c.set(stamp.Sub(now))
	}
}

func (c *clock) set(offset time.Duration) {
	if offset = offset.Round(time.Second); offset.Abs() <= clockSlack {
		offset = 0
	}
	if offset != c.offset {
		c.offset = offset
		c.sink.SetClockOffset(offset)
	}
}

// measure finds the offset before any new line has come, from the age of the log's
// last one. The kubelet goes by its own clock when it is asked for lines up to
// some age, so two requests confirm an offset, and a search finds another.
func (c *clock) measure(ctx context.Context, source Source, last stamped) error {
	if last.time.IsZero() {
		return nil
	}
	if time.Since(c.local(last.time)).Abs() > clockSlack {
		if err := c.search(ctx, source, last); err != nil {
			return err
		}
	}
	c.measured = time.Now()
	return nil
}

func (c *clock) search(ctx context.Context, source Source, last stamped) error {
	// The offset is above least, since no line is from the future, and not above most.
	least, most := time.Until(last.time), time.Duration(1<<62)
	for step := time.Minute; most-least > clockSlack/2; {
		var guess time.Duration
		switch trusted := c.offset; {
		case least < trusted-clockSlack && trusted-clockSlack < most-time.Second:
			guess = trusted - clockSlack
		case least < trusted+clockSlack && trusted+clockSlack < most-time.Second:
			guess = trusted + clockSlack
		case least >= trusted-clockSlack-time.Second && most <= trusted+clockSlack+time.Second:
			return nil
		case most-least > 2*step:
			guess, step = least+step, 4*step
		default:
			guess = least + (most-least)/2
		}
		asked := time.Now()
		age := max(asked.Add(guess).Sub(last.time).Truncate(time.Second)+time.Second, time.Second)
		line, err := lastLine(ctx, source, Request{MaxAge: age})
		switch {
		case err != nil:
			return err
		case line.time.IsZero() && age > maxClockError:
			return nil // the line has rotated away
		case line.time.IsZero():
			least = guess
		default:
			last, least, most = line, max(least, time.Until(line.time)), min(most, line.time.Add(age).Sub(asked))
		}
	}
	if least > c.offset+clockSlack || most < c.offset-clockSlack {
		c.set(most)
	}
	return nil
}

// maxClockError ends a search that finds nothing.
const maxClockError = 10 * 365 * 24 * time.Hour
