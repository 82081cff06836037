package logline

import (
	"strings"
	"time"
)

// parseJSON reads a line of --logging-format=json or of the etcd client, and
// reports whether it is one. The time of the latter keeps its zone.
func parseJSON(line string, record *Record) bool {
	*record = Record{Format: JSON, Severity: Error, Text: line, fields: line}
	return parseUsualJSON(line, record) || parseAnyJSON(line, record)
}

// parseUsualJSON reads the layout that nearly every record has, which saves over a third of the time for a JSON log:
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
