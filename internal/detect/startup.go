package detect

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

const (
	// etcdDialTimeout is how long a starting server waits for etcd before it exits.
	etcdDialTimeout = 20 * time.Second
	// oneExit bounds the time between the lines with which one process dies.
	oneExit         = 2 * time.Second
	maxVersionBytes = 64
)

var startupMatchers = []matcher{
	{"FLAG: --", (*Detector).flag},
	{"external host was not specified", (*Detector).externalHost},
	{"Version: v", (*Detector).version},
	{"Using reconciler: ", milestone(v1alpha1.MilestoneConfigured)},
	{"Serving securely on ", milestone(v1alpha1.MilestoneServing)},
	{"Caches are synced for autoregister controller", milestone(v1alpha1.MilestoneCachesSynced)},
	{"all system priority classes are created", milestone(v1alpha1.MilestoneBootstrapped)},
	{"Shutting down kubernetes service endpoint reconciler", (*Detector).shutdown},
	{"Stopped listening on ", (*Detector).stoppedListening},

	{"Error creating leases", (*Detector).noEtcdAtStart},
	{"Error creating storage factory", (*Detector).noEtcdAtStart},
	{"Unable to perform initial ", (*Detector).repairFailed},
	{`PostStartHook "`, (*Detector).hookFailed},
	{"command failed", (*Detector).commandFailed},
	{"Error: ", (*Detector).usageError},
}

var startupSigns = []sign{
	{"address already in use", v1alpha1.CausePortInUse},
	{"no such file or directory", v1alpha1.CauseMissingFile},
	{"etcd grpc connection not ready", v1alpha1.CauseEtcdUnreachable},
	{"context deadline exceeded", v1alpha1.CauseEtcdUnreachable},
}

// open notes one of a start's first lines. One that the run is already past begins the next run.
func (d *Detector) open(line Opening) {
	run := &d.State.Run
	if run.StartSeen() && !run.Failed() && len(run.Milestones) == 0 && (run.Opening < line || line == openingFlags && run.Opening == line) {
		run.Opening = line
		return
	}
	if !run.starting() || run.Failed() || run.Stopping {
		d.State.TryingSince = d.record.Time
	}
	*run = Run{Began: d.record.Time, Opening: line}
	d.State.Starts++
}

func (d *Detector) flag(rest string) bool {
	name, value, _ := strings.Cut(rest, "=")
	// Every component lists its flags, in order, and k3s runs them all in one process.
	if !strings.HasPrefix(name, "admission-control") && d.State.Run.Opening != openingFlags {
		return true
	}
	d.open(openingFlags)
	if FlagLogsTraces(name, strings.Trim(firstLine(value), `"`)) {
		d.State.Run.TracesOn = true
	}
	return true
}

func (d *Detector) externalHost(string) bool {
	d.open(openingHost)
	return true
}

func (d *Detector) version(rest string) bool {
	if d.record.File() != "server.go" {
		return false
	}
	d.open(openingVersion)
	run := &d.State.Run
	number, _, _ := strings.Cut(firstLine(rest), " ")
	run.Version = redact.Printable("v"+number, maxVersionBytes)
	run.TracesOn = run.TracesOn || VersionLogsTraces(run.Version)
	return true
}

func milestone(name v1alpha1.MilestoneName) func(*Detector, string) bool {
	return func(d *Detector, _ string) bool {
		run := &d.State.Run
		if run.Has(name) || !d.State.IsAPIServer {
			return true
		}
		var after time.Duration
		if run.StartSeen() {
			after = max(d.record.Time.Sub(run.Began), 0).Round(time.Millisecond)
		}
		run.Milestones = append(run.Milestones, v1alpha1.Milestone{Name: name, After: metav1.Duration{Duration: after}})
		return true
	}
}

func (d *Detector) shutdown(string) bool {
	d.State.Run.Stopping, d.State.ShutdownAt = true, d.record.Time
	return true
}

func (d *Detector) stoppedListening(string) bool {
	d.State.Run.Closed = true
	return true
}

