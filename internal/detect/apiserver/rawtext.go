package apiserver

import (
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

// oneWrite is how long a container runtime may take to stamp the lines of one record.
const oneWrite = 250 * time.Millisecond

// quotingCallErrors begin the errors of a failed call that hold none of the answer, or quote it.
var quotingCallErrors = []string{"Post ", `an error on the server ("`, "the server could not find the requested resource"}

// fixedErrors begin the dumps of errors that hold no text of a request's.
var fixedErrors = []string{
	"rpctypes.EtcdError{", "context.deadlineExceededError{}", `&errors.errorString{s:"http: Handler timeout"}`, `&errors.errorString{s:"context canceled"}`,
}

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
		if hasAnyPrefix(message, "rejected by webhook ", "Context canceled when calling") {
			return false
		}
		_, err, _ := strings.Cut(firstLine(message), `": `)
		return !hasAnyPrefix(strings.TrimPrefix(err, "failed to call webhook: "), quotingCallErrors...)
	case "status.go":
		return !hasAnyPrefix(strings.TrimPrefix(message, "apiserver received an error that is not an metav1.Status: "), fixedErrors...)
	case "webhook.go", "matcher.go":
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
