package apiserver

import (
	"net/http"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// One timeout gives up to six lines. Only the first of these comes exactly once.
var requestMatchers = []matcher{
	{"post-timeout activity - time-elapsed: ", (*Detector).timedOutText},
	{"Post-timeout activity", (*Detector).timedOutStructured},

	{"timeout or abort while handling", (*Detector).timeoutCompanion},
	{"Timeout or abort while handling", (*Detector).timeoutCompanion},
	{"FinishRequest: post-timeout activity", (*Detector).timeoutCompanion},
	{"apiserver was unable to write a ", (*Detector).responseLost},
}

// timedOutText handles `<duration>, <method> "<path>" result: <value>`.
func (d *Detector) timedOutText(rest string) bool {
	_, rest, _ = strings.Cut(rest, ", ")
	method, rest, _ := strings.Cut(rest, ` "`)
	path, _, _ := strings.Cut(rest, `"`)
	return d.timedOut(method, path)
}

func (d *Detector) timedOutStructured(string) bool {
	return d.timedOut(d.record.Field("method"), d.record.Field("path"))
}

func (d *Detector) timedOut(method, path string) bool {
	d.timeouts.seeMain()
	resource := resourceOf(path)
	if resource == api.Resource { // our own write must not feed the report
		return true
	}
	if strings.HasPrefix(path, "/api") && !strings.Contains(path, "metrics.k8s.io") { // others serve /healthz and metrics too
		d.State.IsAPIServer = true
	}
	subject := evidence.UnknownSubject
	switch method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		subject = method + " " + resource
	}
	return d.observe(evidence.Observation{
		Key:      evidence.Key{Type: api.RequestTimeout, Subject: subject},
		Doubt:    evidence.ShortDeadline,
		Evidence: constant("post-timeout activity: the handler outlived its request"),
	})
}

// resourceOf returns the resource that a request's path names, and nothing else of it.
func resourceOf(path string) string {
	parts := strings.SplitN(strings.TrimPrefix(path, "/"), "/", 8)
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		parts = parts[3:]
	default:
		switch parts[0] {
		case "api", "apis", "openapi", "metrics", "healthz", "livez", "readyz", "version":
			return "/" + parts[0]
		}
		return evidence.UnknownSubject
	}
	if parts[0] == "watch" && len(parts) > 1 {
		parts = parts[1:]
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		parts = parts[2:]
	}
	if !redact.IsName(parts[0]) || strings.Contains(parts[0], ".") || len(parts[0]) > 63 {
		return evidence.UnknownSubject
	}
	return parts[0]
}

func (d *Detector) responseLost(rest string) bool {
	if strings.Contains(rest, " response: http: Handler timeout") {
		return d.timeoutCompanion("")
	}
	return containsAny(rest, "stream closed", "client disconnected", "broken pipe", "connection reset by peer")
}

// timeoutCompanion shows one timeout at least, however many companions there are.
func (d *Detector) timeoutCompanion(string) bool {
	if !d.timeouts.mainSeen {
		d.timeouts.keep(evidence.Observation{
			Key:  evidence.Key{Type: api.RequestTimeout, Subject: evidence.UnknownSubject},
			Time: d.record.Time, Doubt: evidence.ShortDeadline, Evidence: constant("http: Handler timeout"),
		}, 1)
	}
	return true
}
