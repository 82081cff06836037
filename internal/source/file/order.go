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
	// maxUndecidedBytes bounds the entries that are buffered while their times do not differ.
	maxUndecidedBytes = 1 << 20
	// maxReversedBytes bounds an export that lists the newest entry first, and so must be buffered whole.
	maxReversedBytes = 32 << 20
	// entryOverhead is about the size of an empty entry.
	entryOverhead = 128
)

var errReversedTooLong = fmt.Errorf(
	"the export lists the newest entry first and is larger than %d MiB; export it oldest first", maxReversedBytes>>20)

// direction tells whether a sequence of times runs forward or backward.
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

// entryOrder passes on an export's entries oldest first. Cloud consoles list
// them newest first by default.
type entryOrder struct {
	emit      func(entry)
	direction direction
	inOrder   bool
	// buffered has the first entries until their direction is known, and all of them if it is newest first.
	buffered []entry
	size     int
	err      error
}

func (o *entryOrder) add(e entry) {
	if o.inOrder {
		o.emit(e)
		return
	}
	if o.size += len(e.Text) + entryOverhead; o.size > maxReversedBytes && o.direction.reversed() {
		o.err = errReversedTooLong
		return
	}
	e.Text, e.Writer = strings.Clone(e.Text), strings.Clone(e.Writer) // or they would keep their whole chunk in memory
	o.buffered = append(o.buffered, e)
	o.direction.step(e.sortTime())
	if (o.direction.decided() || o.size > maxUndecidedBytes) && !o.direction.reversed() {
		o.flush()
		o.inOrder = true
	}
}

func (o *entryOrder) flush() {
	if o.direction.reversed() {
		slices.Reverse(o.buffered)
	}
	buffered := o.buffered
	o.buffered, o.size = nil, 0
	for _, e := range buffered {
		o.emit(e)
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
