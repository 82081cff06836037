package controllers

import (
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// The flood has a cluster of its own, since every report that probes the server would see it.
func TestAFloodingServiceAccountIsNamed(t *testing.T) {
	f := ownCluster(t, testcluster.Options{})
	f.ownOperator()
	f.realPod()
	f.must(f.cluster.CreateNamespace(t.Context(), "team-a"))
	f.create("{probe: Auto}")
	f.expect(isTrue(api.RequestsHealthy))

	flood, err := testcluster.StartFlood(t.Context(), f.cluster.Client, f.cluster.Config, "team-a", "exporter")
	f.must(err)
	t.Cleanup(func() { f.must(flood.Stop()) })
	began := time.Now()
	const summary = "requests are being throttled: ServiceAccount team-a/exporter lists configmaps"
	f.expect(isFalse(api.RequestsHealthy, api.RequestsThrottled),
		testcluster.Findings{Type: api.RequestsThrottled, Subject: flood.PriorityLevel, Source: api.SourceProbe}.Listed(),
		holds("the summary "+summary, func(status *api.LogHealthReportStatus) bool { return status.Summary == summary }))
	t.Logf("the client was named after %s", time.Since(began).Round(time.Second))
}
