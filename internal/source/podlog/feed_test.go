package podlog

import (
	"slices"
	"testing"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

// lastBatch keeps what was committed last.
type lastBatch struct {
	evidence.LogSink
	evidence.LogBatch
}

func (s *lastBatch) Commit(batch evidence.LogBatch) {
	s.LogBatch, s.Records = batch, slices.Clone(batch.Records)
}

func TestAPanicWhileParsingCostsOneRecord(t *testing.T) {
	// A structured record is parsed at once, and any other when the next begins or the log is flushed.
	for _, messages := range [][]string{{`"before"`, `"bug"`, `"after"`}, {"before", "bug", "after"}, {"before", "after", "bug"}} {
		var sink lastBatch
		f := newFeed(&sink, evidence.LogStart{})
		f.assembler = logline.NewAssembler(func(record *logline.Record) {
			if record.Message == "bug" {
				panic("a bug")
			}
			f.collect(record)
		})
		for _, message := range messages {
			f.take(stamped{time.Unix(1e9, 0), "I0102 05:00:00.000000       1 a.go:1] " + message})
		}
		f.flush()
		if got := sink.Records; len(got) != 2 || got[0].Message != "before" || got[1].Message != "after" {
			t.Errorf("%q: the records are %+v", messages, got)
		}
		if resume := positionOf(sink.Resume); sink.Counts.Lines != 3 || sink.Counts.Unparsed != 1 || resume.count != 3 {
			t.Errorf("%q: the counts are %+v, and reading would resume at %+v", messages, sink.Counts, resume)
		}
	}
}
