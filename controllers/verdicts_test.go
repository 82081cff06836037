package controllers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// never fails the test if a version of the report that is stored within the duration has a condition with that status.
func (f *fixture) never(status metav1.ConditionStatus, duration time.Duration) {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), duration)
	defer cancel()
	for report := range f.versions(ctx) {
		f.must(testcluster.NoneIs(status)(report))
	}
}

func (f *fixture) setCheckpoint(checkpoint string) {
	f.Helper()
	f.must(f.cluster.Client.Status().Patch(f.Context(), f.object(), f.mergePatch(fmt.Sprintf("status: {checkpoint: %q}", checkpoint))))
}

func TestANodesClockIsCorrectedFor(t *testing.T) {
	t.Parallel()
	for _, offset := range []time.Duration{-10 * time.Minute, 10 * time.Minute} {
		t.Run(offset.String(), func(t *testing.T) {
			f := newFixture(t)
			f.ownOperator()
			node := f.node()
			node.ClockOffset = offset
			pod := f.healthy("", testcluster.PodOptions{Kubelet: node})
			f.must(pod.Log(failures(3)...))
			report := f.expect(isFalse(api.Healthy, api.WebhookFailedClosed), failedCalls.Total(3))
			measured, seen := report.Status.Instances[0].ClockOffset, failedCalls.In(report)[0].LastSeen
			if measured == nil || (measured.Duration-offset).Abs() > time.Minute || time.Since(seen.Time).Abs() > time.Minute {
				t.Errorf("the offset is %v, and the failure was last seen at %s", measured, seen)
			}

			f.must(f.operator.Stop())
			f.setCheckpoint("spoilt")
			f.must(f.operator.Start(t.Context()))
			f.caughtUp(pod, failedCalls.Total(3))
		})
	}
}

func TestAnotherReportsCheckpointCountsNothingTwice(t *testing.T) {
	f := newFixture(t)
	f.ownOperator()
	pod := f.healthy("", testcluster.PodOptions{})
	other := fixtureOn(t, f.cluster)
	other.create("target: {namespace: " + f.name + "}")
	early := other.expect(isTrue(api.Healthy)).Status.Checkpoint

	f.must(pod.Log(failures(3)...))
	f.caughtUp(pod, failedCalls.Total(3))
	f.must(f.operator.Stop())
	f.setCheckpoint(early)
	f.must(f.operator.Start(t.Context()))
	f.caughtUp(pod, failedCalls.Total(3))
}

func TestAReaderThatIsBehindSaysSo(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("", testcluster.PodOptions{})
	// To the reader, a line that is appended long after its stamp is one that was long on its way.
	stamp := time.Now()
	stop := f.repeat(time.Second, func(context.Context) {
		stamp = stamp.Add(time.Millisecond)
		_ = pod.LogAt(stamp, klog("I", "controller.go:624", "quota admission added evaluator for: pods"))
	})
	f.expect(isUnknown(api.Healthy, api.ReasonLogBehind), servers("0/1"))
	stop()
	f.must(pod.LogAt(stamp.Add(time.Millisecond), failures(1)...))
	f.expect(isFalse(api.Healthy, api.WebhookFailedClosed))
	f.expect(isTrue(api.EtcdHealthy), servers("1/1"))
}

func TestARaisedThresholdThatIsStillReachedLeavesAFindingActive(t *testing.T) {
	f := newFixture(t)
	began := time.Now().Add(-250 * time.Second)
	pod := f.pod(testcluster.PodOptions{StartedAt: began, Log: startLines()})
	for i := range 250 {
		at := began.Add(time.Duration(i+1) * time.Second)
		f.must(pod.LogAt(at, refusedCall(at, "closed", webhook)))
	}
	f.create("window: 10m")
	f.expect(failedCalls.Total(250))
	f.edit("spec: {thresholds: [{type: WebhookFailedClosed, seconds: 150}]}")
	f.expect(isFalse(api.WebhooksHealthy, api.WebhookFailedClosed))
	f.edit("spec: {thresholds: [{type: WebhookFailedClosed, seconds: 251}]}")
	f.expect(isTrue(api.WebhooksHealthy))
}

