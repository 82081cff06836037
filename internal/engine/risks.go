package engine

import (
	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/coverage"
	"loghealth.dev/loghealth/internal/evidence"
)

// risks warns of what is about to fail.
type risks struct{ engine *Engine }

func (*risks) scraped(*server, *evidence.Latencies)      {}
func (*risks) states(coverage.Timing) []evidence.Key     { return nil }
func (*risks) explain([]api.Finding, coverage.Timing)    {}
func (*risks) signals(coverage.Timing) []coverage.Signal { return nil }
