//go:build e2e

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

var outage = flag.Duration("outage", 35*time.Second, "how long etcd and the API server are away, at least")

// briefReport forgets an incident after ten seconds, so that the next can start
// from True. The default report stays False from the first one on.
const briefReport = "brief"

func createBriefReport(tb testing.TB) {
	tb.Helper()
	must(tb, admin.Create(tb.Context(), &v1alpha1.LogHealthReport{
		ObjectMeta: metav1.ObjectMeta{Name: briefReport},
		Spec: v1alpha1.LogHealthReportSpec{
			Window: &metav1.Duration{Duration: 10 * time.Second},
			// Slowness lingers until the next scrape, and would hide the faults that follow.
			Mute: []v1alpha1.Mute{{Type: v1alpha1.EtcdSlow}},
		},
	}))
}

// TestIncidents takes one operator through a bad day. The order saves waiting:
// the first steps, for one, fill the half minute between the probe's first two scrapes.
func TestIncidents(t *testing.T) {
	deploy(t)
	createBriefReport(t)
	hook := startFailingWebhook(t, "broken.example.com")

	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"static pod", testStaticPod},
		{"broken and repaired webhook", func(t *testing.T) { testBrokenWebhook(t, hook) }},
		{"log rotation", func(t *testing.T) { testRotation(t, hook) }},
		{"webhooks behind Services", testServiceSteps},
		{"healthy etcd", testHealthyEtcd},
		{"slow etcd and slow webhook", testSlowness},
		{"full etcd", testFullEtcd},
		{"killed operator", func(t *testing.T) { testKilledOperator(t, hook) }},
		{"frozen etcd", testFrozenEtcd},
		{"crash loop", testCrashLoop},
		{"killed API server", func(t *testing.T) { testKilledAPIServer(t, hook) }},
		{"outage", func(t *testing.T) { testOutage(t, hook) }},
	} {
		t.Run(step.name, step.test)
	}
}

func testStaticPod(t *testing.T) {
	report := waitForReport(t, defaultReport, waitLimit, testcluster.IsTrue(v1alpha1.StartupComplete), testcluster.IsTrue(v1alpha1.ServersStable))
	if report.Status.Servers != "1/1" || len(report.Status.Instances) != 1 {
		t.Fatalf("got %s servers, want 1/1: %+v", report.Status.Servers, report.Status.Instances)
	}
	got := report.Status.Instances[0]
	if got.Name != "kube-apiserver-"+node.Name || got.Node != node.Name || got.Version != node.Status.NodeInfo.KubeletVersion || got.Stream != v1alpha1.StreamStreaming {
		t.Errorf("got the instance %+v", got)
	}
}

func testBrokenWebhook(t *testing.T, hook *failingWebhook) {
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.WebhooksHealthy))
	hook.fail(t, 1)
	for _, name := range []string{defaultReport, briefReport} {
		waitForReport(t, name, waitLimit, testcluster.IsFalse(v1alpha1.WebhooksHealthy, v1alpha1.WebhookFailedClosed), hook.countedExactly())
	}
	if table := run(t, "kubectl", "get", "loghealthreports", briefReport); !strings.Contains(table, hook.Name) {
		t.Errorf("kubectl does not name the webhook:\n%s", table)
	}
	checkReportedStep(t, briefReport, hook.findings(), `ValidatingWebhookConfiguration +broken.example.com +broken.example.com`)

	must(t, hook.Repair())
	must(t, hook.Call(t.Context()))
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.WebhooksHealthy), hook.countedExactly())
	must(t, hook.Break())
}

func testRotation(t *testing.T, hook *failingWebhook) {
	rotateLog(t, func() { hook.fail(t, 1) })
	hook.fail(t, 7)
	report := waitForReport(t, briefReport, waitLimit, hook.countedExactly())
	if gaps := report.Status.Instances[0].Gaps; gaps != 0 {
		t.Errorf("a rotation under an open stream left %d gaps", gaps)
	}
	t.Logf("%d failed calls counted", hook.failures)
}

func testHealthyEtcd(t *testing.T) {
	waitForReport(t, defaultReport, waitLimit, testcluster.IsTrue(v1alpha1.EtcdHealthy))
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.Healthy))
}

