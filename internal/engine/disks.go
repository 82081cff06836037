package engine

import (
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/coverage"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/explain"
)

// locate ties an observation of etcd's log to its writer.
func locate(o *evidence.Observation, writer api.ObjectReference) *evidence.Observation {
	if writer.Kind == api.KindPod {
		o.Object = writer
	}
	if o.Cause == api.CauseSlowDisk {
		o.CausedBy = []api.Link{{ObjectReference: writer, Reason: api.LinkSlowDisk}}
	}
	return o
}

// explain links a slow disk to what went wrong while it was slow.
func (c *components) explain(findings []api.Finding, _ coverage.Timing) {
	disks := explain.SlowDisks(findings)
	if len(disks) == 0 {
		return
	}
	for i := range findings {
		if f := &findings[i]; explain.CanFollowFromSlowDisk(f) {
			if chain := disks.Behind(f); chain != nil {
				c.engine.ledger.Explain(evidence.KeyOf(f), chain)
			} else if slices.ContainsFunc(f.CausedBy, func(l api.Link) bool { return l.Reason == api.LinkSlowDisk }) {
				c.engine.ledger.Explain(evidence.KeyOf(f), nil) // it has outlasted the slow disk
			}
		}
	}
	for _, name := range evidence.Controllers {
		for _, r := range c.of(name).present {
			r.listLostLease(disks.At)
		}
	}
}

// listLostLease lists a Lease that was lost to a slow disk. Any other loss
// is an ordinary hand-over, unless the controller then stays down.
func (r *replica) listLostLease(slowDiskAt func(time.Time) []api.Link) {
	exit := r.controller.Exit
	if exit.Cause != api.CauseLeaseLost || exit.NoServer || !exit.At.After(r.listedExit) {
		return
	}
	if chain := slowDiskAt(r.local(exit.At)); chain != nil {
		r.listedExit = exit.At
		r.engine.ledger.List(&evidence.Observation{
			Key: evidence.Key{Type: api.ControllerDown, Subject: r.pod.Container, Cause: exit.Cause}, Source: api.SourceLog,
			Time: r.local(exit.At), Count: 1, Object: r.reference(), CausedBy: chain, Evidence: func() string { return exit.Text },
		}, r.engine.origin())
	}
}
