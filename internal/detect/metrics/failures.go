package metrics

import (
	"fmt"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// FailedPolicies reports the errors in admission policies' expressions, which no log shows.
// A client chooses the object on which an expression errs, but not whether it compiles.
func FailedPolicies(l *evidence.Latencies, emit Emit) {
	report := func(counts map[string]int64, cause api.Cause, doubt evidence.Doubt, what string) {
		for name, count := range counts {
			observeCount(l, evidence.Key{Type: api.AdmissionPolicyFailing, Subject: name, Cause: cause}, count, doubt, what, emit)
		}
	}
	report(l.UncompiledPolicies, api.CauseCompilationFailed, evidence.NoDoubt, "checks met an expression that does not compile")
	report(l.FailedPolicies, api.CauseEvaluationFailed, evidence.SelfMade, "checks ended in an error")
}

// LostAuditEvents reports what the counter of audit errors has gained. It has no
// cause, and a client can spoil an event for any backend but the buffer.
func LostAuditEvents(l *evidence.Latencies, emit Emit) {
	for backend, count := range l.LostAuditEvents {
		cause, doubt := api.CauseOther, evidence.SelfMade
		if backend == "buffered" {
			cause, doubt = api.CauseBufferFull, evidence.NoDoubt
		}
		observeCount(l, evidence.Key{Type: api.AuditEventsLost, Subject: backend, Cause: cause}, count, doubt, "audit events were lost", emit)
	}
}

func observeCount(l *evidence.Latencies, key evidence.Key, count int64, doubt evidence.Doubt, what string, emit Emit) {
	if count > 0 {
		emit(&evidence.Observation{
			Key: key, Source: api.SourceProbe, Time: l.Time, Count: count, Doubt: doubt,
			Evidence: func() string { return fmt.Sprintf("/metrics: %d %s", count, what) },
		})
	}
}
