package analysis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/engine"
	"loghealth.dev/loghealth/internal/logline"
)

const maxWriters = 64

var errTooManyWriters = fmt.Errorf("it holds the logs of more than %d pods or streams; export fewer at a time", maxWriters)

// savedFile is one server's log, unless its lines name several writers, as
// kubectl logs --prefix and the export of a whole log group do.
type savedFile struct {
	open    func(writer string) *engine.SavedLog
	writers []*writer
	// latest is the writer of the latest record.
	latest *writer
	err    error

	// When the guessed year proves wrong by years, later records are moved back by
	// shift to stay in step with those before, and the result is moved forward as a whole.
	years int
	shift time.Duration
	// crossesLeapDay is set if no one shift is right for all the records.
	crossesLeapDay bool
	first, last    time.Time
}

type writer struct {
	name     string
	log      *engine.SavedLog
	identity engine.Identity
}

func (f *savedFile) add(record *logline.Record) {
	if f.latest == nil || f.latest.name != record.Writer {
		i := slices.IndexFunc(f.writers, func(w *writer) bool { return w.name == record.Writer })
		if i < 0 {
			if i = len(f.writers); i == maxWriters {
				f.err = errTooManyWriters
				return
			} else if i == 0 {
				f.first = record.Time
			}
			f.writers = append(f.writers, &writer{name: record.Writer, log: f.open(record.Writer)})
		}
		f.latest = f.writers[i]
	}
	f.last = record.Time
	if f.shift != 0 {
		moved := *record
		moved.Time = record.Time.Add(-f.shift)
		record = &moved
	}
	f.latest.log.Add(record)
}

func (f *savedFile) redate(years int) {
	if f.years += years; f.last.IsZero() {
		return
	}
	first, last := f.first.AddDate(years, 0, 0), f.last.AddDate(years, 0, 0)
	f.crossesLeapDay = f.crossesLeapDay || last.Sub(first) != f.last.Sub(f.first)
	f.shift += last.Sub(f.last)
	f.first, f.last = first, last
}

// controlPlane ends the file, and returns the writers that have records in range.
// Beside a known API server, programs that are no part of the control plane are left out.
func (f *savedFile) controlPlane() []*writer {
	var inRange []*writer
	anyKnown := false
	for _, w := range f.writers {
		var hasRecords bool
		if w.identity, hasRecords = w.log.Finish(); hasRecords {
			inRange = append(inRange, w)
		}
		anyKnown = anyKnown || w.identity == engine.APIServer
	}
	return slices.DeleteFunc(inRange, func(w *writer) bool {
		mayBe := w.identity >= engine.LikelyAPIServer || w.identity == engine.HasFindings && strings.Contains(w.name, "apiserver")
		return anyKnown && !mayBe && w.identity != engine.OtherComponent
	})
}
