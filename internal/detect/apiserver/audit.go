package apiserver

import (
	"strconv"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

const auditLead = "Error in audit plugin '"

var auditMatchers = []matcher{{auditLead, (*Detector).auditFailed}}

var auditFileErrors = []knownError{
	{"no space left on device", api.CauseDiskFull},
	{"disk quota exceeded", api.CauseDiskFull},
	{"permission denied", api.CauseNotWritable},
	{"operation not permitted", api.CauseNotWritable},
	{"read-only file system", api.CauseNotWritable},
	{"no such file or directory", api.CauseNotWritable},
	{"not a directory", api.CauseNotWritable},
	{"is a directory", api.CauseNotWritable},
	{"input/output error", api.CauseNotWritable},
	{"too many open files", api.CauseNotWritable},
	{"broken pipe", api.CauseNotWritable},
}

var spoiltEventErrors = []string{"too large", "status code 413", "exceeds maximum file size", "json: error calling", "json: unsupported"}

// auditFailed handles "<backend>' affecting <n> audit events: <error>". The lines after it name people, and are not read.
func (d *Detector) auditFailed(rest string) bool {
	backend, rest, _ := strings.Cut(firstLine(rest), "' affecting ")
	number, err, _ := strings.Cut(rest, " audit events: ")
	lost, notNumber := strconv.ParseUint(number, 10, 31)
	if notNumber != nil || !redact.IsName(backend) {
		return false
	}
	err, _, _ = strings.Cut(err, " Impacted events:") // where newlines became spaces
	if strings.HasPrefix(err, "audit backend shut down") {
		return true
	}
	d.State.MayBeAPIServer = true
	call, doubt := classifyAuditError(backend, err), evidence.NoDoubt
	if call.cause == api.CauseEventRejected {
		doubt = evidence.SelfMade
	}
	return d.observe(evidence.Observation{
		Key:   evidence.Key{Type: api.AuditEventsLost, Subject: backend, Cause: call.cause},
		Count: int64(lost), Doubt: doubt, Object: call.service(),
		Evidence: func() string { return call.describe("error in audit plugin " + backend) },
	})
}

// classifyAuditError tells a backend that fails from an event that a client made too large, or impossible to encode.
func classifyAuditError(backend, err string) (call failedCall) {
	switch {
	case strings.HasPrefix(err, "audit buffer queue blocked"):
		call.knownError = knownError{"audit buffer queue blocked", api.CauseBufferFull}
	case backend == "truncate", containsAny(strings.ToLower(err), spoiltEventErrors...):
		call.cause = api.CauseEventRejected
	case backend == "webhook":
		call = classifyCall(err)
	default:
		call.knownError, _ = classify(err, auditFileErrors)
	}
	return call
}
