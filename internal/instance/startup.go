package instance

import (
	"cmp"
	"fmt"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// Facts is what a start is judged by, beside the events of its log.
type Facts struct {
	Now      time.Time
	Deadline time.Duration
	// Pod is nil if the server has none, and then the log alone decides.
	Pod *evidence.Pod

	// LogRead is set if the log has been read up to now, and LogPending if it is about to be.
	LogRead, LogPending bool
	// LogConnecting is set until the log's reader has either caught up or failed.
	LogConnecting bool
	// GapUntil is where the latest lines that were lost end.
	GapUntil time.Time

	// ReadyAt is when the probe last found the server ready, and WaitingFor lists the checks that it finds failing.
	ReadyAt    time.Time
	WaitingFor string
}

// Advance moves the latest start to its next state, and renews the finding of a stalled one.
func (i *Instance) Advance(f *Facts, emit Emit) {
	before := i.State
	switch i.State = i.next(f); i.State {
	case api.StartupStateComplete:
		if i.FailingWith = ""; before != i.State && f.Pod != nil {
			i.Container.LastReady = f.Pod.Started
		}
	case api.StartupStateStalled:
		emit(i.stalled(f, before != i.State))
	default:
	}
}

// Problem returns the finding that lasts as long as the state does, without its subject.
func (i *Instance) Problem() (evidence.Key, bool) {
	if i.State == api.StartupStateFailed {
		return evidence.Key{Type: api.StartupFailed, Cause: i.FailingWith}, true
	}
	return evidence.Key{Type: api.StartupStalled}, i.State == api.StartupStateStalled
}

// next is the table of transitions. The first row that applies decides.
func (i *Instance) next(f *Facts) api.StartupState {
	overdue, failing := f.Now.Sub(i.began(f.Pod)) > f.Deadline, i.FailingWith != ""
	switch {
	case i.State == api.StartupStateComplete, !i.Run.failed() && i.isConfirmed(f, overdue):
		return api.StartupStateComplete
	case i.State == api.StartupStateStalled && overdue && !failing,
		// The pod can be ready before the log is read again.
		i.State == api.StartupStateStarting && !overdue && !failing && f.LogPending,
		// With no readiness probe, each attempt of a crash loop is ready at once.
		i.State == api.StartupStateFailed && !overdue && failing:
		return i.State
	case !f.LogRead && f.Pod != nil && (f.Pod.Ready || f.Pod.WasReady && !i.Run.failed()):
		return api.StartupStateUnknown // the lines that would decide it are unread
	case failing:
		return api.StartupStateFailed
	case f.LogConnecting, f.Pod == nil && !i.Run.startSeen():
		return api.StartupStateUnknown
	case overdue:
		return api.StartupStateStalled
	}
	return api.StartupStateStarting
}

// began returns when the deadline began to run. With no pod to report the kills,
// it runs on through starts that each end without a word.
func (i *Instance) began(pod *evidence.Pod) time.Time {
	switch {
	case pod == nil:
		return i.FirstAttempt
	case !i.Run.Began.IsZero():
		return i.Run.Began
	case !pod.Started.IsZero():
		return pod.Started
	}
	return pod.Created
}

// isConfirmed reports whether the run has finished starting. No log line means
// ready, and a pod with no readiness probe is ready at once, so it takes both.
func (i *Instance) isConfirmed(f *Facts, overdue bool) bool {
	run, pod := &i.Run, f.Pod
	if pod == nil {
		return run.has(api.MilestoneBootstrapped)
	}
	began := i.began(pod)
	answersReady := f.ReadyAt.After(began)
	// While the server is down its pod keeps the status of the container before.
	staleStatus := !pod.Started.IsZero() && pod.Started.Equal(i.Container.LastReady)
	if !f.LogRead || !pod.WasReady || staleStatus && !answersReady && (!overdue || !pod.Ready) {
		return false
	}
	// The first lines of a container that has just replaced another are still to come.
	young := i.Container.HasPredecessor && (f.Now.Sub(began) < evidence.FirstLineWithin || i.FailingWith != "" && !overdue && run.Latest.IsZero())
	return run.has(api.MilestoneBootstrapped) || !run.startSeen() && !young || f.GapUntil.After(run.Began) || answersReady && overdue
}

func (i *Instance) stalled(f *Facts, isNew bool) *evidence.Observation {
	o := &evidence.Observation{Key: evidence.Key{Type: api.StartupStalled}, Source: api.SourceLog, Time: f.Now}
	if isNew {
		o.Count = 1
	}
	run := &i.Run
	switch {
	case f.WaitingFor != "":
		o.Source = api.SourceProbe
	case !run.startSeen():
		o.Source = api.SourcePod
	}
	o.Evidence = func() string {
		late := fmt.Sprintf("not ready within %s", f.Deadline)
		switch waitingFor := cmp.Or(f.WaitingFor, run.WaitingFor); {
		case waitingFor != "":
			return late + "; waiting for " + waitingFor
		case f.Pod != nil && f.Pod.Waiting != "":
			return late + "; the container is waiting: " + f.Pod.Waiting
		case len(run.Milestones) > 0:
			return fmt.Sprintf("%s; the last milestone was %s", late, run.Milestones[len(run.Milestones)-1].Name)
		}
		return late
	}
	return o
}
