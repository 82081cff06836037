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
	var sink lastBatch
	f := newFeed(&sink, nil)
	f.assembler = logline.NewAssembler(func(record *logline.Record) {
		if record.Message == "bug" {
			panic("a bug")
		}
		f.collect(record)
	})
	at := time.Date(2027, time.January, 2, 5, 0, 0, 0, time.UTC)
	for _, message := range []string{"before", "bug", "after"} {
		f.take(stamped{at, `I0102 05:00:00.000000       1 a.go:1] "` + message + `"`})
	}
	f.flush()
	if got := sink.Records; len(got) != 2 || got[0].Message != "before" || got[1].Message != "after" {
		t.Errorf("the records are %+v", got)
	}
	if resume := positionOf(sink.Resume); sink.Counts.Unparsed != 1 || resume.count != 3 {
		t.Errorf("the counts are %+v, and reading would resume at %+v", sink.Counts, resume)
	}
}
