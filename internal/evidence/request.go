package evidence

import (
	"strings"
	"time"
)

// ServedRequest is one request of a client, as an audit event, a trace or a
// sample of the requests in flight shows it. What the source does not show is empty.
// All of its text is untrusted, and User may be a person.
type ServedRequest struct {
	User, Agent, Address string
	// Verb is in lower case. For a request that is about no resource, Resource is the start of its path, as in "/metrics".
	Verb, Resource, Subresource string
	PriorityLevel               string
	// Took is the server's time. It leaves out a wait in a queue, and is zero for a watch or another stream.
	Took    time.Duration
	Outcome Outcome
}

// Outcome is how a request ended.
type Outcome uint8

// The outcomes.
const (
	UnknownOutcome Outcome = iota
	Succeeded
	// Queued is a sampled request that still waits for its turn. Its Took is that wait.
	Queued
	// Rejected is a refusal by priority and fairness.
	Rejected
	// Unauthenticated is a refusal of the credential.
	Unauthenticated
	// Failed is any other status from 400 up.
	Failed
)

// RequestSample is the requests that a server was executing at one instant. Each
// is taken to have lasted for the whole time between two samples.
type RequestSample struct {
	Time     time.Time
	Requests []ServedRequest
}

// PathStart returns the first segment of a request's path, which stands in for its resource.
func PathStart(path string) string {
	if end := strings.IndexAny(path[min(1, len(path)):], "/?"); end >= 0 {
		return path[:1+end]
	}
	return path
}
