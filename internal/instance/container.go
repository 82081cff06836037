package instance

import (
	"fmt"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// exitTerminated is the exit code of a process that SIGTERM ended.
const exitTerminated = 128 + 15

// SetPod notes the start of the pod's latest container.
func (i *Instance) SetPod(pod *evidence.Pod) {
	started := pod.Started
	if pod.Stopped && started.IsZero() { // a new pod whose container may never come to start
		started = pod.Created
	}
	if c := &i.Container; started.After(c.Started) {
		c.HasPredecessor, c.Started = pod.Restarts > 0 || !c.Started.IsZero(), started
	}
}

// CatchUp begins a new run if the pod shows a container that is younger than the
// log's run: the lines with which it began may have rotated away. It reports whether it did.
func (i *Instance) CatchUp() bool {
	if !i.Container.HasPredecessor {
		return false
	}
	run, started := &i.Run, i.Container.Started
	earliest := started.Add(-clockSlack)
	if !run.Began.IsZero() && run.Began.Before(earliest) || !run.Latest.IsZero() && run.Latest.Before(earliest) {
		i.begin(Run{Began: started})
		return true
	}
	if run.Began.IsZero() {
		run.Began = started
	}
	return false
}

// LoggingContainer returns the start of the pod's latest container if the lines read last are its own, and otherwise zero.
func (i *Instance) LoggingContainer() time.Time {
	if run := &i.Run; !run.Latest.IsZero() && (run.Began.IsZero() || !run.Began.Before(i.Container.Started.Add(-clockSlack))) {
		return i.Container.Started
	}
	return time.Time{}
}

// Ending reports whether the process that wrote the last line had said that it ends.
func (i *Instance) Ending() bool {
	// The pod may have begun the next run already, and then the state tells how the last one ended.
	isNext := i.Run.Latest.IsZero() && (i.State == api.StartupStateStarting || i.State == api.StartupStateFailed)
	return i.Run.Stopping || i.Run.failed() || isNext
}

// JudgeExit counts the container's latest exit, once, if it was a crash.
// logPending says that the lines before the exit are about to be read.
func (i *Instance) JudgeExit(pod *evidence.Pod, logPending bool, emit Emit) {
	exit, judged := pod.LastExit, i.JudgedExit
	if exit.Finished.Before(judged.Finished) || exit.Finished.Equal(judged.Finished) && exit.ContainerID == judged.ContainerID {
		return
	}
	graceful := exit.Code == 0 || exit.Code == exitTerminated || pod.Deleting
	if !exit.OOMKilled && !graceful {
		// Open watches often keep a stopping server until it is killed, or its node reboots. Only the log can tell.
		if logPending {
			if judged.Finished.IsZero() { // so that it still counts if the next exit comes first
				i.JudgedExit = evidence.Exit{Finished: exit.Finished.Add(-time.Second), Ordinal: exit.Ordinal - 1}
			}
			return
		}
		graceful = i.ShutdownAt.After(exit.Started) && i.ShutdownAt.Before(exit.Finished.Add(clockSlack))
	}

	i.JudgedExit = exit
	if graceful && !exit.OOMKilled {
		return
	}
	count := int32(1)
	if !judged.Finished.IsZero() {
		count = max(exit.Ordinal-judged.Ordinal, 1) // a pod shows only the last of several
	}
	cause := api.CauseError
	if exit.OOMKilled {
		cause = api.CauseOOMKilled
	}
	emit(&evidence.Observation{
		Key: evidence.Key{Type: api.ServerCrashed, Cause: cause}, Source: api.SourcePod, Time: exit.Finished, Count: int64(count),
		Evidence: func() string { return fmt.Sprintf("the container ended with exit code %d (%s)", exit.Code, cause) },
	})
}
