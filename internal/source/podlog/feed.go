package podlog

import (
	"errors"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/cluster"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

// rotationPeriod is the least time between two rotations of a log.
const rotationPeriod = 10 * time.Second

// errOtherFile means that the log does not go on from the last line read. The
// lines in between may be in the previous container's.
var errOtherFile = errors.New("the log does not hold the last line read")

var errClockStepped = &cluster.Error{Reason: api.ReasonKubeletUnreachable, Message: "the node's clock was set back"}

// feed passes each line of a pod's log to its sink exactly once, however often it is served.
type feed struct {
	sink      evidence.LogSink
	clock     clock
	assembler *logline.Assembler
	records   []logline.Record

	// read is after the latest line, and committed after the latest whole record.
	// Only committed is stored, since a half-read record is not.
	read, committed position
	// replay is set while a new request serves lines that have been read before.
	replay *replay

	// previousRead is set once the container before has been read, which allows going on in another file.
	previousRead bool
	// skipExpected is set if going on in another file needs no report: nothing was missed, or it has been reported.
	skipExpected bool
	// fileFinished is set if the file before is known to have been read to its end.
	fileFinished bool
	// taken counts the lines that were passed on.
	taken int64
}

func newFeed(sink evidence.LogSink, start evidence.LogStart) *feed {
	from := positionOf(start.Resume)
	f := &feed{sink: sink, clock: clock{sink: sink, offset: start.ClockOffset}, read: from, committed: from, skipExpected: from.time.IsZero()}
	f.assembler = logline.NewAssembler(f.collect)
	return f
}

func (f *feed) collect(record *logline.Record) { f.records = append(f.records, *record) }

// rewind prepares for a new request, and returns the time from which to ask.
func (f *feed) rewind() time.Time {
	f.replay = &replay{cursor: f.read.cursor()}
	return f.read.since()
}

// expectSameFile makes the next change of file count as a surprise again, once the replay is over.
func (f *feed) expectSameFile() {
	if f.replay == nil {
		f.previousRead, f.skipExpected, f.fileFinished = false, false, false
	}
}

// consume takes a chunk of a response. Its records wait for deliver.
func (f *feed) consume(r *response, chunk string) error {
	var err error
	r.lines(chunk, func(line stamped) {
		if err != nil {
			return
		}
		if f.replay == nil {
			f.take(line)
		} else if end, over := f.replay.next(line); over {
			err = f.resume(end)
		}
	})
	f.assembler.Counts.Truncated += r.splitter.Truncated
	r.splitter.Truncated = 0
	return err
}

// endReplay is for a file that has nothing more to serve, though the replay expects it.
func (f *feed) endReplay() error {
	if f.replay == nil || f.replay.seen == 0 {
		return nil
	}
	defer f.deliver()
	return f.resume(f.replay.end())
}

// startOver is for another file whose lines are all dated before the last line read.
func (f *feed) startOver() error {
	if !f.previousRead {
		return errOtherFile
	}
	f.flush()
	f.read, f.committed = position{}, position{}
	return errClockStepped
}

func (f *feed) resume(end resumption) error {
	if !end.found && len(end.fresh) > 0 {
		if !f.previousRead {
			return errOtherFile
		}
		f.flush()
		// A second rotation cannot come so soon, so this file is the very next.
		if resumed := end.fresh[0].time; !f.fileFinished || resumed.Sub(f.read.time) >= rotationPeriod {
			f.reportSkip(resumed)
		}
	}
	f.replay, f.read.count = nil, end.count
	for _, line := range end.fresh {
		f.take(line)
	}
	return nil
}

func (f *feed) reportSkip(resumed time.Time) {
	if !f.skipExpected {
		f.sink.Skipped(resumed, time.Now())
	}
}

// take passes on a line that has not been read before.
func (f *feed) take(line stamped) {
	before := f.read
	f.read.advance(line)
	f.taken++
	add := func() {
		if inner := (logline.Line{Text: line.text, Time: line.time}); logline.UnwrapLogrus(&inner) {
			f.assembler.Add(&inner)
			if f.assembler.OpenLines() == 1 {
				f.committed = before
			}
		}
	}
	// The fault may be in the record that this line closes, and then the line itself is sound.
	if closes := f.assembler.OpenLines() > 0; !f.guarded(add) && closes {
		f.assembler.Counts.Lines--
		f.guarded(add)
	}
	if f.assembler.OpenLines() == 0 {
		f.committed = f.read
	}
}

// flush ends the open record.
func (f *feed) flush() {
	f.guarded(f.assembler.Flush)
	f.committed = f.read
	f.deliver()
}

// guarded reports whether parse ran without a panic. One costs the open record,
// which is counted, and nothing else: a restarted operator would only read it again.
func (f *feed) guarded(parse func()) (ok bool) {
	defer func() {
		if recover() != nil {
			counts := f.assembler.Counts
			counts.Unparsed++
			f.assembler = logline.NewAssembler(f.collect)
			f.assembler.Counts = counts
		}
	}()
	parse()
	return true
}

func (f *feed) deliver() {
	counts := f.assembler.Counts
	if counts == (logline.Counts{}) {
		return
	}
	f.sink.Commit(evidence.LogBatch{Received: time.Now(), Records: f.records, Counts: counts, Resume: f.committed.cursor()})
	clear(f.records)
	f.records, f.assembler.Counts = f.records[:0], logline.Counts{}
}
