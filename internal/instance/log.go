package instance

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	// etcdDialTimeout is how long a starting server waits for etcd before it exits.
	etcdDialTimeout = 20 * time.Second
	// oneExit bounds the time between the lines with which one process dies.
	oneExit = 2 * time.Second
	// shortLife is longer than the kubelet's longest wait between two starts.
	shortLife = 10 * time.Minute
)

// Apply takes an event of the log.
func (i *Instance) Apply(event *evidence.Event, emit Emit) {
	switch event.Kind {
	case evidence.LoggedFlags, evidence.LoggedHost, evidence.LoggedVersion:
		i.open(event, emit)
	case evidence.ReachedMilestone:
		i.Run.reach(event.Milestone, event.Time)
	case evidence.FailedChecks:
		i.Run.WaitingFor = event.Checks
	case evidence.BeganShutdown:
		i.Run.Stopping, i.ShutdownAt = true, event.Time
	case evidence.ClosedListener:
		i.Run.Closed = true
	case evidence.FailedStart, evidence.Exited, evidence.RefusedArguments:
		i.fail(event, emit)
	case evidence.SiblingExited:
		i.Run.Stopping = true // so that its end is not taken for a silent one too
		emit(&evidence.Observation{
			Key: evidence.Key{Type: api.ServerCrashed, Cause: event.Cause}, Source: api.SourceLog, Time: event.Time, Count: 1, Evidence: event.Evidence,
		})
	}
}

// open takes one of a start's first lines. One that the run is already past begins the next run.
func (i *Instance) open(event *evidence.Event, emit Emit) {
	run := &i.Run
	inOrder := run.Opening < event.Kind || event.Kind == evidence.LoggedFlags && run.Opening == event.Kind
	if run.startSeen() && !run.failed() && len(run.Milestones) == 0 && inOrder {
		run.Opening = event.Kind
		return
	}
	if !i.Phase().Starting() {
		i.FirstAttempt = event.Time
	}
	i.judgeSilentEnd(event.Time, emit)
	i.begin(Run{Began: event.Time, Opening: event.Kind})
	i.Starts++
}

// judgeSilentEnd counts a process that the next replaced with no shutdown, where
// no pod tells how it ended. Once can be a reboot, or two logs that were joined,
// so it takes two short lives in a row.
func (i *Instance) judgeSilentEnd(next time.Time, emit Emit) {
	run := &i.Run
	silent := i.Container.Started.IsZero() && i.Phase() == evidence.PhaseRunning && run.startSeen() && next.After(run.Latest) && next.Sub(run.Began) < shortLife
	if !silent {
		i.silentEnds = 0
		return
	}
	if i.silentEnds++; i.silentEnds == 1 {
		return
	}
	count := int64(1)
	if i.silentEnds == 2 {
		count++
	}
	emit(&evidence.Observation{
		Key: evidence.Key{Type: api.ServerCrashed, Cause: api.CauseError}, Source: api.SourceLog, Time: next, Count: count,
		Evidence: func() string { return "it keeps starting again with no shutdown or error logged, as when it is killed" },
	})
}

// CancelShutdown is for a server that goes on answering as ready: the line that announced its shutdown was an imitation.
func (i *Instance) CancelShutdown(readyAt time.Time) {
	if i.Run.Stopping && readyAt.Sub(i.ShutdownAt) > clockSlack {
		i.Run.Stopping, i.Run.Closed, i.ShutdownAt = false, false, time.Time{}
	}
}

func (r *Run) reach(name api.MilestoneName, at time.Time) {
	if r.has(name) {
		return
	}
	var after time.Duration
	if r.startSeen() {
		after = max(at.Sub(r.Began), 0).Round(time.Millisecond)
	}
	r.Milestones = append(r.Milestones, api.Milestone{Name: name, After: metav1.Duration{Duration: after}})
}

func (i *Instance) fail(event *evidence.Event, emit Emit) {
	if i.Run.failed() && event.Time.Sub(i.Run.FailedAt).Abs() < oneExit {
		return // the process has only just said why it ends
	}
	// These come from a new process that failed before its first line.
	if event.Kind == evidence.RefusedArguments && !i.Phase().Starting() || event.Kind == evidence.Exited && i.started() {
		i.begin(Run{Began: event.Time})
		i.Starts++
	}
	run, cause := &i.Run, event.Cause
	switch {
	case cause == api.CauseEtcdUnreachable && run.EtcdCause == api.CauseTLS:
		cause = api.CauseEtcdTLS
	case cause != "":
	case run.has(api.MilestoneServing):
		cause = api.CauseOther
	default:
		cause = api.CauseInvalidConfiguration
	}
	run.FailedAt, i.FailingWith = event.Time, cause
	if i.State == api.StartupStateComplete {
		i.State = api.StartupStateUnknown
	}

	o := evidence.Observation{Source: api.SourceLog, Time: event.Time, Count: 1, Evidence: event.Evidence}
	if event.Cause == api.CauseEtcdUnreachable {
		etcd := o
		etcd.Key = evidence.Key{Type: api.EtcdError, Subject: cmp.Or(run.EtcdEndpoint, evidence.EtcdSubject), Cause: cmp.Or(run.EtcdCause, api.CauseUnreachable)}
		etcd.Lasted = etcdDialTimeout
		emit(&etcd)
	}
	if cause == api.CauseDatastoreDisk || cause == api.CauseDatastoreFailed {
		datastore := o
		datastore.Key = evidence.Key{Type: api.EtcdError, Subject: evidence.EtcdSubject, Cause: cause}
		emit(&datastore)
	}
	o.Key = evidence.Key{Type: api.StartupFailed, Cause: cause}
	emit(&o)
}

// Observe takes a problem that the log shows, and reports whether an ordinary
// start or shutdown causes it. etcd and a KMS plugin start and stop beside the
// API server in no order, and APIServices, issuers and Service ranges are resolved late.
func (i *Instance) Observe(key evidence.Key) (expected bool) {
	switch {
	case key.Type == api.EtcdError:
		phase := i.Phase()
		// A TLS error explains the dropped connections and the timeouts that follow it.
		if phase == evidence.PhaseInitializing && (i.Run.EtcdCause != api.CauseTLS || key.Cause == api.CauseTLS) {
			i.Run.EtcdEndpoint, i.Run.EtcdCause = key.Subject, key.Cause
		}
		return key.Cause != api.CauseQuotaExceeded && (phase == evidence.PhaseInitializing || phase == evidence.PhaseStopping)
	case key.Type == api.EncryptionFailed && key.Cause == api.CauseKMSUnreachable:
		return i.Phase().Starting() || i.Run.Stopping
	case key.Type == api.AuditEventsLost && key.Subject == "webhook":
		return i.Phase().Starting() || i.Run.Stopping
	case key.Type == api.APIServiceUnavailable, key.Type == api.IssuerUnavailable, key.Type == api.ServiceAddressInvalid:
		return i.Phase().Starting()
	}
	return false
}