func TestAFreshInstallIsSilentAndTheNewestCauseIsNamed(t *testing.T) {
	f := ownCluster(t, testcluster.Options{})
	f.ownOperator()
	f.realPod()
	f.create("{probe: Auto}")
	for report := range f.versions(t.Context()) {
		if stored := fmt.Sprint(report.Status.Conditions, report.Status.Coverage); strings.Contains(stored, "--vmodule") {
			t.Fatalf("a healthy install is given advice: %s", stored)
		}
		if isTrue(api.Healthy)(report) == nil {
			break
		}
	}
	f.check(holds("nothing unrecognized", func(s *api.LogHealthReportStatus) bool { return len(s.Unrecognized) == 0 }))
	f.expectEvents()

	hook, err := testcluster.StartWebhook(t.Context(), f.cluster.Client, testcluster.WebhookOptions{Name: webhook, TimeoutSeconds: 2})
	f.must(err)
	breakBy := func(cause api.Cause, words string, fault func()) {
		f.must(hook.Repair())
		fault()
		time.Sleep(time.Second) // events are ordered by their second
		stop := f.repeat(time.Second, func(ctx context.Context) { _ = hook.Call(ctx) })
		defer stop()
		f.expect(says(api.Healthy, words), holds(fmt.Sprint("only ", cause, " to be active"), func(s *api.LogHealthReportStatus) bool {
			return !slices.ContainsFunc(s.Findings, func(f api.Finding) bool { return f.Type == api.WebhookFailedClosed && f.Active != (f.Cause == cause) })
		}))
	}
	breakBy(api.CauseConnectionRefused, "connection refused", func() { f.must(hook.Break()) })
	breakBy(api.CauseTimeout, "timeout", func() { hook.Delay(time.Minute) })
	breakBy(api.CauseConnectionRefused, "connection refused", func() { f.must(hook.Break()) })
}

func TestABlipOfEtcdRaisesNothingAndSlowReadsAreFoundWithTracesOn(t *testing.T) {
	f := ownCluster(t, testcluster.Options{APIServerFlags: []string{"--vmodule=trace=2"}})
	f.ownOperator()
	f.realPod()
	f.create("{probe: Auto}")
	read := func(ctx context.Context) {
		_ = f.cluster.Client.Get(ctx, client.ObjectKey{Name: f.name}, &corev1.Namespace{})
	}
	for range 12 {
		f.repeat(2*time.Second, read)
	}
	f.expect(isTrue(api.Healthy), holds("the histograms to be compared", func(s *api.LogHealthReportStatus) bool {
		return slices.Contains(s.Coverage, api.SignalCoverage{Signal: api.SignalMetrics, State: api.CoverageAvailable})
	}))

	f.cluster.EtcdProxy.Freeze()
	for range 20 {
		go read(t.Context())
	}
	time.Sleep(1200 * time.Millisecond)
	f.cluster.EtcdProxy.Restore()
	f.never(metav1.ConditionFalse, 45*time.Second)

	f.cluster.EtcdProxy.Delay(700 * time.Millisecond)
	defer f.cluster.EtcdProxy.Restore()
	f.expect(isFalse(api.EtcdHealthy, api.EtcdSlow), testcluster.Findings{Type: api.EtcdSlow, Subject: "namespaces"}.Listed())
}

func TestAServerThatTakesNoConnectionIsListed(t *testing.T) {
	f := ownCluster(t, testcluster.Options{})
	f.ownOperator()
	f.realPod()
	f.create("")
	f.expect(isTrue(api.StartupComplete), servers("1/1"))
	streaming := testcluster.Labels{"state": string(api.StreamStreaming)}
	outage := func(cause api.Cause) testcluster.Expectation {
		return testcluster.Findings{Type: api.ServerUnreachable, Cause: cause}.Listed()
	}

	f.must(f.cluster.APIServer.Stop())
	f.expectMetric("loghealth_streams", streaming, 0)
	f.expectMetric("loghealth_findings_total", testcluster.Labels{"type": string(api.ServerUnreachable)}, 1)
	f.must(f.cluster.APIServer.Start(t.Context()))
	f.expect(outage(api.CauseConnectionRefused), isTrue(api.StartupComplete), isTrue(api.ServersStable), servers("1/1"))
	f.check(testcluster.NoneIs(metav1.ConditionFalse))

	f.must(f.cluster.APIServer.Stop())
	f.must(f.cluster.APIServer.StartExpired())
	f.eventually(func() error {
		unknown := f.series("loghealth_condition").Select("loghealth_condition", testcluster.Labels{"type": string(api.WebhooksHealthy), "reason": string(api.ReasonAPIServerUnreachable)})
		if expired := f.series("loghealth_finding_active").Select("loghealth_finding_active", testcluster.Labels{"cause": string(api.CauseTLS)}); len(unknown) == 0 || len(expired) == 0 {
			return fmt.Errorf("the expired certificate does not show:\n%s%s", unknown, expired)
		}
		return nil
	})
	f.must(f.cluster.APIServer.Kill())
	f.must(f.cluster.APIServer.Start(t.Context()))
	f.expect(outage(api.CauseTLS), servers("1/1"))
}
