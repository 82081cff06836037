package file

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/tidwall/gjson"

	"loghealth.dev/loghealth/internal/logline"
)

// carrier takes off whatever a saved log's lines were wrapped in, and hands
// them to an Assembler.
type carrier struct {
	assembler  *logline.Assembler
	chronology chronology
	outer      prefixShape
	// inner is for a prefix inside an export's entries.
	inner     prefixShape
	fragments fragments
	times     timeParser
	// collapsedLine is set while the current line is known to be many run
	// together, and cutting while one of those is too long.
	collapsedLine, cutting bool
	// coloured is set once an escape sequence has been seen.
	coloured bool
}

func newCarrier(assembler *logline.Assembler) *carrier {
	c := &carrier{assembler: assembler}
	c.chronology.emit = c.addEntry
	return c
}

// addLine takes one physical line of the file.
func (c *carrier) addLine(line string) {
	line = c.clean(line)
	// Most lines of most files are bare klog, and need none of what follows.
	if logline.HasPaddedHeader(line) && c.outer.isBare() && !c.collapsedLine && c.chronology.held == nil && c.fragments.isWhole(fragment{}) {
		c.assembler.Add(&logline.Line{Text: line})
		return
	}
	if c.collapsedLine || isSqueezed(line) {
		line = strings.TrimRight(c.addCollapsed(line), " ")
		if c.collapsedLine = false; c.cutting {
			c.cutting = false
			return
		}
	}
	c.addWrapped(line)
}

// salvage takes an over-long line, and returns what it could not use yet.
func (c *carrier) salvage(long string) string {
	if c.collapsedLine = c.collapsedLine || isSqueezed(long); !c.collapsedLine {
		return long
	}
	last := c.addCollapsed(long)
	if !c.cutting && len(last) == len(long) {
		c.addWrapped(last)
		c.assembler.Counts.Truncated++
		c.cutting = true
	}
	if c.cutting {
		return last[max(len(last)-maxPrefixBytes, 0):] // it may end in half a header
	}
	return last
}

// addCollapsed adds all but the last of the lines that were run together.
func (c *carrier) addCollapsed(text string) (last string) {
	for from := findText(text, false); ; from = 0 {
		line, rest, found := cutCollapsed(text, from)
		if !found {
			return line
		}
		if !c.cutting {
			c.addWrapped(line)
		}
		text, c.cutting = rest, false
	}
}

func (c *carrier) clean(line string) string {
	if c.coloured && strings.IndexByte(line, ansi.ESC) >= 0 {
		line = ansi.Strip(line)
	}
	for line != "" && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

func (c *carrier) addWrapped(whole string) {
	prefix, text := c.outer.strip(whole, c.assembler.InMultilineValue())
	if prefix == "" && strings.HasPrefix(text, `{"`) && logline.KindOf(text) != logline.JSONLine && c.addItem(text) {
		return
	}
	if c.chronology.held != nil {
		c.chronology.flush()
	}
	line := logline.Line{Text: text}
	if prefix != "" {
		line.Time, line.Source = prefixTime(prefix, &c.times), prefixSource(prefix)
	}
	if piece := criFragment(prefix); c.fragments.isWhole(piece) {
		c.add(&line)
	} else {
		c.fragments.join(line, piece, c.add)
	}
}

// addItem takes an exported JSON item, and reports whether it holds a log's text.
func (c *carrier) addItem(item string) bool {
	e, ok := jsonEntry(item, &c.times)
	if ok {
		c.chronology.add(e)
	}
	return ok
}

// addDocumentItem takes an item of a JSON document, which may be a record itself.
func (c *carrier) addDocumentItem(item string) {
	if !c.addItem(item) {
		c.assembler.Add(&logline.Line{Text: gjson.Get(item, "@ugly").Raw})
	}
}

func (c *carrier) addEntry(e entry) {
	if c.fragments.isWhole(e.fragment) {
		c.addLines(&e.Line)
	} else {
		c.fragments.join(e.Line, e.fragment, c.addLines)
	}
}

// addLines takes the text of an export's entry, which may be a whole record.
func (c *carrier) addLines(lines *logline.Line) {
	c.coloured = c.coloured || strings.IndexByte(lines.Text, ansi.ESC) >= 0
	for whole := range strings.SplitSeq(lines.Text, "\n") {
		if len(whole) > logline.MaxLineBytes {
			whole = whole[:logline.MaxLineBytes]
			c.assembler.Counts.Truncated++
		}
		prefix, text := c.inner.strip(c.clean(whole), c.assembler.InMultilineValue())
		line := logline.Line{Text: text, Time: lines.Time, Source: lines.Source}
		if line.Time.IsZero() {
			line.Time = prefixTime(prefix, &c.times)
		}
		c.add(&line)
	}
}

func (c *carrier) add(line *logline.Line) {
	if strings.HasPrefix(line.Text, `"`) && startsLine(line.Text[1:]) {
		line.Text = unquoteCell(line.Text)
	}
	if logline.UnwrapLogrus(line) {
		c.assembler.Add(line)
	}
}

// flush passes on everything that is held back.
func (c *carrier) flush() {
	c.chronology.flush()
	c.fragments.flush(c.addLines)
	c.assembler.Counts.Truncated += c.fragments.truncated()
	c.assembler.Flush()
}
