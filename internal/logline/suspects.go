package logline

import (
	"iter"
	"strings"
	"time"
)

// A trace prints client text raw, newlines included, so a client can make a
// line of it look like any record. But no client knows the trace's random id.
// Other lines inside a trace are therefore held as suspects: the trace's next
// line proves them part of it, and only if none comes are they read as records.

const (
	// maxSuspectBytes is above the largest request that a client can send.
	maxSuspectBytes = 4 << 20
	maxBatchBytes   = 64 << 10
	batchOverhead   = 96
)

type suspects struct {
	// own have the trace's source, and others were written by another process meanwhile.
	own, others lineBuffer
	// endsAhead is set while held lines are read again. It counts the ENDs still to come, by tag.
	endsAhead map[string]int
}

// lineBuffer holds lines in little more than their own bytes, however short they are.
type lineBuffer struct {
	batches []batch
	size    int
}

type batch struct {
	text   []byte
	time   time.Time
	source string
}

func (b *lineBuffer) add(line Line) {
	last := len(b.batches) - 1
	if last < 0 || !b.batches[last].time.Equal(line.Time) || b.batches[last].source != line.Source || len(b.batches[last].text) > maxBatchBytes {
		b.batches, last = append(b.batches, batch{time: line.Time, source: strings.Clone(line.Source)}), last+1
		b.size += batchOverhead
	}
	b.batches[last].text = append(append(b.batches[last].text, line.Text...), '\n')
	b.size += len(line.Text) + 1
}

func (b *lineBuffer) all() iter.Seq[Line] {
	return func(yield func(Line) bool) {
		for _, batch := range b.batches {
			for text := range strings.SplitSeq(string(batch.text[:len(batch.text)-1]), "\n") {
				if !yield(Line{Text: text, Time: batch.time, Source: batch.source}) {
					return
				}
			}
		}
	}
}

// continueTrace reports whether the open trace takes the line.
func (a *Assembler) continueTrace(line *Line) bool {
	s := &a.suspects
	if strings.HasPrefix(line.Text, a.tag) {
		if s.own.size > 0 {
			for suspect := range s.own.all() {
				a.extend(suspect.Text)
			}
			s.own = lineBuffer{}
		}
		a.held++
		if a.extend(line.Text); isTraceEnd(line.Text[len(a.tag):]) {
			a.endTrace()
		}
		return true
	}

	timed := !a.first.Time.IsZero()
	full := s.own.size+s.others.size > maxSuspectBytes
	switch {
	case s.endsAhead != nil && s.endsAhead[a.tag] == 0:
		return false
	case timed && !line.Time.IsZero() && line.Time.Sub(a.first.Time).Abs() > oneWrite,
		full && (!timed || line.Time.IsZero()), strings.Contains(line.Text, "] "+a.tag):
		a.Flush() // its end was lost
		return false
	case full:
		a.extend(line.Text)
	case a.first.Source != "" && line.Source != a.first.Source:
		s.others.add(*line)
	case timed:
		s.own.add(Line{Text: line.Text, Time: line.Time, Source: a.first.Source})
	default:
		// The trace's carrier gives no time, so any that the line seems to have is its own text.
		s.own.add(Line{Text: line.Text, Source: a.first.Source})
	}
	a.held++
	return true
}

// isTraceEnd reports whether what follows a trace's tag is " [1.5s] [1.5s] END".
func isTraceEnd(item string) bool {
	return len(item) > 2 && item[1] == '[' && isDigit(item[2]) && strings.HasSuffix(strings.TrimRight(item, " "), " END")
}

// endTrace emits the open trace, and reads the lines that it still holds as records.
func (a *Assembler) endTrace() {
	a.close()
	if s := &a.suspects; s.own.size+s.others.size > 0 {
		own, others := s.own, s.others
		s.own, s.others = lineBuffer{}, lineBuffer{}
		a.replay(&own)
		a.replay(&others)
	}
}

// replay holds lines again only for a trace that ends among them, and only
// once, which keeps the work linear in a file of traces that never end.
func (a *Assembler) replay(lines *lineBuffer) {
	outer, ends := a.suspects.endsAhead, map[string]int{}
	if outer == nil {
		for line := range lines.all() {
			if tag := traceTag(line.Text); tag != "" && isTraceEnd(line.Text[len(tag):]) {
				ends[tag]++
			}
		}
	}
	a.suspects.endsAhead = ends
	for line := range lines.all() {
		if tag := traceTag(line.Text); ends[tag] > 0 && isTraceEnd(line.Text[len(tag):]) {
			ends[tag]--
		}
		a.add(&line)
	}
	a.suspects.endsAhead = outer
}
