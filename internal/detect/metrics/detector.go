// Package metrics turns a server's answers to the probe into observations, and
// leaves out the events that its log has reported already.
package metrics

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// Emit receives what a Detector finds.
type Emit func(*evidence.Observation)

// Detector follows the probe of one process. The zero value is ready for use.
type Detector struct {
	etcdCheck etcdCheck
	logged    loggedCalls
}

// Logged takes an observation of the server's log, which was read at now.
func (d *Detector) Logged(o *evidence.Observation, now time.Time) {
	if now.Sub(o.Time) > recent {
		return
	}
	callee := o.Subject
	if o.Type == api.EtcdError {
		d.etcdCheck.loggedAt, callee = now, etcdCallee
	}
	if o.Cause == api.CauseTimeout || o.Cause == api.CauseCallerGaveUp {
		d.logged.add(callee)
	}
}

// recent is how old an event can be for a probe to see it too.
const recent = time.Minute
