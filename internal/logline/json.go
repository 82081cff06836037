package logline

import (
	"iter"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// parseJSON reads a line of --logging-format=json or of the etcd client, and
// reports whether it is one. The time of the latter keeps its zone.
func parseJSON(line string, record *Record) bool {
	*record = Record{Format: JSON, Severity: Error, Text: line, fields: line}
	return parseUsualJSON(line, record) || parseAnyJSON(line, record)
}

// parseUsualJSON is the quick way to read the layout that nearly every record has:
// {"ts":<number>,"caller":"<directory>/<location>","msg":"<message>","v":...
func parseUsualJSON(line string, record *Record) bool {
	rest, hasTime := strings.CutPrefix(line, `{"ts":`)
	comma := strings.IndexByte(rest, ',')
	if !hasTime || comma < 0 {
		return false
	}
	at := ParseEpoch(rest[:comma])
	rest, hasCaller := strings.CutPrefix(rest[comma:], `,"caller":"`)
	quote := strings.IndexByte(rest, '"')
	if at.IsZero() || !hasCaller || quote < 0 || !strings.HasPrefix(rest[quote:], `","msg":"`) {
		return false
	}
	caller, rest := rest[:quote], rest[quote+len(`","msg":`):]
	end := QuotedLength(rest)
	if !strings.HasPrefix(rest[end:], `,"v":`) {
		return false
	}
	record.Severity, record.Time, record.Location = Info, at, caller[strings.IndexByte(caller, '/')+1:]
	record.Message = strings.TrimSuffix(unquote(rest[:end]), "\n")
	return true
}

func parseAnyJSON(line string, record *Record) bool {
	var hasMessage, hasTime, hasLevel bool
	for key, value := range JSONMembers(line) {
		switch key {
		case "ts":
			record.Time, hasTime = jsonTime(value), true
		case "caller":
			caller := JSONText(value)
			record.Location = caller[strings.LastIndexByte(caller, '/')+1:]
		case "msg":
			record.Message, hasMessage = strings.TrimSuffix(JSONText(value), "\n"), true
		case "level":
			record.Format, record.Severity, hasLevel = Zap, zapSeverity(JSONText(value)), true
		case "v":
			record.Severity, hasLevel = Info, true
		}
		if hasMessage && hasTime && hasLevel {
			break
		}
	}
	return hasMessage && hasTime
}

// JSONMembers yields an object's keys and raw values, as far as it is well formed.
// It decodes nothing, and finds the end of a string many bytes at a time, which
// makes it several times as fast as a full parser.
func JSONMembers(object string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest := object; ; {
			key, value, tail := cutJSONMember(rest)
			if rest = tail; value == "" || !yield(key, value) {
				return
			}
		}
	}
}

// cutJSONMember reads the member after the "{" or "," that starts s. Its value is empty if there is none.
func cutJSONMember(s string) (key, value, rest string) {
	i := skipJSONSpace(s, 0)
	if i == len(s) || s[i] != '{' && s[i] != ',' {
		return "", "", ""
	}
	if i = skipJSONSpace(s, i+1); i == len(s) || s[i] != '"' {
		return "", "", ""
	}
	end := i + 1
	for ; end < len(s) && s[end] != '"'; end++ { // a key is too short to gain from QuotedLength
		if s[end] == '\\' {
			end++
		}
	}
	colon := skipJSONSpace(s, min(end+1, len(s)))
	if colon == len(s) || s[colon] != ':' {
		return "", "", ""
	}
	rest = s[skipJSONSpace(s, colon+1):]
	length := jsonValueEnd(rest)
	return s[i+1 : end], rest[:length], rest[length:]
}

func jsonValueEnd(s string) int {
	if strings.HasPrefix(s, `"`) {
		return QuotedLength(s)
	}
	i := 0
	for i < len(s) && (isDigit(s[i]) || s[i] == '.') {
		i++
	}
	for depth := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			i += QuotedLength(s[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
	return len(s)
}

func skipJSONSpace(s string, i int) int {
	for i < len(s) && s[i] <= ' ' {
		i++
	}
	return i
}

// JSONText decodes a raw value. journald gives text with control characters as an array of bytes.
func JSONText(value string) string {
	switch {
	case value[0] == '"':
		return unquote(value)
	case value == "null":
		return ""
	case value[0] == '[':
		var text []byte
		for _, b := range gjson.Parse(value).Array() {
			text = append(text, byte(b.Uint()))
		}
		return string(text)
	}
	return value
}

func jsonTime(value string) time.Time {
	if value[0] == '"' {
		return ParseTime(JSONText(value))
	}
	return ParseEpoch(value)
}

func zapSeverity(level string) Severity {
	switch level {
	case "warn":
		return Warning
	case "error":
		return Error
	case "fatal", "panic":
		return Fatal
	}
	return Info
}
