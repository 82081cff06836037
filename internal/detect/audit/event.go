// Package audit reads audit events, and turns what their annotations and statuses show into observations.
package audit

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

const (
	// maxTook is far more than a server gives any request but a stream. Beyond it, a clock was set.
	maxTook = time.Hour
	// maxFailedOpen bounds the webhooks that one event names.
	maxFailedOpen = 64
)

// Event is the last audit event of a request. Its strings share the memory of its line.
type Event struct {
	evidence.ServedRequest
	Code int
	// Elapsed is the time between its two timestamps. The annotation "total" is missing or wrong in some releases.
	Elapsed time.Duration
	// These waits are annotated only for a request of over half a second.
	Queue, Etcd, Mutating, Validating time.Duration
	// FailedOpen names the webhooks that were passed over.
	FailedOpen []string

	authorized bool
}

// Parse reads the text of a logline.Audit record into e. It reports false for an
// event that a later one of the same request repeats.
func (e *Event) Parse(text string) bool {
	*e = Event{FailedOpen: e.FailedOpen[:0]}
	var stage, uri string
	var received, ended time.Time
	for key, value := range logline.JSONMembers(text) {
		switch key {
		case "stage":
			if stage = logline.JSONText(value); stage == "RequestReceived" {
				return false
			}
		case "requestURI":
			uri = value
		case "verb":
			e.Verb = logline.JSONText(value)
		case "user":
			e.User = member(value, "username")
		case "userAgent":
			e.Agent = logline.JSONText(value)
		case "sourceIPs":
			e.Address = firstString(value)
		case "objectRef":
			e.readObject(value)
		case "responseStatus":
			e.Code, _ = strconv.Atoi(member(value, "code")) // zero is no status
		case "requestReceivedTimestamp":
			received = logline.ParseTime(logline.JSONText(value))
		case "stageTimestamp":
			ended = logline.ParseTime(logline.JSONText(value))
		case "annotations":
			e.readAnnotations(value)
		}
	}
	if elapsed := ended.Sub(received); elapsed > 0 && elapsed < maxTook {
		e.Elapsed = elapsed
	}
	if e.Resource == "" && uri != "" {
		e.Resource = evidence.PathStart(logline.JSONText(uri))
	}
	if e.Outcome = e.outcome(!ended.IsZero()); e.Outcome != evidence.Rejected && !e.isStream() {
		e.Took = max(e.Elapsed-e.Queue, 0)
	}
	// A request whose credential is refused has no later stage than ResponseStarted.
	return stage == "ResponseComplete" || stage == "Panic" || stage == "ResponseStarted" && e.Outcome == evidence.Unauthenticated && !e.authorized
}

// outcome takes whether the event is whole: one that was cut has lost its annotations.
func (e *Event) outcome(whole bool) evidence.Outcome {
	switch {
	case e.Code == 0:
		return evidence.UnknownOutcome
	// Priority and fairness comes before authorization. A blocked eviction and an unready cache give 429 after it.
	case e.Code == http.StatusTooManyRequests && !e.authorized && whole:
		return evidence.Rejected
	case e.Code == http.StatusUnauthorized:
		return evidence.Unauthenticated
	case e.Code >= http.StatusBadRequest:
		return evidence.Failed
	}
	return evidence.Succeeded
}

// isStream reports whether the request lasts for as long as its client likes.
func (e *Event) isStream() bool {
	switch e.Subresource {
	case "attach", "exec", "log", "portforward", "proxy":
		return true
	}
	return e.Verb == "watch" || e.Verb == "proxy" || e.Code == http.StatusSwitchingProtocols || e.Resource == "/debug"
}

func (e *Event) readObject(object string) {
	for key, value := range logline.JSONMembers(object) {
		switch key {
		case "resource":
			e.Resource = logline.JSONText(value)
		case "subresource":
			e.Subresource = logline.JSONText(value)
		}
	}
}

func (e *Event) readAnnotations(object string) {
	for key, value := range logline.JSONMembers(object) {
		switch key {
		case "authorization.k8s.io/decision":
			e.authorized = true
		case "apiserver.latency.k8s.io/apf-queue-wait":
			e.Queue = duration(value)
		case "apiserver.latency.k8s.io/etcd":
			e.Etcd = duration(value)
		case "apiserver.latency.k8s.io/mutating-webhook":
			e.Mutating = duration(value)
		case "apiserver.latency.k8s.io/validating-webhook":
			e.Validating = duration(value)
		default:
			if len(e.FailedOpen) < maxFailedOpen && isFailedOpen(key) {
				e.FailedOpen = append(e.FailedOpen, logline.JSONText(value))
			}
		}
	}
}

// isFailedOpen goes by the whole prefix, since a webhook may add annotations under its own name.
func isFailedOpen(key string) bool {
	return strings.HasPrefix(key, "failed-open.validating.webhook.admission.k8s.io/") || strings.HasPrefix(key, "failed-open.mutation.webhook.admission.k8s.io/")
}

func duration(value string) time.Duration {
	d, _ := time.ParseDuration(logline.JSONText(value)) // zero is no wait
	return max(d, 0)
}

func member(object, name string) string {
	for key, value := range logline.JSONMembers(object) {
		if key == name {
			return logline.JSONText(value)
		}
	}
	return ""
}

// firstString returns the first of an array's strings, which must have no escapes.
func firstString(array string) string {
	_, rest, _ := strings.Cut(array, `"`)
	first, _, _ := strings.Cut(rest, `"`)
	return first
}
