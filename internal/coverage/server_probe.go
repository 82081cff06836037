package coverage

import (
	"fmt"
	"slices"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

const turnTracesOn = "Add --vmodule=trace=2 to kube-apiserver's flags"

// Readiness says whether the server answers /readyz. Its Problem does not name the server.
func (s *Server) Readiness() Assessment {
	unavailable := func(problem string) Assessment {
		return Assessment{Unavailable, api.ReasonLatencyNotLogged, problem, ""}
	}
	switch p := s.Probe; {
	case p == nil:
		return unavailable("it is not probed")
	case p.Readiness.Untrusted:
		return Assessment{Unavailable, api.ReasonProbeUntrusted, "it cannot be asked: it is not this cluster's own API server", ""}
	case s.Pod != nil && s.Pod.Address == "" && s.Pod.Ready:
		return unavailable("its pod shows no address to probe")
	case p.Readiness.Err != nil:
		return s.unlessStopping(unavailable(probeFails(p.Readiness.Err)))
	case !p.answered(s.Now):
		return s.waiting(p.Opened, "it has not been probed yet")
	}
	return available
}

// Metrics says whether the server's histograms are being compared. Its Problem does not name the server.
func (s *Server) Metrics() Assessment {
	readiness, p := s.Readiness(), s.Probe
	switch {
	case readiness.Level != Available:
		return readiness
	case p.scrapeErr != nil:
		return s.unlessStopping(Assessment{Unavailable, api.ReasonLatencyNotLogged, probeFails(p.scrapeErr), ""})
	case p.InTransition:
		return s.unlessStopping(Assessment{Unavailable, api.ReasonLatencyNotLogged, "it is not scraped while it is not ready", ""})
	case p.baselineSince.IsZero() && s.Now.Sub(p.measuredAt) < maxSilence:
		return available
	}
	since := p.baselineSince
	if since.IsZero() {
		since = p.Opened
	}
	if a := s.waiting(since, "its probe needs two scrapes, 30 seconds apart"); a.Level == Pending {
		return a
	}
	return Assessment{Unavailable, api.ReasonLatencyNotLogged, "its probe cannot get two scrapes of one process", ""}
}

func probeFails(err error) string {
	return "its probe fails: " + redact.Printable(err.Error(), api.MaxNameLength)
}

// unlessStopping excuses a server that is shutting down, until the next takes its place.
func (s *Server) unlessStopping(a Assessment) Assessment {
	if s.stopping() {
		a.Level = Pending
	}
	return a
}

// latency says whether a slow etcd or webhook would be seen.
func (s *Server) latency() Assessment {
	switch {
	case s.TracesOn:
		return available
	case s.Saved && !s.KnownVersion:
		return Assessment{Unavailable, api.ReasonLatencyNotLogged, s.Name + " does not show that traces are on, so it may not log a slow etcd", turnTracesOn}
	case s.Probe == nil:
		return Assessment{Unavailable, api.ReasonLatencyNotLogged, s.Name + " would not log a slow etcd", turnTracesOn}
	}
	switch a := s.Metrics(); {
	case a.Level == Available:
		return a
	case a.Reason == api.ReasonConnecting:
		return s.named(a)
	default:
		return Assessment{a.Level, a.Reason, fmt.Sprintf("%s would not log a slow etcd, and %s", s.Name, a.Problem), turnTracesOn}
	}
}

func (s *Server) named(a Assessment) Assessment {
	a.Problem = s.Name + ": " + a.Problem
	return a
}

// etcd says whether the absence of an etcd finding clears etcd.
func (s *Server) etcd() Assessment {
	if s.Probe != nil && s.Probe.EtcdFailing() {
		return Assessment{Unavailable, api.ReasonEtcdCheckFailing, fmt.Sprintf("the etcd check of %s has just failed", s.Name), "Check etcd's members"}
	}
	switch latency, readiness := s.latency(), s.Readiness(); {
	case latency.Level == Unavailable || readiness.Level == Available:
		return latency
	case s.keepsFailing() && s.Probe.Readiness.Err != nil:
		return Assessment{
			Unavailable, api.ReasonProbeFailing,
			fmt.Sprintf("%s has stopped answering its probe: %s", s.Name, redact.Printable(s.Probe.Readiness.Err.Error(), api.MaxNameLength)), "Check its load, and etcd",
		}
	case !s.TimingOut:
		return latency
	case readiness.Reason == api.ReasonConnecting:
		return s.named(readiness)
	}
	return Assessment{Unavailable, api.ReasonRequestsTimingOut, "requests are timing out, and nothing shows that etcd answers", "Check etcd's members"}
}

// keepsFailing reports whether /readyz has failed twice in a row, and not for a shutdown.
func (s *Server) keepsFailing() bool {
	return s.Probe != nil && s.Probe.badAnswers >= 2 && !s.stopping() &&
		(!s.Probe.Readiness.Stopping() || s.Now.Sub(s.Probe.ReadyAt) >= max(restartGrace, s.StartupDeadline))
}

// checks withholds an all-clear from a server that keeps failing a selected readiness check.
func (s *Server) checks(selects func(check string) bool) Assessment {
	if !s.keepsFailing() || !slices.ContainsFunc(s.Probe.Readiness.Failing, selects) {
		return available
	}
	failing := slices.DeleteFunc(slices.Clone(s.Probe.Readiness.Failing), func(check string) bool { return !selects(check) })
	return Assessment{
		Unavailable, api.ReasonNotReady, fmt.Sprintf("%s is not ready: it fails the checks %s", s.Name, strings.Join(failing, ", ")),
		"Ask it for /readyz/<check> to learn why",
	}
}
