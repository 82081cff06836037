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
	{"Usage:", (*Detector).usage},
}

var startupErrors = []knownError{
	{"address already in use", api.CausePortInUse},
	{"no such file or directory", api.CauseMissingFile},
	{"etcd grpc connection not ready", api.CauseEtcdUnreachable},
	{"context deadline exceeded", api.CauseEtcdUnreachable},
}

// apply reports an event of the current record, and returns true for a matcher to pass on.
func (d *Detector) apply(event evidence.Event) bool {
	d.settleSibling(event.Kind)
	d.event = event
	d.event.Time, d.event.Doubt, d.listingFlags = d.record.Time, d.doubt(), event.Kind == evidence.LoggedFlags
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
	if process := &d.State.Process; d.listingFlags && name == "etcd-servers" {
		process.OneEtcdEndpoint = strings.Count(value, "://") == 1
	} else if d.listingFlags && evidence.FlagLogsTraces(name, strings.Trim(firstLine(value), `"`)) {
		process.TracesOn = true
	}
	return true
}

func (d *Detector) version(rest string) bool {
	if d.record.File() != "server.go" {
		return false
	}
	if d.apply(evidence.Event{Kind: evidence.LoggedVersion}); d.doubt() != evidence.NoDoubt && d.sink.Phase() != evidence.PhaseInitializing {
		return true
	}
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
	// Every component ends with this line, and an API server has named itself before it.
	return rest == "" && d.isIdentified() && !isOtherExit(err) && d.sink.Phase() != evidence.PhaseStopping && d.fatal(evidence.Exited, exitCause(err), err)
}

// usageError handles an error that is printed before logging is set up.
func (d *Detector) usageError(rest string) bool {
	err := firstLine(rest)
	if d.record.Format == logline.Headerless && d.k3sExited(err) {
		return true
	}
	if d.record.Format != logline.Headerless || isOtherExit(err) {
		return false
	}
	// A wrapper, a shell and any other program can say "Error: " too.
	_, known := classify(err, startupErrors)
	phase := d.sink.Phase()
	justBegun := phase.Starting() || phase == evidence.PhaseFailed || phase == evidence.PhaseSilent || known && phase == evidence.PhaseUnknown
	if likely := justBegun && d.isIdentified() || containsAny(err, "flag", "argument", "--", "feature gate"); !likely {
		return false
	}
	return d.fatal(evidence.RefusedArguments, exitCause(err), err)
}

// usage handles the help that a program prints before it refuses its arguments.
func (d *Detector) usage(rest string) bool {
	program, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	d.State.HasOtherComponent = d.State.HasOtherComponent || program != "" && !strings.Contains(program, "apiserver")
	return d.record.Format == logline.Headerless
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
	if found, known := classify(err, datastoreErrors); known && strings.Contains(err, "rpc error: ") {
		cause = found.cause // whichever step of the start met it
	}
	return d.State.IsForeign() ||
		d.apply(evidence.Event{Kind: kind, Cause: cause, Evidence: func() string { return redact.Line(err, api.MaxTextLength) }})
}
