package engine

import (
	"fmt"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/detect/controller"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	// settledAfter is how long a controller must run to be out of a crash loop. One may fail only once it has the Lease.
	settledAfter = 45 * time.Second
	// loopLength is how many early exits in a row make a crash loop.
	loopLength = 3
	// exitOnSignal is the exit code of a process that SIGTERM ended.
	exitOnSignal = 128 + 15
)

// crashes is a run of containers that failed soon after they started, by their ordinals. It is zero if there is none.
type crashes struct {
	first, last int32
	// listed is set once the run has been counted as a finding of its own.
	listed bool
}

func (c crashes) areLooping() bool { return c.last-c.first+1 >= loopLength }

// countCrashes leaves out the containers that started while the API or etcd was down.
func (r *replica) countCrashes(outageAt, now time.Time) {
	switch exit := &r.pod.LastExit; {
	case !r.endedEarly() || !r.isFailing(now) || r.local(exit.Started).Before(outageAt):
		r.crashes = crashes{}
	case r.crashes.first == 0 || exit.Ordinal < r.crashes.last:
		r.crashes = crashes{first: exit.Ordinal, last: exit.Ordinal}
	default:
		r.crashes.last = exit.Ordinal
	}
}

func (r *replica) isRunning() bool { return !r.pod.Stopped && !r.pod.Started.IsZero() }

func (r *replica) hasCrashed() bool {
	exit := &r.pod.LastExit
	return exit.OOMKilled || exit.Code != 0 && exit.Code != exitOnSignal
}

func (r *replica) endedEarly() bool {
	exit := &r.pod.LastExit
	return r.hasCrashed() && exit.Finished.Sub(exit.Started) < settledAfter
}

// isFailing reports whether the last container crashed, and no other has run for long since.
func (r *replica) isFailing(now time.Time) bool {
	return r.hasCrashed() && (r.pod.Stopped || now.Sub(r.local(r.pod.Started)) < settledAfter)
}

// exit says why the last container crashed, in the words of its log if they have been read.
func (r *replica) exit() controller.Error {
	switch last := &r.pod.LastExit; {
	case last.OOMKilled:
		return controller.Error{Cause: api.CauseOOMKilled, Text: "the container was killed for using too much memory"}
	case !r.controller.Exit.At.IsZero() && !r.controller.Exit.At.Before(last.Started):
		return r.controller.Exit
	default:
		return controller.Error{Cause: api.CauseFatalError, Text: fmt.Sprint("status ", last.Code)}
	}
}

// crashOf describes the last crash as the reason why subject is down.
func (r *replica) crashOf(subject string, now time.Time) evidence.Observation {
	exit := r.exit()
	o := evidence.Observation{
		Key: evidence.Key{Type: api.ControllerDown, Subject: subject, Cause: exit.Cause}, Source: api.SourcePod, Time: now,
		Object: r.reference(), Evidence: func() string { return exit.Text },
	}
	blameExit(&o, exit, o.Object)
	return o
}

// listCrashLoop lists a pod that crash-loops while another leads, which is no outage.
func (r *replica) listCrashLoop(now time.Time) {
	if !r.crashes.areLooping() {
		return
	}
	o := r.crashOf(r.pod.Name, now)
	if !r.crashes.listed {
		r.crashes.listed, o.Count = true, 1
	}
	r.engine.ledger.List(&o, r.engine.origin())
}

// blameExit makes a fatal error the root of a finding, which puts it in the summary.
func blameExit(o *evidence.Observation, exit controller.Error, writer api.ObjectReference) {
	if exit.Cause == api.CauseFatalError {
		o.CausedBy = []api.Link{{ObjectReference: writer, Reason: api.LinkExits, Message: exit.Text}}
	}
}
