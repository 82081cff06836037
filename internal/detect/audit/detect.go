package audit

import (
	"fmt"
	"net/http"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// Detect emits the problems that an event shows. A wait counts from slow up.
func Detect(e *Event, at time.Time, slow time.Duration, emit func(evidence.Observation)) {
	observe := func(key evidence.Key, latency time.Duration, describe func() string) {
		emit(evidence.Observation{Key: key, Source: api.SourceAudit, Time: at, Count: 1, Latency: latency, Evidence: describe})
	}
	// Reporting an incident must not prolong it.
	if e.Resource == api.Resource {
		return
	}
	if e.Outcome == evidence.Rejected {
		observe(evidence.Key{Type: api.RequestsThrottled, Subject: evidence.UnknownSubject}, 0, func() string {
			return "Audit: status 429 before authorization"
		})
	}
	for _, name := range e.FailedOpen {
		if redact.IsName(name) {
			observe(evidence.Key{Type: api.WebhookFailedOpen, Subject: name, Cause: api.CauseOther}, 0, func() string {
				return "Audit: the webhook was passed over; only the API server's own log says why"
			})
		}
	}

	wait := func(key evidence.Key, took time.Duration, where string) {
		// No part of a request takes longer than the whole, but for a clock that is slewed.
		if elapsed := e.Elapsed; took >= slow && took <= elapsed+elapsed/100 {
			observe(key, took, func() string {
				return fmt.Sprintf("Audit: %s of a %s request spent in %s", took.Round(time.Millisecond), elapsed.Round(time.Millisecond), where)
			})
		}
	}
	// The annotations name no webhook, and include the wait for one that failed.
	if len(e.FailedOpen) == 0 && e.Code < http.StatusInternalServerError {
		wait(evidence.Key{Type: api.WebhookSlow, Subject: "a mutating webhook"}, e.Mutating, "mutating webhooks")
		wait(evidence.Key{Type: api.WebhookSlow, Subject: "a validating webhook"}, e.Validating, "validating webhooks")
	}
	if e.Etcd >= slow && e.isAboutOneObject() {
		key := evidence.Key{Type: api.EtcdSlow, Subject: evidence.EtcdSubject}
		if redact.IsName(e.Resource) {
			key.Subject = e.Resource
		}
		if e.Etcd >= evidence.StalledAfter {
			key.Cause = api.CauseStalled
		}
		wait(key, e.Etcd, "etcd")
	}
}

// isAboutOneObject leaves out collections, which are slow on a healthy etcd when they are large.
func (e *Event) isAboutOneObject() bool {
	switch e.Verb {
	case "get", "create", "update", "patch", "delete":
		return true
	}
	return false
}
