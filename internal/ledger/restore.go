package ledger

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// Detail is what a status leaves out of a finding.
type Detail struct {
	// Seconds are the recent ones that count toward its threshold.
	Seconds []int64
	// Unchecked are those that nothing could confirm or refute.
	Unchecked    []int64
	Scope        string
	Untargeted   bool
	CountedUntil time.Time
}

// Detail returns what Restore needs to continue a finding whose window ends at end.
func (l *Ledger) Detail(key evidence.Key, end time.Time) Detail {
	e := l.entries[key]
	first := end.Add(-max(l.policy.Window(), probeWindow)).Unix()
	return Detail{Seconds: e.seconds.since(first), Unchecked: e.unchecked.since(first), Scope: e.scope, Untargeted: e.untargeted, CountedUntil: e.countedUntil}
}

// Restore continues stored findings. detail returns nil if the logs are to be
// read again, and then what a finding already holds is not counted twice.
func (l *Ledger) Restore(findings []api.Finding, detail func(*api.Finding) *Detail) {
	for i := range findings {
		finding := findings[i].DeepCopy()
		if catalog.Rank(finding.Type) < 0 || l.entries[evidence.KeyOf(finding)] != nil {
			continue
		}
		finding.Evidence = redact.Evidence(finding) // an earlier release may have stored a secret
		e := l.insert(finding)
		e.episodes, e.ongoing = episodesOf(finding), e.Active && (e.kind.IsState() || e.Source == api.SourceObjects)
		d := detail(finding)
		if d == nil {
			d = l.assumeDetail(e)
		}
		e.scope, e.untargeted, e.countedUntil = d.Scope, d.Untargeted, d.CountedUntil
		for _, second := range d.Seconds {
			e.seconds.add(second, maxThreshold)
		}
		for _, second := range d.Unchecked {
			e.unchecked.add(second, maxThreshold)
		}
	}
	l.relink()
}

// assumeDetail errs toward keeping an active finding so, since the lines that
// made it active may have rotated away.
func (l *Ledger) assumeDetail(e *entry) *Detail {
	last := e.LastSeen.Unix()
	d := &Detail{Scope: l.policy.Scope(), CountedUntil: time.Unix(last+1, 0)}
	if e.Active && e.tally != nil {
		for ago := range int64(e.tally.threshold) {
			d.Seconds = append(d.Seconds, last-ago)
		}
	}
	return d
}
