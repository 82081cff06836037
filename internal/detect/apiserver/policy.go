package apiserver

import (
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

const (
	missingParamKind = "failed to find resource referenced by paramKind"
	// discoveryLag is how long the server may take to learn of a kind, after a start or a new CRD. It looks every 30 seconds.
	discoveryLag = 35 * time.Second
	// syncPause is far longer than the second after which a failed sync is tried again.
	syncPause = 10 * time.Second
)

var policyMatchers = []matcher{
	{"encountered error syncing policies: ", (*Detector).policySyncFailed},
	{"error syncing '", (*Detector).namedPolicySyncFailed},
}

// streak is a run of like lines.
type streak struct{ first, last time.Time }

// policySyncFailed handles the line since 1.30, which has one error for each policy and names none.
func (d *Detector) policySyncFailed(errs string) bool {
	s, now := &d.failedSyncs, d.record.Time
	if now.Sub(s.last).Abs() > syncPause {
		s.first = now
	}
	s.last = now
	doubt := evidence.NoDoubt
	if now.Sub(s.first) < discoveryLag {
		doubt = evidence.Passing
	}
	kinds := strings.Split(errs, missingParamKind)[1:]
	for _, rest := range kinds {
		subject := evidence.UnknownSubject
		if kind := paramKind(rest); kind != "" {
			subject = "paramKind=" + kind
		}
		d.paramKindMissing(subject, rest, doubt)
	}
	return len(kinds) > 0
}

// namedPolicySyncFailed handles "<policy>': <error>, requeuing".
func (d *Detector) namedPolicySyncFailed(rest string) bool {
	name, rest, found := strings.Cut(rest, "': "+missingParamKind)
	return found && redact.IsName(name) && d.paramKindMissing(name, rest, evidence.NoDoubt)
}

func (d *Detector) paramKindMissing(subject, rest string, doubt evidence.Doubt) bool {
	d.State.IsAPIServer = true
	return d.observe(evidence.Observation{
		Key: evidence.Key{Type: api.AdmissionPolicyFailing, Subject: subject, Cause: api.CauseParamKindMissing}, Doubt: doubt,
		Evidence: func() string { return joinParts(missingParamKind, paramKind(rest)) },
	})
}

// paramKind turns ": '<group>/<version>, Kind=<kind>'" into "<kind>.<group>", or nothing.
func paramKind(rest string) string {
	text, _, _ := strings.Cut(strings.TrimPrefix(rest, ": '"), "'")
	version, kind, _ := strings.Cut(text, ", Kind=")
	if group, _, _ := strings.Cut(version, "/"); group != "" {
		kind += "." + group
	}
	if !redact.IsName(kind) {
		return ""
	}
	return kind
}
