package engine

import (
	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/coverage"
	"loghealth.dev/loghealth/internal/evidence"
)

// components follows etcd, the controller manager and the scheduler.
type components struct{ engine *Engine }

func (*components) scraped(*server, *evidence.Latencies)      {}
func (*components) states(coverage.Timing) []evidence.Key     { return nil }
func (*components) explain([]api.Finding, coverage.Timing)    {}
func (*components) signals(coverage.Timing) []coverage.Signal { return nil }

// etcdPods returns the pods of etcd's members.
func (*components) etcdPods() []evidence.Pod { return nil }
