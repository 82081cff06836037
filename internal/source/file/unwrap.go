package file

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"loghealth.dev/loghealth/internal/logline"
)

// unwrapper recovers the lines that the API server wrote, from behind a prefix
// or from inside an export's entries, and hands them to an Assembler.
type unwrapper struct {
	assembler *logline.Assembler
	order     entryOrder
	// linePrefix is for the file's lines, and entryPrefix for the text inside an export's entries.
	linePrefix, entryPrefix prefixShape
	fragments               fragments
	times                   timeParser
	// collapsed is set while the current line is known to be many whose newlines became spaces.
	collapsed bool
	// truncating is set while the rest of one of those is dropped for its length.
	truncating bool
	// coloured is set once an escape sequence has been seen.
	coloured bool
}

func newUnwrapper(assembler *logline.Assembler) *unwrapper {
	u := &unwrapper{assembler: assembler}
	u.order.emit = u.addEntry
	return u
}

// addLine takes one physical line of the file.
func (u *unwrapper) addLine(line string) {
	line = u.clean(line)
	if u.collapsed || hasCollapsedHeader(line) {
		line = strings.TrimRight(u.addCollapsed(line), " ")
		if u.collapsed = false; u.truncating {
			u.truncating = false
			return
		}
	}
	u.addPrefixed(line)
}

// clean removes colour codes and carriage returns.
func (u *unwrapper) clean(line string) string {
	if u.coloured && strings.IndexByte(line, ansi.ESC) >= 0 {
		line = ansi.Strip(line)
	}
	for line != "" && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

// addPrefixed takes one line, which may have a prefix or be an export's entry.
func (u *unwrapper) addPrefixed(whole string) {
	prefix, text := u.linePrefix.strip(whole, u.assembler.InMultilineValue())
	if prefix == "" && strings.HasPrefix(text, `{"`) && logline.KindOf(text) != logline.JSONLine && u.addJSONEntry(text) {
		return
	}
	if u.order.buffered != nil {
		u.order.flush()
	}
	line := logline.Line{Text: text}
	if prefix != "" {
		line.Time, line.Writer = prefixTime(prefix, &u.times), prefixWriter(prefix)
	}
	if piece := criFragment(prefix); u.fragments.isWhole(piece) {
		u.add(&line)
	} else {
		u.fragments.join(line, piece, u.add)
	}
}

// addJSONEntry takes a JSON value, and reports whether it holds a log's text.
func (u *unwrapper) addJSONEntry(value string) bool {
	e, ok := dockerEntry(value, &u.times)
	if !ok {
		e, ok = jsonEntry(value, &u.times)
	}
	if ok {
		u.order.add(e)
	}
	return ok
}

// addDocumentValue takes a value from a JSON document: an export's entry, or a JSON record.
func (u *unwrapper) addDocumentValue(value string) {
	var line bytes.Buffer
	if !u.addJSONEntry(value) && json.Compact(&line, []byte(value)) == nil {
		u.assembler.Add(&logline.Line{Text: line.String()})
	}
}

// addEntry takes an export's entries, oldest first.
func (u *unwrapper) addEntry(e entry) {
	if u.fragments.isWhole(e.fragment) {
		u.addEntryText(&e.Line)
	} else {
		u.fragments.join(e.Line, e.fragment, u.addEntryText)
	}
}

// addEntryText takes the text of an export's entry, which may have several lines.
func (u *unwrapper) addEntryText(lines *logline.Line) {
	u.coloured = u.coloured || strings.IndexByte(lines.Text, ansi.ESC) >= 0
	for whole := range strings.SplitSeq(lines.Text, "\n") {
		if len(whole) > logline.MaxLineBytes {
			whole = whole[:logline.MaxLineBytes]
			u.assembler.Counts.Truncated++
		}
		prefix, text := u.entryPrefix.strip(u.clean(whole), u.assembler.InMultilineValue())
		line := logline.Line{Text: text, Time: lines.Time, Writer: lines.Writer}
		if line.Time.IsZero() {
			line.Time = prefixTime(prefix, &u.times)
		}
		u.add(&line)
	}
}

// add takes a whole line with no prefix.
func (u *unwrapper) add(line *logline.Line) {
	if strings.HasPrefix(line.Text, `"`) && startsLine(line.Text[1:]) {
		line.Text = unquoteCell(line.Text)
	}
	if logline.UnwrapLogrus(line) {
		u.assembler.Add(line)
	}
}

// flush passes on everything that is buffered.
func (u *unwrapper) flush() {
	u.order.flush()
	u.fragments.flush(u.addEntryText)
	u.assembler.Counts.Truncated += u.fragments.truncated()
	u.assembler.Flush()
}