// With traces off, as they are by default, only the probe can see either.
func testSlowness(t *testing.T) {
	proxy := proxyEtcd(t)
	hook := startWebhook(t, "slow.example.com")
	hook.Delay(1500 * time.Millisecond)
	proxy.Delay(700 * time.Millisecond)
	defer proxy.Restore()
	start := time.Now()

	ctx, stopCalling := context.WithCancel(t.Context())
	var caller sync.WaitGroup
	defer caller.Wait()
	defer stopCalling()
	caller.Go(func() {
		for ctx.Err() == nil {
			if err := hook.Call(ctx); err != nil && ctx.Err() == nil {
				t.Errorf("calling a slow webhook: %v", err)
				return
			}
		}
	})

	waitForReport(t, defaultReport, 75*time.Second, testcluster.IsFalse(v1alpha1.EtcdHealthy, v1alpha1.EtcdSlow),
		testcluster.Findings{Type: v1alpha1.EtcdSlow, Source: v1alpha1.SourceProbe}.Listed())
	t.Logf("EtcdHealthy was stored as False after %s", since(start))
	waitForReport(t, defaultReport, waitLimit, testcluster.Findings{Type: v1alpha1.WebhookSlow, Subject: hook.Name, Source: v1alpha1.SourceProbe}.Listed())
	checkSlownessSteps(t, hook)
}

func testFullEtcd(t *testing.T) {
	operator, etcd := operatorPod(t), etcdMember(t)
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.EtcdHealthy))

	must(t, etcd.Fill(t.Context()))
	free := sync.OnceFunc(func() { must(t, etcd.Free(t.Context())) })
	defer free()
	// The condition may still be False from the last fault, and then etcd is freed before anyone else writes.
	if _, err := testcluster.Run(t.Context(), "kubectl", "create", "configmap", "refused"); err == nil {
		t.Fatal("a full etcd took a write")
	}
	start := time.Now()
	eventually(t, 30*time.Second, exportsCondition(operator, v1alpha1.EtcdHealthy, metav1.ConditionFalse))
	t.Logf("loghealth_condition showed it after %s", since(start))
	checkStep(t, &v1alpha1.Finding{Type: v1alpha1.EtcdError, Cause: v1alpha1.CauseQuotaExceeded}, `ALARM NOSPACE`)

	free()
	waitForReport(t, briefReport, waitLimit, testcluster.Findings{Type: v1alpha1.EtcdError, Cause: v1alpha1.CauseQuotaExceeded}.Listed())
}

func testFrozenEtcd(t *testing.T) {
	operator, etcd := operatorPod(t), controlPlanePod(t, "etcd")
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.EtcdHealthy))

	etcd.signal(t, "SIGSTOP")
	thaw := sync.OnceFunc(func() { etcd.signal(t, "SIGCONT") })
	defer thaw()
	start := time.Now()
	eventually(t, 30*time.Second, exportsCondition(operator, v1alpha1.EtcdHealthy, metav1.ConditionFalse))
	t.Logf("loghealth_condition showed it after %s", since(start))
	checkFrozenEtcdSteps(t)

	thaw()
	waitForReport(t, briefReport, waitLimit, func(report *v1alpha1.LogHealthReport) error {
		for _, finding := range (testcluster.Findings{Type: v1alpha1.EtcdError}).In(report) {
			if finding.LastSeen.After(start) {
				return nil
			}
		}
		return errors.New("no finding tells of the freeze")
	})
}

func testKilledOperator(t *testing.T, hook *failingWebhook) {
	operator := operatorPod(t)
	// What is False in the default report has minutes left in its window.
	before := history(t, waitForReport(t, defaultReport, waitLimit))

	// The operator has read these, but a change of count alone is not stored at once.
	hook.fail(t, 5)
	operator.signal(t, "SIGKILL")
	hook.fail(t, 3)
	operator.waitForRestart(t)
	hook.fail(t, 2)

	waitForReport(t, briefReport, waitLimit, hook.countedExactly())
	after := history(t, waitForReport(t, defaultReport, waitLimit, hook.countedExactly()))
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("the restart changed a verdict or repeated an Event (-before +after):\n%s", diff)
	}
}

// history lists a report's Events, and the last transition of each condition.
func history(t *testing.T, report *v1alpha1.LogHealthReport) []string {
	t.Helper()
	var events eventsv1.EventList
	must(t, admin.List(t.Context(), &events, client.MatchingFields{"regarding.uid": string(report.UID)}))
	if len(events.Items) == 0 {
		t.Error("the report has no Event")
	}
	var entries []string
	for _, condition := range report.Status.Conditions {
		entries = append(entries, fmt.Sprintf("%s=%s since %s", condition.Type, condition.Status, condition.LastTransitionTime))
	}
	for _, event := range events.Items {
		entries = append(entries, fmt.Sprintf("%s: %s %v", event.Reason, event.Note, event.Series))
	}
	// RiskFree is still following the etcd that was filled and freed.
	return slices.DeleteFunc(entries, func(entry string) bool { return strings.Contains(entry, string(v1alpha1.RiskFree)) })
}

