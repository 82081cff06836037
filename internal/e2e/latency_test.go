//go:build e2e

package e2e

import (
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// BenchmarkVerdict measures the time from sending a request that a webhook fails
// to a watcher's seeing WebhooksHealthy=False. Each round first waits for True.
func BenchmarkVerdict(b *testing.B) {
	deploy(b)
	createBriefReport(b)
	hook := startFailingWebhook(b, "broken.example.com")
	failing := testcluster.IsFalse(v1alpha1.WebhooksHealthy, v1alpha1.WebhookFailedClosed)

	var latencies []time.Duration
	for b.Loop() {
		b.StopTimer()
		waitForReport(b, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.WebhooksHealthy))
		watch, err := admin.Watch(b.Context(), &v1alpha1.LogHealthReportList{}, client.MatchingFields{"metadata.name": briefReport})
		must(b, err)
		b.StartTimer()

		start := time.Now()
		hook.fail(b, 1)
		for {
			report, ok := (<-watch.ResultChan()).Object.(*v1alpha1.LogHealthReport)
			if !ok {
				b.Fatal("the watch ended before the condition changed")
			}
			if failing(report) == nil {
				break
			}
		}
		latencies = append(latencies, time.Since(start))
		watch.Stop()
	}

	slices.Sort(latencies)
	b.ReportMetric(latencies[len(latencies)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(latencies[len(latencies)-1].Seconds()*1000, "worst-ms")
}
