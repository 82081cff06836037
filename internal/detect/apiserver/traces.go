package apiserver

import (
	"fmt"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
	"loghealth.dev/loghealth/internal/trace"
)

func (d *Detector) slowRequest(string) bool {
	// A trace with no total time is in the layout of a release before 1.19.
	if d.trace = trace.Parse(d.record.Message, d.trace); len(d.trace) == 0 || d.trace[0].Duration == 0 {
		return false
	}
	d.State.Process.TracesOn = d.State.Process.TracesOn || d.doubt() == evidence.NoDoubt
	d.reportRequest()
	for wait := range d.trace.Webhooks {
		d.webhookWait(wait)
	}
	if wait := d.trace.Etcd(d.Config.SlowThreshold); d.isSlow(wait) {
		return d.etcdWait(wait, evidence.NoDoubt)
	}
	if wait := d.trace.Read(evidence.StalledAfter); d.isSlow(wait) {
		return d.etcdWait(wait, evidence.Indirect)
	}
	return true
}

// RequestSink is a Sink that also takes the requests that traces show.
type RequestSink interface {
	Traced(request evidence.ServedRequest, at time.Time)
}

// reportRequest passes over the many traces of under a second, which explain no timeout.
func (d *Detector) reportRequest() {
	sink, wanted := d.sink.(RequestSink)
	if !wanted || d.trace[0].Duration < evidence.FairTime || d.doubt() != evidence.NoDoubt {
		return
	}
	if r, ok := d.trace.Request(); ok {
		sink.Traced(evidence.ServedRequest{
			Address: r.Address, Verb: r.Verb, Resource: r.Resource, Subresource: r.Subresource, Took: d.trace[0].Duration,
		}, d.record.Time)
	}
}

// MayBeImitated reports whether a record that is for another detector could be part of a client's text.
func (d *Detector) MayBeImitated(record *logline.Record) bool {
	d.record = record
	return d.doubt() != evidence.NoDoubt
}

func (d *Detector) etcdWait(wait trace.Wait, doubt evidence.Doubt) bool {
	key := evidence.Key{Type: api.EtcdSlow, Subject: evidence.EtcdSubject}
	if redact.IsName(wait.Resource) {
		key.Subject = wait.Resource
	}
	if wait.Duration >= evidence.StalledAfter {
		key.Cause = api.CauseStalled
	}
	total := d.trace[0].Duration
	return d.observe(evidence.Observation{Key: key, Latency: wait.Duration, Calls: wait.SlowCalls, Doubt: doubt, Evidence: func() string {
		if doubt == evidence.Indirect {
			return fmt.Sprintf("Trace: %s of a %s request spent reading one object from storage", wait.Duration, total)
		}
		return fmt.Sprintf("Trace: %s of a %s request spent in etcd, most in %q", wait.Duration, total, wait.Step)
	}})
}

func (d *Detector) webhookWait(wait trace.Wait) {
	if d.isSlow(wait) && redact.IsName(wait.Webhook) {
		d.observe(evidence.Observation{
			Key:      evidence.Key{Type: api.WebhookSlow, Subject: wait.Webhook},
			Latency:  wait.Duration,
			Evidence: func() string { return fmt.Sprintf("Trace: %q took %s", wait.Step, wait.Duration) },
		})
	}
}

// isSlow leaves out our own status writes, so that reporting an incident cannot prolong it.
func (d *Detector) isSlow(wait trace.Wait) bool {
	return wait.Duration >= d.Config.SlowThreshold && wait.Resource != api.Resource
}