func (d *Detector) noEtcdAtStart(rest string) bool {
	d.State.IsAPIServer = true
	found, _ := firstSign(rest, startupSigns)
	if found.cause == v1alpha1.CauseOther && containsAny(rest, "connection refused", "rpc error") {
		found.cause = v1alpha1.CauseEtcdUnreachable
	}
	return d.startFailed(found.cause, d.record.Message)
}

func (d *Detector) hookFailed(rest string) bool {
	return strings.Contains(rest, `" failed`) && d.startFailed(v1alpha1.CausePostStartHookFailed, d.record.Message)
}

// repairFailed handles a hook that, in older releases, ends the process itself.
func (d *Detector) repairFailed(rest string) bool {
	return strings.Contains(rest, " allocation check") && d.startFailed(v1alpha1.CausePostStartHookFailed, d.record.Message)
}

// died handles a fatal record that no matcher knows.
func (d *Detector) died(message string) bool {
	switch run := &d.State.Run; {
	case d.record.Severity != logline.Fatal || d.record.Format != logline.Klog || run.Stopping:
		return false
	case run.starting():
		return d.startFailed(v1alpha1.CauseOther, message)
	}
	return d.State.IsAPIServer && d.observe(Observation{
		Key:      Key{Type: v1alpha1.Panic, Subject: d.record.Location},
		Evidence: constant(redact.Line("fatal: "+constantPart(message, false), v1alpha1.MaxTextLength)),
	})
}

func (d *Detector) commandFailed(rest string) bool {
	err := d.record.Field("err")
	return rest == "" && !isKubeletExit(err) && d.exited(err)
}

// usageError handles an error printed before logging is set up, so it is a whole run by itself.
func (d *Detector) usageError(err string) bool {
	if d.record.Format != logline.Headerless || isKubeletExit(firstLine(err)) {
		return false
	}
	if d.isRepeatedExit() {
		return true
	}
	if run := &d.State.Run; !run.starting() || run.Failed() {
		_, known := firstSign(firstLine(err), startupSigns)
		likely := known && !run.completed() || containsAny(firstLine(err), "flag", "argument", "--", "feature gate")
		if !run.Latest.IsZero() && !run.Failed() && !likely {
			return false // a running server's wrapper, or the shell, said this
		}
		*run = Run{Began: d.record.Time}
		d.State.Starts++
	}
	return d.exited(firstLine(err))
}

// exited handles the error with which the process ends.
func (d *Detector) exited(err string) bool {
	if run := &d.State.Run; run.Stopping {
		return false
	} else if run.completed() {
		*run = Run{Began: d.record.Time} // the next start failed before its first line
		d.State.Starts++
	}
	found, known := firstSign(err, startupSigns)
	switch {
	case found.cause == v1alpha1.CauseEtcdUnreachable && err != found.phrase && !containsAny(err, "etcd", "storage"):
		found.cause = v1alpha1.CauseOther
	case !known && !d.State.Run.Has(v1alpha1.MilestoneServing):
		found.cause = v1alpha1.CauseInvalidConfiguration
	}
	return d.startFailed(found.cause, err)
}

func (d *Detector) startFailed(cause v1alpha1.Cause, err string) bool {
	if d.isRepeatedExit() {
		return true
	}
	run := &d.State.Run
	run.FailedAt, d.State.FailingWith = d.record.Time, cause
	evidence := func() string { return redact.Line(err, v1alpha1.MaxTextLength) }
	if cause == v1alpha1.CauseEtcdUnreachable {
		d.observe(Observation{
			Key:    Key{v1alpha1.EtcdError, cmp.Or(run.EtcdEndpoint, EtcdSubject), cmp.Or(run.EtcdCause, v1alpha1.CauseUnreachable)},
			Lasted: etcdDialTimeout, Evidence: evidence,
		})
	}
	return d.observe(Observation{Key: Key{v1alpha1.StartupFailed, d.instance, cause}, Evidence: evidence})
}

// isRepeatedExit reports whether the process has only just said why it ends.
func (d *Detector) isRepeatedExit() bool {
	return d.State.Run.Failed() && d.record.Time.Sub(d.State.Run.FailedAt).Abs() < oneExit
}
