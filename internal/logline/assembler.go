package logline

import (
	"strings"
	"time"
)

// Line is one physical line, as the API server wrote it.
type Line struct {
	Text string
	// Time is the carrier's time, if it has one.
	Time time.Time
	// Source tells apart the processes whose lines a carrier interleaves.
	Source string
}

// Counts says how the lines fared.
type Counts struct {
	Lines, Records int64
	// Unparsed is the number of lines that belonged to no record.
	Unparsed int64
	// Truncated is the number of lines and records that were cut for their length.
	Truncated int64
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Lines += other.Lines
	c.Records += other.Records
	c.Unparsed += other.Unparsed
	c.Truncated += other.Truncated
}

// ending is what completes the open record.
type ending uint8

const (
	closed     ending = iota
	nextRecord        // printf text, which may go on over unmarked lines
	blockEnd          // key=< ... >
	braceEnd          // gRPC's address dump
	traceEnd
)

const (
	// oneWrite bounds the carrier time between the lines of one record.
	oneWrite = 2 * time.Second
	// maxIdleBodyBytes bounds the buffer that is kept between records.
	maxIdleBodyBytes = 8 << 10
)

// Calendar dates the records whose lines have no Time.
type Calendar interface {
	// Observe is given each Line.Time, except those of lines inside a trace, which a client can forge.
	Observe(lineTime time.Time)
	// Date returns a record's time. A Klog record has it in header, without a year.
	// For the other formats header means nothing, and record.Time is the record's own, if any.
	Date(record *Record, header *Header) time.Time
}

// Assembler joins lines into records.
type Assembler struct {
	Counts Counts
	// Calendar may be nil if every line has a Time.
	Calendar Calendar

	emit func(*Record)

	record Record
	header Header
	ending ending
	// first is the open record's first line, without its header.
	first Line
	// body is all of the record's text, once it has a second line.
	body []byte
	cut  bool
	held int

	tag      string
	suspects suspects
}

// NewAssembler returns an Assembler. It reuses the Record that it passes to emit,
// so keep a copy and not the pointer.
func NewAssembler(emit func(*Record)) *Assembler {
	return &Assembler{emit: emit}
}

// Held returns how many of the latest lines are not yet part of an emitted record.
func (a *Assembler) Held() int { return a.held }

// Unfinished reports whether the open record is known to have more lines.
func (a *Assembler) Unfinished() bool { return a.ending > nextRecord }

// InMultilineValue reports whether the open record is inside a value that klog wrote as key=< ... >.
func (a *Assembler) InMultilineValue() bool { return a.ending == blockEnd }

// Add takes the next line.
func (a *Assembler) Add(line *Line) {
	a.Counts.Lines++
	a.add(line)
}

// Flush emits the open record as it stands.
func (a *Assembler) Flush() {
	// The lines that a trace held may open another.
	for a.ending == traceEnd {
		a.endTrace()
	}
	a.close()
}

func (a *Assembler) add(line *Line) {
	if a.ending == traceEnd && a.continueTrace(line) {
		return
	}
	if !line.Time.IsZero() && a.Calendar != nil {
		a.Calendar.Observe(line.Time)
	}
	var h Header
	switch text := line.Text; {
	case h.Parse(text):
		a.close()
		a.openKlog(line, &h)
	case strings.HasPrefix(text, `{"`) && a.addJSON(line):
	case KindOf(text) == FatalLine:
		a.close()
		a.record = Record{Format: Headerless, Severity: Fatal, Time: line.Time}
		a.open(line, text, nextRecord)
	case a.ending != closed:
		a.continueRecord(text)
	case strings.TrimSpace(text) != "":
		a.Counts.Unparsed++
	}
}

func (a *Assembler) openKlog(line *Line, h *Header) {
	a.header = *h
	a.record.Format, a.record.Severity, a.record.Location = Klog, h.severity, h.location
	if a.record.Time = line.Time; !line.Time.IsZero() {
		a.record.Time = carrierTime(line.Time, h)
	}

	text := line.Text[h.Length:]
	end := nextRecord
	switch a.tag = traceTag(text); {
	case a.tag != "":
		end = traceEnd
	case strings.HasPrefix(text, `"`) && strings.HasSuffix(text, "=<"):
		end = blockEnd
	case strings.HasSuffix(text, "connect to {"):
		end = braceEnd
	case strings.HasPrefix(text, `"`):
		end = closed
	}
	a.open(line, text, end)
}

func (a *Assembler) open(line *Line, text string, end ending) {
	a.first.Text, a.first.Time, a.first.Source, a.held = text, line.Time, line.Source, 1
	a.ending = max(end, nextRecord)
	if end == closed || strings.HasPrefix(text, "Failed calling webhook") {
		a.close()
	}
}

func (a *Assembler) addJSON(line *Line) bool {
	var record Record
	if !parseJSON(line.Text, &record) {
		return false
	}
	a.close()
	switch {
	case line.Time.IsZero():
	case record.Time.IsZero() || line.Time.Sub(record.Time).Abs() > oneWrite:
		record.Time = line.Time
	default:
		record.Time = record.Time.UTC()
	}
	record.Writer = line.Source
	a.record = record
	a.deliver(line.Time)
	return true
}

func (a *Assembler) continueRecord(text string) {
	a.held++
	a.extend(text)
	switch {
	case a.ending == blockEnd && strings.HasPrefix(text, " >") && !strings.HasSuffix(text, "=<"),
		a.ending == braceEnd && strings.HasPrefix(text, "}"):
		a.close()
	}
}

func (a *Assembler) extend(text string) {
	if len(a.body) == 0 {
		a.body = append(a.body, a.first.Text...)
	}
	if !a.cut && len(a.body)+len(text) >= MaxRecordBytes {
		a.cut = true
		a.Counts.Truncated++
	}
	if !a.cut {
		a.body = append(append(a.body, '\n'), text...)
	}
}

func (a *Assembler) close() {
	if a.ending == closed {
		return
	}
	text := a.first.Text
	if len(a.body) > 0 {
		text, a.body = string(a.body), a.body[:0]
		if cap(a.body) > maxIdleBodyBytes {
			a.body = nil
		}
	}
	if a.record.Writer = a.first.Source; a.record.Format == Headerless {
		a.record.Text, a.record.Message = text, text
	} else {
		a.record.setKlogText(text)
	}
	a.ending, a.held, a.cut = closed, 0, false
	a.deliver(a.first.Time)
}

func (a *Assembler) deliver(lineTime time.Time) {
	a.Counts.Records++
	if lineTime.IsZero() && a.Calendar != nil {
		a.record.Time = a.Calendar.Date(&a.record, &a.header)
	}
	a.emit(&a.record)
}
