package apiserver

import (
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

const maxVersionBytes = 64

var startupMatchers = []matcher{
	{"FLAG: --", (*Detector).flag},
	{"external host was not specified", logs(evidence.LoggedHost)},
	{"Version: v", (*Detector).version},
	{"Using reconciler: ", milestone(api.MilestoneConfigured)},
	{"Serving securely on ", milestone(api.MilestoneServing)},
	{"Caches are synced for autoregister controller", milestone(api.MilestoneCachesSynced)},
	{"all system priority classes are created", milestone(api.MilestoneBootstrapped)},
	{"Shutting down kubernetes service endpoint reconciler", logs(evidence.BeganShutdown)},
	{"Stopped listening on ", logs(evidence.ClosedListener)},

	{"Error creating leases", (*Detector).noEtcdAtStart},
	{"Error creating storage factory", (*Detector).noEtcdAtStart},
	{"Unable to perform initial ", (*Detector).repairFailed},
	{`PostStartHook "`, (*Detector).hookFailed},
	{"command failed", (*Detector).commandFailed},
	{"Error: ", (*Detector).usageError},
}

var startupErrors = []knownError{
	{"address already in use", api.CausePortInUse},
	{"no such file or directory", api.CauseMissingFile},
	{"etcd grpc connection not ready", api.CauseEtcdUnreachable},
	{"context deadline exceeded", api.CauseEtcdUnreachable},
}

// apply reports an event of the current record, and returns true for a matcher to pass on.
func (d *Detector) apply(event evidence.Event) bool {
	d.event = event
	d.event.Time, d.listingFlags = d.record.Time, event.Kind == evidence.LoggedFlags
	d.sink.Apply(&d.event)
	return true
}

func logs(kind evidence.EventKind) func(*Detector, string) bool {
	return func(d *Detector, _ string) bool { return d.apply(evidence.Event{Kind: kind}) }
}

func (d *Detector) flag(rest string) bool {
	name, value, _ := strings.Cut(rest, "=")
	// Every component lists its flags, in order, and k3s runs them all in one process.
	if strings.HasPrefix(name, "admission-control") {
		d.apply(evidence.Event{Kind: evidence.LoggedFlags})
	}
	if d.listingFlags && evidence.FlagLogsTraces(name, strings.Trim(firstLine(value), `"`)) {
		d.State.Process.TracesOn = true
	}
	return true
}

func (d *Detector) version(rest string) bool {
	if d.record.File() != "server.go" {
		return false
	}
	d.apply(evidence.Event{Kind: evidence.LoggedVersion})
	process := &d.State.Process
	number, _, _ := strings.Cut(firstLine(rest), " ")
	process.Version = redact.Printable("v"+number, maxVersionBytes)
	process.TracesOn = process.TracesOn || evidence.VersionLogsTraces(process.Version)
	return true
}

func milestone(name api.MilestoneName) func(*Detector, string) bool {
	return func(d *Detector, _ string) bool {
		return !d.State.IsAPIServer || d.apply(evidence.Event{Kind: evidence.ReachedMilestone, Milestone: name})
	}
}

func (d *Detector) noEtcdAtStart(rest string) bool {
	d.State.IsAPIServer = true
	found, _ := classify(rest, startupErrors)
	if found.cause == api.CauseOther && containsAny(rest, "connection refused", "rpc error") {
		found.cause = api.CauseEtcdUnreachable
	}
	return d.fatal(evidence.FailedStart, found.cause, d.record.Message)
}

func (d *Detector) hookFailed(rest string) bool {
	return strings.Contains(rest, `" failed`) && d.fatal(evidence.FailedStart, api.CausePostStartHookFailed, d.record.Message)
}

// repairFailed handles a hook that, in older releases, ends the process itself.
func (d *Detector) repairFailed(rest string) bool {
	return strings.Contains(rest, " allocation check") && d.fatal(evidence.FailedStart, api.CausePostStartHookFailed, d.record.Message)
}

// died handles a fatal record that no matcher knows.
func (d *Detector) died(message string) bool {
	if d.record.Severity != logline.Fatal || d.record.Format != logline.Klog {
		return false
	}
	switch d.sink.Phase() {
	case evidence.PhaseStopping:
		return false
	case evidence.PhaseInitializing, evidence.PhaseListening, evidence.PhaseFailed:
		return d.fatal(evidence.FailedStart, api.CauseOther, message)
	default:
		return d.State.IsAPIServer && d.observe(evidence.Observation{
			Key:      evidence.Key{Type: api.Panic, Subject: d.record.Location},
			Evidence: func() string { return redact.Line("fatal: "+constantPart(message, false), api.MaxTextLength) },
		})
	}
}

func (d *Detector) commandFailed(rest string) bool {
	err := d.record.Field("err")
	return rest == "" && !isKubeletExit(err) && d.sink.Phase() != evidence.PhaseStopping && d.fatal(evidence.Exited, exitCause(err), err)
}

// usageError handles an error that is printed before logging is set up.
func (d *Detector) usageError(rest string) bool {
	err := firstLine(rest)
	if d.record.Format != logline.Headerless || isKubeletExit(err) {
		return false
	}
	if phase := d.sink.Phase(); d.sawRecord && !phase.Starting() && phase != evidence.PhaseFailed {
		_, known := classify(err, startupErrors)
		if likely := known && phase == evidence.PhaseUnknown || containsAny(err, "flag", "argument", "--", "feature gate"); !likely {
			return false // a running server's wrapper, or the shell, said this
		}
	}
	return d.fatal(evidence.RefusedArguments, exitCause(err), err)
}

// exitCause returns nothing if the error's words do not tell.
func exitCause(err string) api.Cause {
	switch found, known := classify(err, startupErrors); {
	case !known:
		return ""
	case found.cause == api.CauseEtcdUnreachable && err != found.phrase && !containsAny(err, "etcd", "storage"):
		return api.CauseOther
	default:
		return found.cause
	}
}

// fatal reports the error with which the process ends.
func (d *Detector) fatal(kind evidence.EventKind, cause api.Cause, err string) bool {
	return d.State.IsForeign() ||
		d.apply(evidence.Event{Kind: kind, Cause: cause, Evidence: func() string { return redact.Line(err, api.MaxTextLength) }})
}
