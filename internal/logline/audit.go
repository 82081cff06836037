package logline

import "strings"

// auditStart begins an audit event as the API server writes it.
const auditStart = `{"kind":"Event","apiVersion":"audit.k8s.io/`

// parseAudit reports whether a line is an audit event, and reads no more of it than its time.
func parseAudit(line string, record *Record) bool {
	*record = Record{Format: Audit, Severity: Info, Text: line, fields: line}
	if strings.HasPrefix(line, auditStart) {
		if len(line) >= MaxLineBytes-maxCutPrefix { // the time follows the bodies, which could hold the same key
			return true
		}
		const key = `"stageTimestamp":"`
		at := strings.LastIndex(line, key)
		if at < 0 {
			return false
		}
		stamp, _, _ := strings.Cut(line[at+len(key):], `"`)
		record.Time = ParseTime(stamp)
		return !record.Time.IsZero()
	}
	// A log shipper may sort the keys, and add its own.
	if !strings.Contains(line, `"auditID"`) {
		return false
	}
	record.Time = ParseTime(record.Field("stageTimestamp"))
	return !record.Time.IsZero()
}

// maxCutPrefix is how much shorter than the limit a line that was cut can be, once its prefix is gone.
const maxCutPrefix = 1 << 10
