package ledger

import (
	"slices"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// Explain replaces a finding's causedBy, and the hint that follows from it.
func (l *Ledger) Explain(key evidence.Key, chain []api.Link) {
	if e := l.entries[key]; e != nil && !slices.Equal(e.CausedBy, chain) {
		e.CausedBy = storable(chain)
		e.Hint = catalog.NextStep(&e.Finding).String()
	}
}

// storable returns a copy that fits the schema, with its root kept, and that holds no block of a log in memory.
func storable(chain []api.Link) []api.Link {
	chain = slices.Clone(chain[max(len(chain)-api.MaxLinks, 0):])
	for i := range chain {
		for _, text := range []*string{&chain[i].Namespace, &chain[i].Name, &chain[i].Message} {
			*text = strings.Clone(redact.Printable(*text, api.MaxNameLength))
		}
	}
	return chain
}
