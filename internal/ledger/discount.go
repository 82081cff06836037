package ledger

import "loghealth.dev/loghealth/internal/evidence"

// Discount keeps a finding listed, but no longer counts its events so far toward its threshold.
func (l *Ledger) Discount(key evidence.Key) {
	if e := l.entries[key]; e != nil && len(e.seconds) > 0 {
		e.seconds, e.Active = nil, false
		l.relink()
	}
}
