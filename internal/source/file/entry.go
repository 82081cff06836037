package file

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/buger/jsonparser"

	"loghealth.dev/loghealth/internal/logline"
)

// role is what a field of an export's entry holds.
type role uint8

const (
	noRole role = iota
	roleText
	roleTime
	// roleWriter names the process that wrote the line.
	roleWriter
	roleStream
	// Cloud Logging takes the klog header apart into these.
	roleSeverity
	roleFile
	roleLine
	// roleNested is an object whose members may have roles.
	roleNested
	roleCount
)

// roleOf knows the field names of Docker, journald, CloudWatch, Cloud Logging
// and Azure. Each is a JSON path and a CSV column alike.
func roleOf(name string) role {
	switch name {
	case "log", "MESSAGE", "message", "Message", "@message", "textPayload", "jsonPayload.message", "properties.log", "log_s":
		return roleText
	case "time", "__REALTIME_TIMESTAMP", "timestamp", "@timestamp", "TimeGenerated", "TimeGenerated [UTC]":
		return roleTime
	case "logStreamName", "@logStream", "PodName", "properties.pod", "pod_s", "_PID":
		return roleWriter
	case "stream":
		return roleStream
	case "severity":
		return roleSeverity
	case "sourceLocation.file":
		return roleFile
	case "sourceLocation.line":
		return roleLine
	case "jsonPayload", "properties", "sourceLocation":
		return roleNested
	}
	return noRole
}

// entryFields has the first value that an entry has for each role.
type entryFields [roleCount]string

func (fields *entryFields) set(r role, value string) {
	if fields[r] == "" {
		fields[r] = value
	}
}

// entry is one row or JSON value of an export: some text with what the exporter knew of it.
type entry struct {
	logline.Line
	fragment fragment
}

func (fields *entryFields) entry(times *timeParser) entry {
	text := strings.TrimSuffix(fields[roleText], "\n")
	e := entry{Line: logline.Line{Text: text, Time: logline.ParseEpoch(fields[roleTime]), Writer: fields[roleWriter]}}
	if e.Time.IsZero() {
		e.Time = times.parse(fields[roleTime])
	}
	if file := fields[roleFile]; file != "" && (!startsLine(text) || isTraceTitle(text)) {
		e.Text = fmt.Sprintf("%c%s %7d %s:%s] %s", exportedSeverity(fields[roleSeverity]), e.Time.Format("0102 15:04:05.000000"),
			1, path.Base(file), cmp.Or(fields[roleLine], "0"), text)
	}
	return e
}

// isTraceTitle tells a trace's first line, which follows a klog header, from its other lines.
func isTraceTitle(text string) bool {
	_, rest, _ := strings.Cut(text, ":")
	return logline.KindOf(text) == logline.TraceLine && strings.HasPrefix(rest, ` "`)
}

func exportedSeverity(name string) logline.Severity {
	switch name {
	case "WARNING":
		return logline.Warning
	case "ERROR":
		return logline.Error
	case "CRITICAL", "ALERT", "EMERGENCY":
		return logline.Fatal
	}
	return logline.Info
}

// jsonEntry reads an exported JSON value, and reports whether it holds a log's text.
func jsonEntry(value string, times *timeParser) (entry, bool) {
	var fields entryFields
	var unknown int
	switch {
	case strings.HasPrefix(value, `"`):
		fields[roleText] = logline.JSONText(value)
	case strings.HasPrefix(value, "["):
		fields.setPairs(value)
	default:
		unknown = fields.setMembers("", value)
	}
	e := fields.entry(times)
	// Docker marks the end of a line with the newline itself. Log shippers copy
	// its keys, but add their own and may drop the newline.
	if fields[roleStream] != "" && unknown == 0 {
		e.fragment = newFragment(fields[roleStream], !strings.HasSuffix(fields[roleText], "\n"))
	}
	return e, fields[roleText] != ""
}

// setPairs reads an entry of CloudWatch Logs Insights, which is an array of {field, value} objects.
func (fields *entryFields) setPairs(array string) {
	// What is no such pair sets nothing, so the errors are of no use.
	_, _ = jsonparser.ArrayEach([]byte(array), func(pair []byte, _ jsonparser.ValueType, _ int, _ error) {
		name, _ := jsonparser.GetString(pair, "field")
		value, _ := jsonparser.GetString(pair, "value")
		fields.set(roleOf(name), value)
	})
}

// setMembers returns the number of members that neither have a role nor are Docker's.
func (fields *entryFields) setMembers(parent, object string) (unknown int) {
	for key, value := range logline.JSONMembers(object) {
		if parent != "" {
			key = parent + "." + key
		}
		switch r := roleOf(key); {
		case r == roleNested && value[0] == '"': // Azure may hold the object in a string
			fields.setMembers(key, logline.JSONText(value))
		case r == roleNested:
			fields.setMembers(key, value)
		case r != noRole && value[0] != '{':
			fields.set(r, logline.JSONText(value))
		case key != "attrs":
			unknown++
		}
	}
	return unknown
}
