package engine

import (
	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/coverage"
	"loghealth.dev/loghealth/internal/evidence"
)

// backends joins webhooks and APIServices to what backs them.
type backends struct{ engine *Engine }

func (*backends) scraped(*server, *evidence.Latencies)      {}
func (*backends) states(coverage.Timing) []evidence.Key     { return nil }
func (*backends) explain([]api.Finding, coverage.Timing)    {}
func (*backends) signals(coverage.Timing) []coverage.Signal { return nil }
