package file

import (
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/logline"
)

// maxPrefixBytes is how far into a line the log's own text may start.
const maxPrefixBytes = 384

// prefixShape strips what CRI, kubectl, journald, syslog, compose and their
// like put before each line. It knows none of them by name: a prefix is what
// precedes a recognisable line, and lines with nothing to recognise, such as a
// stack trace, lose a prefix of the same shape.
type prefixShape struct {
	learned bool
	// fields is the number of words in the prefix.
	fields int
	// last is the class of the prefix's last character.
	last byte
	// indent is a prefix of white space alone, as a pasted log has.
	indent string
}

// strip splits a line into its prefix and the log's text. inBlock is
// set inside a multi-line value, where indented text is only ever that value.
func (p *prefixShape) strip(line string, inBlock bool) (prefix, text string) {
	if startsText(line) {
		p.learned, p.fields, p.indent = true, 0, ""
		return "", line
	}
	line = strings.TrimPrefix(line, p.indent)
	if end, fits := p.match(line); fits {
		// A process that hosts several components may name one before each header.
		if text = line[end:]; !criFragment(line[:end]).fromRuntime && !isContinuation(text, inBlock) {
			end += findText(text, false)
		}
		return line[:end], line[end:]
	}
	if p.learned && isContinuation(line, inBlock) {
		return "", line
	}
	end := findText(line, !p.learned)
	if end > 0 && isBlank(line[end-1]) {
		p.learn(line[:end])
	}
	return line[:end], line[end:]
}

// match returns the length of a prefix of the learned shape.
func (p *prefixShape) match(line string) (end int, fits bool) {
	if p.fields == 0 {
		return 0, false
	}
	for range p.fields {
		for end < len(line) && isBlank(line[end]) {
			end++
		}
		if end == len(line) {
			return 0, false
		}
		for end < len(line) && !isBlank(line[end]) {
			end++
		}
	}
	return min(end+1, len(line)), characterClass(line[end-1]) == p.last
}

func (p *prefixShape) learn(prefix string) {
	if tag := strings.Index(prefix, "]: "); tag >= 0 && !strings.Contains(prefix[tag:], " std") {
		prefix = prefix[:tag+len("]:")] // syslog's "name[pid]:" ends its prefix
	}
	if words := strings.TrimRight(prefix, " \t"); words == "" {
		*p = prefixShape{learned: true, indent: prefix}
	} else {
		*p = prefixShape{learned: true, fields: len(strings.Fields(words)), last: characterClass(words[len(words)-1])}
	}
}

// findText returns where the log's text starts in a line of unknown shape, or 0.
// orFatal also accepts a logline.FatalLine, whose first words are less distinctive.
func findText(line string, orFatal bool) int {
	if startsText(line) {
		return 0
	}
	for i := 1; i < min(len(line), maxPrefixBytes); i++ {
		before, rest := line[i-1], line[i:]
		switch {
		case before == '"':
			if startsLine(rest) && (i == 1 || line[i-2] == ',' || line[i-2] == ';') {
				return i - 1 // a CSV cell
			}
			return 0
		case line[i] == '{' && logline.KindOf(rest) == logline.JSONLine:
			return i
		case !isBlank(before) && before != ',' && before != ':':
		case startsLine(rest), logline.KindOf(rest) == logline.LogrusLine:
			return i
		case orFatal && logline.KindOf(rest) == logline.FatalLine && endsLikePrefix(line[:i]):
			return i
		}
	}
	return 0
}

// endsLikePrefix keeps "Error: " or "panic: " in a sentence from being taken for a line's start.
func endsLikePrefix(prefix string) bool {
	fields := strings.Fields(prefix)
	if len(fields) == 0 {
		return true
	}
	last := fields[len(fields)-1]
	return last == "F" || last == "|" || strings.HasSuffix(last, "]") || strings.HasSuffix(last, "]:") ||
		!logline.ParseTime(last).IsZero() || strings.HasSuffix(last, ":") && strings.ContainsAny(prefix, "0123456789")
}

// startsText is startsLine widened to all that can start a record or an export's entry.
func startsText(s string) bool {
	return logline.KindOf(s) != logline.OtherLine || strings.HasPrefix(s, `{"`)
}

// startsLine reports whether s begins as only a line of an API server's log does.
func startsLine(s string) bool {
	kind := logline.KindOf(s)
	return kind == logline.KlogLine || kind == logline.TraceLine || kind == logline.JSONLine
}

// isContinuation recognises a failed health check's line, and the inside of a multi-line
// value, whose tab journalctl prints as spaces. Elsewhere, spaces are a pasted log's indentation.
func isContinuation(s string, inBlock bool) bool {
	return strings.HasPrefix(s, "[-]") || strings.HasPrefix(s, "\t") || strings.HasPrefix(s, logline.SyslogTab) || inBlock && strings.HasPrefix(s, " ")
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

// characterClass makes equal the characters that vary between prefixes of one shape.
func characterClass(c byte) byte {
	switch {
	case isDigit(c):
		return '0'
	case c == 'P': // CRI's tags for a partial and a full line
		return 'F'
	}
	return c
}

// prefixTime returns the ISO 8601 time in a prefix, if there is one.
func prefixTime(prefix string, times *timeParser) time.Time {
	for start := 0; ; {
		dash := strings.IndexByte(prefix[start:], '-')
		if dash < 0 {
			return time.Time{}
		}
		start += dash + 1
		if start < len("2006-") || len(prefix)-start < len("01-02T15:04:05") || prefix[start+2] != '-' {
			continue
		}
		stamp := prefix[start-len("2006-"):]
		end := len(time.DateTime)
		for end < len(stamp) && !isBlank(stamp[end]) && stamp[end] != ',' && stamp[end] != ']' {
			end++
		}
		if parsed := times.parse(stamp[:end]); !parsed.IsZero() {
			return parsed
		}
	}
}

// prefixWriter returns the label with which kubectl or compose names the writer.
func prefixWriter(prefix string) string {
	if !strings.HasPrefix(prefix, "[pod/") && strings.IndexByte(prefix, '|') < 0 {
		return ""
	}
	label, rest, _ := strings.Cut(prefix, " ")
	if container, found := strings.CutPrefix(label, "[pod/"); found {
		return strings.TrimSuffix(container, "]")
	}
	if strings.HasPrefix(strings.TrimLeft(rest, " "), "| ") {
		return label
	}
	return ""
}
