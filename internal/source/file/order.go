package file

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/logline"
)

const (
	// orderSample is how many steps in time show a log's direction.
	orderSample = 32
	// maxUndecidedBytes bounds the entries that are held while their times do not differ.
	maxUndecidedBytes = 1 << 20
	// maxReversedBytes bounds an export that lists the newest entry first, and so must be held whole.
	maxReversedBytes = 32 << 20
	entryOverhead    = 128
)

var errReversedTooLong = fmt.Errorf(
	"the export lists the newest entry first and is larger than %d MiB; export it oldest first", maxReversedBytes>>20)

// direction counts the steps of a sequence of times.
type direction struct {
	previous          time.Time
	forward, backward int
}

func (d *direction) step(t time.Time) {
	if t.IsZero() || d.decided() {
		return
	}
	if !d.previous.IsZero() {
		switch t.Compare(d.previous) {
		case 1:
			d.forward++
		case -1:
			d.backward++
		}
	}
	d.previous = t
}

func (d *direction) decided() bool  { return d.forward+d.backward >= orderSample }
func (d *direction) reversed() bool { return d.backward > 4*d.forward }

// chronology passes on an export's entries oldest first. Cloud consoles list
// them newest first by default.
type chronology struct {
	emit      func(entry)
	direction direction
	inOrder   bool
	held      []entry
	size      int
	err       error
}

func (c *chronology) add(e entry) {
	if c.inOrder {
		c.emit(e)
		return
	}
	if c.size += len(e.Text) + entryOverhead; c.size > maxReversedBytes && c.direction.reversed() {
		c.err = errReversedTooLong
		return
	}
	e.Text, e.Source = strings.Clone(e.Text), strings.Clone(e.Source) // let go of the rest of the item
	c.held = append(c.held, e)
	c.direction.step(e.sortTime())
	if (c.direction.decided() || c.size > maxUndecidedBytes) && !c.direction.reversed() {
		c.flush()
		c.inOrder = true
	}
}

func (c *chronology) flush() {
	if c.direction.reversed() {
		slices.Reverse(c.held)
	}
	held := c.held
	c.held, c.size = nil, 0
	for _, e := range held {
		c.emit(e)
	}
}

// sortTime falls back on the klog header, since a console may write its times in any locale.
func (e *entry) sortTime() time.Time {
	var h logline.Header
	if !e.Time.IsZero() || !h.Parse(e.Text) {
		return e.Time
	}
	const leapYear = 2000
	return time.Date(leapYear, h.Month, h.Day, 0, 0, 0, 0, time.UTC).Add(h.TimeOfDay)
}
