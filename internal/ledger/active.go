package ledger

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// LastActive returns the time of the latest event of any active finding of a type, or zero.
func (l *Ledger) LastActive(findingType api.FindingType) time.Time {
	var last time.Time
	for _, e := range l.entries {
		if e.Type == findingType && e.Active && e.LastSeen.After(last) {
			last = e.LastSeen.Time
		}
	}
	return last
}

// Has reports whether a finding is listed.
func (l *Ledger) Has(key evidence.Key) bool { return l.entries[key] != nil }
