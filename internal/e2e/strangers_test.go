//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

var strangersFor = flag.Duration("strangers", 5*time.Minute, "how long anonymous and unprivileged clients try to raise an alarm")

// testStrangers has clients with next to no rights try to raise an alarm about a healthy cluster.
func testStrangers(t *testing.T) {
	server := controlPlanePod(t, "kube-apiserver")
	if restarts := server.container().RestartCount; restarts != 0 {
		t.Fatalf("the API server has restarted %d times, and this test needs an untouched cluster", restarts)
	}
	deploy(t)
	allTrue := []testcluster.Expectation{
		testcluster.IsTrue(v1alpha1.Healthy), testcluster.NoneIs(metav1.ConditionFalse), testcluster.NoneIs(metav1.ConditionUnknown),
	}
	waitForReport(t, defaultReport, waitLimit, allTrue...)
	prometheus := startQuietPrometheus(t)
	quietSince := time.Now()
	stopFollowing := followLog(t, server)

	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	must(t, err)
	strangers, err := testcluster.StartStrangers(t.Context(), admin, config, *strangersFor)
	must(t, err)
	t.Cleanup(func() { must(t, strangers.Stop()) })
	// The extra time is for a verdict that the last requests would cause.
	complaints := checkEveryVersion(t, *strangersFor+5*time.Second, append(allTrue, strangers.NotQuoted())...)
	must(t, strangers.Stop())
	_, unlisted := testcluster.CheckReport(t.Context(), admin, defaultReport, strangers.Listed())
	if err := errors.Join(strangers.CheckLog(stopFollowing()), complaints, unlisted); err != nil {
		t.Error(err)
	}
	checkStayedQuiet(t, prometheus, quietSince)

	// The operators of later tests read the log from its start, and must not find these lines there.
	filler := startFailingWebhook(t, "filler.strangers.example.com")
	rotateLog(t, func() { filler.fail(t, 1) })
}

// startQuietPrometheus returns once Prometheus scrapes the operator, evaluates the shipped rules, and has no alert.
func startQuietPrometheus(t *testing.T) *testcluster.Prometheus {
	t.Helper()
	text, err := os.ReadFile(testcluster.RepoPath("config/prometheus/alerts.yaml"))
	must(t, err)
	var rule struct{ Spec json.RawMessage }
	must(t, yaml.Unmarshal(text, &rule))
	prometheus, err := testcluster.StartPrometheus(t.Context(), t.TempDir(), "loghealth", operatorPod(t).address("metrics"), string(rule.Spec))
	must(t, err)
	t.Cleanup(func() {
		if output := prometheus.Stop(); t.Failed() {
			t.Log(output)
		}
	})

	eventually(t, waitLimit, prometheus.CheckRules)
	// LogHealthOperatorDown is pending until the first scrape.
	_, err = prometheus.WaitFor(t.Context(), waitLimit, `loghealth_condition{type="Healthy", status="True"} == 1 unless on () count_over_time(ALERTS[5s])`)
	must(t, err)
	return prometheus
}

// checkStayedQuiet looks through all that Prometheus has recorded since a time.
func checkStayedQuiet(t *testing.T, prometheus *testcluster.Prometheus, start time.Time) {
	t.Helper()
	must(t, prometheus.CheckRules(t.Context()))
	for what, query := range map[string]string{
		"alerts were pending or firing": `count_over_time(ALERTS[%dms])`,
		"conditions were not True":      `max_over_time(loghealth_condition{type!="Stalled", status!="True"}[%dms]) == 1`,
	} {
		series, err := prometheus.Query(t.Context(), fmt.Sprintf(query, time.Since(start).Milliseconds()))
		must(t, err)
		if len(series) > 0 {
			t.Errorf("%s:\n%s", what, series)
		}
	}
}

// checkEveryVersion watches the default report for the duration, and returns what was ever wrong with it.
func checkEveryVersion(t *testing.T, duration time.Duration, expectations ...testcluster.Expectation) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), duration)
	defer cancel()
	watch, err := admin.Watch(ctx, &v1alpha1.LogHealthReportList{}, client.MatchingFields{"metadata.name": defaultReport})
	must(t, err)
	defer watch.Stop()
	var complaints testcluster.Complaints
	for event := range watch.ResultChan() {
		if report, ok := event.Object.(*v1alpha1.LogHealthReport); ok {
			complaints.Check(report, expectations...)
		}
	}
	if ctx.Err() == nil {
		t.Error("the watch of the report ended early")
	}
	return complaints.Err()
}

// followLog reads a pod's log across rotations, until the result is called for the text.
func followLog(t *testing.T, p pod) func() string {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var log string
	var reading sync.WaitGroup
	reading.Go(func() {
		var err error
		if log, err = testcluster.Run(ctx, "kubectl", "logs", "--follow", "--namespace", p.Namespace, p.Name); ctx.Err() == nil {
			t.Errorf("the log of %s ended early (error: %v)", p.Name, err)
		}
	})
	t.Cleanup(reading.Wait)
	return func() string {
		cancel()
		reading.Wait()
		return log
	}
}
