package ledger

import api "loghealth.dev/loghealth/api/v1alpha1"

// Drop forgets the findings that match.
func (l *Ledger) Drop(matches func(*api.Finding) bool) {
	for _, e := range l.entries {
		if matches(&e.Finding) {
			l.remove(e)
		}
	}
}
