package podlog

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

const (
	// disorder is how far a line's time may lie behind an earlier line's, as
	// stdout and stderr are merged. More than that is a step of the node's clock.
	disorder = time.Second
	// maxReplayed bounds the lines of one timestamp that a replay keeps.
	maxReplayed = 4096
	// fragmentBytes is less than any runtime's limit, past which it splits a line.
	fragmentBytes = 4096
)

// stamped is a line with the container runtime's time.
type stamped struct {
	time time.Time
	text string
}

func parseStamped(line string) (stamped, bool) {
	stamp, text, found := strings.Cut(line, " ")
	if !found {
		return stamped{}, false
	}
	at, err := time.Parse(time.RFC3339Nano, stamp)
	return stamped{at.UTC(), text}, err == nil
}

// endsWith reports whether entry, which is a whole line or its last fragment, is this line's.
func (s stamped) endsWith(entry stamped) bool {
	if len(s.text) > fragmentBytes {
		return entry.time.Sub(s.time).Abs() < disorder
	}
	return s.time.Equal(entry.time) && s.text == entry.text
}

func sum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// position is the place after a line: the highest time so far, and how many
// lines there have been from the first that had it. One position serves all the
// containers of a pod, since they follow one another in time.
type position struct {
	time  time.Time
	count int
	// text is the line's own; after a restart only its sum is known.
	text    string
	textSum uint32
	// peak is the highest time before the clock was stepped back, until it is reached again.
	peak time.Time
}

// cursor is the stored form of a position. Its JSON names are part of the checkpoint's format.
type cursor struct {
	Time  time.Time `json:"time,omitzero"`
	Count int       `json:"count,omitempty"`
	Sum   uint32    `json:"sum,omitempty"`
	Peak  time.Time `json:"peak,omitzero"`
}

// MarshalJSON makes a cursor an evidence.ResumePoint.
func (c cursor) MarshalJSON() ([]byte, error) {
	type fields cursor
	return json.Marshal(fields(c))
}

// positionOf returns the start of the log for a resume point that is nil or is no cursor.
func positionOf(resume evidence.ResumePoint) position {
	var c cursor
	if encoded, err := json.Marshal(resume); err != nil || json.Unmarshal(encoded, &c) != nil {
		return position{}
	}
	return position{time: c.Time, count: c.Count, textSum: c.Sum, peak: c.Peak}
}

func (p *position) cursor() cursor {
	c := cursor{Time: p.time, Count: p.count, Sum: p.textSum, Peak: p.peak}
	if p.text != "" {
		c.Sum = sum(p.text)
	}
	return c
}

func (p *position) advance(line stamped) {
	switch ahead := line.time.Sub(p.time); {
	case ahead > 0:
		p.time, p.count = line.time, 0
		if line.time.After(p.peak) {
			p.peak = time.Time{}
		}
	case ahead < -disorder:
		if p.time.After(p.peak) {
			p.peak = p.time
		}
		p.time, p.count = line.time, 0
	}
	p.count++
	p.text, p.textSum = line.text, 0
}

// since is where a request must start to serve every line that count includes.
func (p *position) since() time.Time {
	if p.time.IsZero() {
		return time.Time{}
	}
	return p.time.Add(-disorder).Truncate(time.Second)
}

// replay skips what a new request serves again, up to a cursor.
type replay struct {
	cursor cursor
	// seen counts the lines from the first with the cursor's time, and lines has them.
	seen  int
	lines []stamped
}

// resumption is how a replay ended.
type resumption struct {
	// found is false if the file does not hold the cursor's line: it is a later
	// file, or a later container's.
	found bool
	// count replaces the cursor's, for a file that began among the lines of one timestamp.
	count int
	// fresh holds the lines that the replay took in, but that have not been read before.
	fresh []stamped
}

// next takes a line, and reports whether the replay is over.
func (r *replay) next(line stamped) (resumption, bool) {
	c := &r.cursor
	switch later := line.time.After(c.Time); {
	case later && (r.seen > 0 || line.time.After(c.Peak)):
		end := r.end()
		end.fresh = append(end.fresh, line)
		return end, true
	case r.seen == 0 && !line.time.Equal(c.Time):
		return resumption{}, false
	}
	if r.seen++; r.seen <= maxReplayed {
		r.lines = append(r.lines, line)
	}
	switch {
	case r.seen < c.Count:
		return resumption{}, false
	case sum(line.text) == c.Sum:
		return resumption{found: true, count: c.Count}, true
	}
	return r.end(), true
}

// end looks for the cursor's line by its text alone, when it is not where the count says.
func (r *replay) end() resumption {
	if r.seen > maxReplayed {
		return resumption{count: r.seen}
	}
	for i, line := range slices.Backward(r.lines) {
		if sum(line.text) == r.cursor.Sum {
			return resumption{found: true, count: i + 1, fresh: r.lines[i+1:]}
		}
	}
	return resumption{fresh: r.lines}
}
