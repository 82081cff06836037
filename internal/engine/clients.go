package engine

import (
	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/coverage"
	"loghealth.dev/loghealth/internal/evidence"
)

// clients follows throttling, and who takes the servers' time.
type clients struct{ engine *Engine }

func (*clients) scraped(*server, *evidence.Latencies)      {}
func (*clients) states(coverage.Timing) []evidence.Key     { return nil }
func (*clients) explain([]api.Finding, coverage.Timing)    {}
func (*clients) signals(coverage.Timing) []coverage.Signal { return nil }
