package metrics

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

type etcdCheck struct {
	// failures counts the latest in a row, the last of them at failedAt.
	failures int
	failedAt time.Time
	// loggedAt is when the log last showed an error of etcd.
	loggedAt time.Time
}

// Answered takes the time that a ready server took over /readyz, which asks etcd.
func (d *Detector) Answered(took, slow time.Duration) {
	if took >= slow {
		d.slowAnswers++
	}
}

// EtcdCheck takes the result of the etcd check of /readyz.
func (d *Detector) EtcdCheck(failed bool, now time.Time, emit Emit) {
	c := &d.etcdCheck
	if !failed {
		c.failures = 0
		return
	}
	previous := c.failedAt
	c.failedAt = now
	if c.failures++; c.failures == 1 {
		return // the log may be about to report the same check
	}
	o := evidence.Observation{
		Key:    evidence.Key{Type: api.EtcdError, Subject: evidence.EtcdSubject, Cause: api.CauseHealthCheckFailed},
		Source: api.SourceProbe, Time: now, Count: 1, Lasted: min(now.Sub(previous), time.Minute),
		Evidence: func() string { return "/readyz: [-]etcd failed" },
	}
	if c.failures == 2 {
		o.Count++
	}
	if c.loggedAt.Before(previous.Add(-o.Lasted)) {
		emit(&o)
	}
}