// A lone API server that cannot start takes pods/log with it, so this is one of two.
func testCrashLoop(t *testing.T) {
	name := addAPIServer(t, "--no-such-flag")
	failed := testcluster.Findings{Type: v1alpha1.StartupFailed, Subject: name, Cause: v1alpha1.CauseInvalidConfiguration}
	report := waitForReport(t, briefReport, waitLimit, testcluster.IsFalse(v1alpha1.StartupComplete, v1alpha1.StartupFailed), failed.Listed(),
		testcluster.IsFalse(v1alpha1.ServersStable, v1alpha1.ServerCrashed))
	if evidence := failed.In(report)[0].Evidence; !strings.Contains(evidence, "unknown flag: --no-such-flag") {
		t.Errorf("the evidence is %q, not the fatal error", evidence)
	}
	checkReportedStep(t, briefReport, failed, `unknown flag: --no-such-flag`)
}

func testKilledAPIServer(t *testing.T, hook *failingWebhook) {
	server := controlPlanePod(t, "kube-apiserver")
	hook.fail(t, 20)
	server.signal(t, "SIGKILL")
	server.waitForRestart(t)
	hook.fail(t, 4)

	crashes := testcluster.Findings{Type: v1alpha1.ServerCrashed, Subject: server.Name, Cause: v1alpha1.CauseError, Source: v1alpha1.SourcePod}
	waitForReport(t, defaultReport, waitLimit, testcluster.IsFalse(v1alpha1.ServersStable, v1alpha1.ServerCrashed), crashes.Total(1))
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.StartupComplete), hook.countedExactly())
	checkCrashStep(t, crashes, server)
}

// Without etcd, the killed API server fails to start, again and again.
func testOutage(t *testing.T, hook *failingWebhook) {
	operator, server := operatorPod(t), controlPlanePod(t, "kube-apiserver")
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.AuthHealthy))
	hook.fail(t, 6)
	restoreEtcd := refuseEtcd(t)
	server.signal(t, "SIGKILL")
	killed := time.Now()

	// A log that cannot be read gets 30 seconds of grace.
	eventually(t, 45*time.Second, exportsCondition(operator, v1alpha1.AuthHealthy, metav1.ConditionUnknown))
	t.Logf("loghealth_condition showed blindness after %s", since(killed))
	checkOutageSteps(t)
	must(t, testcluster.Consistently(t.Context(), *outage-time.Since(killed), func(ctx context.Context) error {
		_, err := testcluster.Get(ctx, "http://"+operator.address("health")+"/healthz")
		return err
	}))

	restoreEtcd()
	server.waitForRestart(t)
	back := time.Now()
	hook.fail(t, 9)
	waitForReport(t, briefReport, waitLimit, testcluster.IsTrue(v1alpha1.StartupComplete), hook.countedExactly(),
		testcluster.Findings{Type: v1alpha1.StartupFailed, Subject: server.Name, Cause: v1alpha1.CauseEtcdUnreachable}.Listed())
	t.Logf("the report caught up %s after the API server's return", since(back))
	if now := operatorPod(t); now.container().ContainerID != operator.container().ContainerID {
		t.Errorf("the operator did not outlive the outage: %v", now.container().LastTerminationState)
	}
}

// exportsCondition checks the brief report in the operator's memory, for when status cannot be written.
func exportsCondition(operator pod, condition v1alpha1.ConditionType, status metav1.ConditionStatus) func(context.Context) error {
	return func(ctx context.Context) error {
		metrics, err := testcluster.Scrape(ctx, operator.address("metrics"))
		if err != nil {
			return err
		}
		conditions := metrics.Select("loghealth_condition", testcluster.Labels{"report": briefReport})
		if conditions.Sum("loghealth_condition", testcluster.Labels{"type": string(condition), "status": string(status)}) != 1 {
			return fmt.Errorf("%s is not %s in:\n%s", condition, status, conditions)
		}
		return nil
	}
}

func since(start time.Time) time.Duration {
	return time.Since(start).Round(time.Second / 10)
}
