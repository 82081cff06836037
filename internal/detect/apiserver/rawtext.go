package apiserver

import (
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

// oneWrite is how long a container runtime may take to stamp the lines of one record.
const oneWrite = 250 * time.Millisecond

// noteRawText casts doubt on the records that follow one in which klog prints an
// outsider's text as it is. A newline in that text can begin what looks like any record.
func (d *Detector) noteRawText(message string) {
	if r := d.record; r.Severity != logline.Info && r.Format == logline.Klog && !strings.HasPrefix(r.Text, `"`) && carriesRawText(r.File(), message) {
		if until := r.Time.Add(oneWrite); until.After(d.imitableUntil) {
			d.imitableUntil = until
		}
	}
}

// carriesRawText goes by the files that handle a request's own data, less their messages that are known to quote it.
func carriesRawText(file, message string) bool {
	switch file {
	case "dispatcher.go":
		_, err, _ := strings.Cut(message, "failed to call webhook: ")
		call, _, _ := strings.Cut(err, "\n")
		return !strings.HasPrefix(message, "rejected by webhook ") && !strings.HasPrefix(message, "Context canceled when calling") &&
			(!strings.HasPrefix(message, "Failed calling webhook") || !strings.HasPrefix(call, `Post "`))
	case "webhook.go", "matcher.go", "status.go":
		return true
	}
	return false
}

func (d *Detector) doubt() evidence.Doubt {
	// A clock that is set back must not prolong the doubt.
	if left := d.imitableUntil.Sub(d.record.Time); left > 0 && left <= 2*oneWrite {
		return evidence.Imitable
	}
	return evidence.NoDoubt
}
