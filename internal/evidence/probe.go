package evidence

import (
	"slices"
	"strings"
	"time"
)

// ProbeSink takes one server's answers to the probe.
type ProbeSink interface {
	Readiness(Readiness)
	Latencies(Latencies)
}

// Readiness is a server's answer to /readyz.
type Readiness struct {
	Time time.Time
	// Failing names the checks that fail.
	Failing []string
	// Err says why there was no answer, and Untrusted is set if the peer is not this cluster's API server.
	Err       error
	Untrusted bool
}

// Ready reports whether every check passed.
func (r *Readiness) Ready() bool { return !r.Time.IsZero() && r.Err == nil && len(r.Failing) == 0 }

// Stopping reports whether the server says that it is shutting down.
func (r *Readiness) Stopping() bool { return slices.Contains(r.Failing, "shutdown") }

// InTransition reports whether the server says that it is starting or stopping, when any other check may fail too.
func (r *Readiness) InTransition() bool {
	return r.Stopping() || slices.ContainsFunc(r.Failing, func(check string) bool { return strings.HasPrefix(check, "poststarthook/") })
}

// EtcdFailing reports whether a check that asks etcd failed.
func (r *Readiness) EtcdFailing() bool { return slices.ContainsFunc(r.Failing, IsEtcdCheck) }

// IsEtcdCheck reports whether a check of /readyz is one that asks etcd.
func IsEtcdCheck(name string) bool { return name == "etcd" || strings.HasPrefix(name, "etcd-") }

// IsKMSCheck reports whether a check of /readyz is one that asks a KMS plugin.
func IsKMSCheck(name string) bool { return strings.HasPrefix(name, "kms-provider") }

// Latencies is what a server's own histograms gained since the last scrape that succeeded.
type Latencies struct {
	Time time.Time
	// Interval is zero for a baseline, which shows nothing yet.
	Interval time.Duration
	// Etcd is by resource, and Webhooks by name.
	Etcd, Webhooks map[string]Requests
	Version        string
	Err            error
}

// Requests counts the requests of an interval.
type Requests struct {
	Total, Slow int64
	// Bound is the bucket that a slow request exceeded.
	Bound time.Duration
}
