// Package instance follows one API server through its starts, crashes and
// shutdowns, from what its log and its pod say. docs/architecture.md has the
// table of its states.
package instance

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// clockSlack covers a pod status's rounding to whole seconds.
const clockSlack = 2 * time.Second

// Instance is one API server, across its restarts.
type Instance struct {
	State api.StartupState
	Run   Run
	// Starts is the number of starts that the log has shown.
	Starts int32
	// FirstAttempt is the first of the latest starts that each ended without a word.
	FirstAttempt time.Time
	// FailingWith is the cause of the latest failed start, until a start completes.
	FailingWith api.Cause
	// ShutdownAt is when the latest graceful shutdown began.
	ShutdownAt time.Time

	Container Container
	// JudgedExit is the latest exit that has been counted as a crash, or cleared.
	JudgedExit evidence.Exit
	// silentEnds counts the latest processes in a row that each started, and soon ended without a word.
	silentEnds int
}

// Run is one life of the process.
type Run struct {
	// Began is zero while nothing says when the process started.
	Began time.Time
	// Latest is the time of its latest record.
	Latest time.Time
	// Opening is the last of a start's first lines that was seen, or zero.
	Opening    evidence.EventKind
	Milestones []api.Milestone
	FailedAt   time.Time
	Stopping   bool
	// Closed is set once the stopping server has closed its listener.
	Closed bool

	// EtcdEndpoint is the last that it could not reach before it listened, and EtcdCause says why.
	EtcdEndpoint string
	EtcdCause    api.Cause
	// WaitingFor lists the readiness checks that were last logged as failing.
	WaitingFor string
}

// Container is what the pod has shown of its containers.
type Container struct {
	// Started is the latest start, and HasPredecessor is set if the log may hold lines from before it.
	Started        time.Time
	HasPredecessor bool
	// LastReady is the start of the container whose readiness last completed a start.
	LastReady time.Time
}

// Emit receives the findings that an Instance makes. They have no subject, which is the server's name.
type Emit func(*evidence.Observation)

// New returns an Instance of which nothing is known.
func New() Instance { return Instance{State: api.StartupStateUnknown} }

// Phase returns where the current process is in its life.
func (i *Instance) Phase() evidence.Phase {
	switch run := &i.Run; {
	case run.failed():
		return evidence.PhaseFailed
	case run.Stopping:
		return evidence.PhaseStopping
	case i.started():
		return evidence.PhaseRunning
	case !run.startSeen() && run.Latest.IsZero():
		return evidence.PhaseSilent
	case !run.startSeen():
		return evidence.PhaseUnknown
	case run.has(api.MilestoneServing):
		return evidence.PhaseListening
	}
	return evidence.PhaseInitializing
}

// Status describes the latest start.
func (i *Instance) Status() api.Startup {
	status := api.Startup{State: i.State}
	if !i.Run.startSeen() {
		return status
	}
	status.StartTime, status.Milestones = metav1.NewTime(i.Run.Began), slices.Clone(i.Run.Milestones)
	if last := i.Run.milestone(api.MilestoneBootstrapped); last >= 0 && i.State == api.StartupStateComplete {
		status.Duration = &status.Milestones[last].After
	}
	return status
}

// begin replaces the run with that of a new process.
func (i *Instance) begin(run Run) {
	if i.started() && !i.Run.failed() {
		i.FailingWith = ""
	}
	switch {
	case i.Run.Stopping:
		i.State = api.StartupStateStarting
	case i.State == api.StartupStateComplete, i.State == api.StartupStateStalled:
		i.State = api.StartupStateUnknown
	}
	i.Run = run
}

// started reports whether the current process got through its start, by the log or by the pod.
func (i *Instance) started() bool {
	return i.State == api.StartupStateComplete || i.Run.has(api.MilestoneBootstrapped)
}

func (r *Run) startSeen() bool { return r.Opening != 0 }

func (r *Run) failed() bool { return !r.FailedAt.IsZero() }

func (r *Run) milestone(name api.MilestoneName) int {
	return slices.IndexFunc(r.Milestones, func(m api.Milestone) bool { return m.Name == name })
}

func (r *Run) has(name api.MilestoneName) bool { return r.milestone(name) >= 0 }
