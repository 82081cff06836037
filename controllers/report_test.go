package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/metrics"
	"loghealth.dev/loghealth/internal/testcluster"
)

func TestARealWebhookFailsAndItsConditionClearsByItself(t *testing.T) {
	f := newFixture(t)
	pod := f.realPod()
	hook, err := testcluster.StartWebhook(t.Context(), f.cluster.Client, testcluster.WebhookOptions{Name: webhook, TimeoutSeconds: 30})
	f.must(err)
	f.create("{window: 10s}")
	f.expect(isTrue(api.WebhooksHealthy), isTrue(api.StartupComplete), isTrue(api.Ready), servers("1/1"),
		holds("the real server's version and start", func(s *api.LogHealthReportStatus) bool {
			got := s.Instances[0]
			return got.Name == pod.Name && got.Node == f.cluster.Kubelet.Node && got.Version == f.cluster.APIServer.Version &&
				got.Startup.Duration != nil && len(got.Startup.Milestones) == 4
		}))

	hook.Deny()
	if hook.Call(t.Context()) == nil {
		t.Fatal("the webhook did not deny the request")
	}
	f.must(hook.Break())
	var calls int64
	stop := f.repeat(time.Second, func(ctx context.Context) {
		if hook.Call(ctx) != nil {
			calls++
		}
	})
	f.expect(isFalse(api.WebhooksHealthy, api.WebhookFailedClosed), says(api.WebhooksHealthy, webhook, "connection refused"), isTrue(api.Ready))
	stop()

	f.expect(isTrue(api.WebhooksHealthy), failedCalls.Total(calls), testcluster.Findings{Subject: webhook}.Total(calls))
	f.expectMetric("loghealth_findings_total", testcluster.Labels{"subject": webhook}, float64(calls))
	f.expectMetric("loghealth_finding_active", testcluster.Labels{"subject": webhook}, 0)
	f.must(hook.Remove(t.Context()))
}

func TestOnlyTransitionsEmitEvents(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("", testcluster.PodOptions{})
	for range 2 {
		f.must(pod.Log(failures(2)...))
		f.caughtUp(pod, isFalse(api.Healthy, api.WebhookFailedClosed))
	}
	f.edit("spec: {window: 10s}")
	f.expect(isTrue(api.Healthy))
	f.expectEvents(
		"Healthy Warning WebhookFailedClosed", "WebhooksHealthy Warning WebhookFailedClosed",
		"Healthy Normal NoProblems", "WebhooksHealthy Normal NoProblems")
}

func TestOneBadServerOfThreeIsNamed(t *testing.T) {
	f := newFixture(t)
	f.pod(testcluster.PodOptions{Name: "a"})
	bad := f.pod(testcluster.PodOptions{Name: "b"})
	f.pod(testcluster.PodOptions{Name: "c"})
	other := f.pod(testcluster.PodOptions{Name: "other", Labels: map[string]string{"component": "etcd"}, Log: failures(5)})
	f.create("")
	f.expect(isTrue(api.Healthy), servers("3/3"))

	f.must(bad.Log(failures(2)...))
	report := f.caughtUp(bad, isFalse(api.WebhooksHealthy, api.WebhookFailedClosed), isTrue(api.EtcdHealthy), failedCalls.Total(2))
	if got := failedCalls.In(report)[0]; !slices.Equal(got.Instances, []string{"b"}) || got.Evidence == "" || got.Hint == "" {
		t.Errorf("the finding is %+v, want it on b, with evidence and a hint", got)
	}
	if got := other.Streams.Requests(); len(got) > 0 {
		t.Errorf("a pod outside the selector was read: %+v", got)
	}
	f.expectMetric("loghealth_streams", testcluster.Labels{"state": "Streaming"}, 3)
}

func TestARecordThatEndsAQuietLogIsNotHeld(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("{rules: [{name: last, pattern: closing line}]}", testcluster.PodOptions{})
	f.must(pod.Log(klog("E", "x.go:1", "closing line, which more lines might continue")))
	f.expect(isFalse(api.RulesSatisfied, api.RuleMatched))
}

func TestOldLinesCountAtTheirOwnTime(t *testing.T) {
	f := newFixture(t)
	then := time.Now().Add(-time.Hour).Truncate(time.Second)
	f.healthy("", testcluster.PodOptions{StartedAt: then, Log: []string{refusedCall(then, "closed", webhook)}})
	if got := failedCalls.In(f.check(failedCalls.Total(1)))[0]; got.Active || !got.LastSeen.Time.Equal(then) {
		t.Errorf("the finding is %+v, want it inactive and last seen at %s", got, then)
	}
}

func TestThresholdsAndMutesApplyToWhatIsAlreadyCounted(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("{thresholds: [{type: WebhookFailedClosed, seconds: 2}]}", testcluster.PodOptions{})
	f.must(pod.Log(failures(16)...))
	f.caughtUp(pod, isTrue(api.Healthy), failedCalls.Total(16))

	f.edit("spec: {thresholds: null}")
	f.expect(isFalse(api.Healthy, api.WebhookFailedClosed))

	f.edit("spec: {mute: [{subject: 'policy.*'}]}")
	f.must(pod.Log(failures(1)...))
	f.expect(isTrue(api.Healthy))
	if got := failedCalls.In(f.caughtUp(pod, isTrue(api.Healthy), failedCalls.Total(17)))[0]; !got.Muted || got.Active {
		t.Errorf("the finding is %+v, want it muted", got)
	}

	f.edit("spec: {mute: null}")
	f.expect(isFalse(api.Healthy, api.WebhookFailedClosed), failedCalls.Total(17))
}

func TestABadPatternStallsTheReportWhileDetectionGoesOn(t *testing.T) {
	f := newFixture(t)
	pod := f.pod(testcluster.PodOptions{})
	f.create(`{rules: [{name: audit, pattern: 'audit plugin (?P<subject>\w+'}]}`)
	f.expect(isTrue(api.Stalled), says(api.Stalled, "spec.rules[0].pattern", "at character 14"),
		testcluster.IsFalse(api.Ready, api.ReasonInvalidSpec), isUnknown(api.RulesSatisfied, api.ReasonInvalidSpec))
	f.must(pod.Log(failures(1)...))
	f.expect(isFalse(api.WebhooksHealthy, api.WebhookFailedClosed))

	large := make([]string, 32)
	for i := range large {
		large[i] = fmt.Sprintf("{name: large-%d, pattern: '(?:%s){1000}'}", i, strings.Repeat("x", 500))
	}
	f.edit("spec: {rules: [" + strings.Join(large, ", ") + "]}")
	f.expect(isTrue(api.Stalled), says(api.Stalled, "spec.rules[0].pattern (large-0)", "limit of 512 KiB"), isFalse(api.WebhooksHealthy, api.WebhookFailedClosed))

	f.edit(`spec: {rules: [{name: audit, pattern: 'audit plugin (?P<subject>\w+)', hint: Check the audit backend.}]}`)
	f.expect(isTrue(api.Ready), testcluster.IsFalse(api.Stalled, api.ReasonSpecAccepted), isTrue(api.RulesSatisfied))
	f.must(pod.Log(klog("E", "metrics.go:120", "Error in audit plugin webhook affecting 1 audit events")))
	matched := testcluster.Findings{Type: api.RuleMatched, Subject: "webhook", Cause: "audit"}
	if got := matched.In(f.expect(isFalse(api.RulesSatisfied, api.RuleMatched), matched.Total(1)))[0]; got.Evidence != "" || got.Hint != "Check the audit backend." {
		t.Errorf("the finding is %+v, want the rule's hint and no evidence", got)
	}

	f.edit("spec: {rules: null}")
	f.expect(matched.Total(0), holds("no RulesSatisfied", func(s *api.LogHealthReportStatus) bool {
		return meta.FindStatusCondition(s.Conditions, string(api.RulesSatisfied)) == nil
	}))
}

func TestRetargetingMovesTheStreams(t *testing.T) {
	f := newFixture(t)
	first := f.healthy("", testcluster.PodOptions{Name: "first"})
	second := f.pod(testcluster.PodOptions{Name: "second", Labels: map[string]string{"app": "second"}})
	f.must(first.Log(failures(3)...))
	f.expect(isFalse(api.Healthy, api.WebhookFailedClosed))

	f.edit("spec: {target: {selector: {matchLabels: {component: null, app: second}}}}")
	f.expect(isTrue(api.Healthy), servers("1/1"))
	f.expectStreams(first, 0)
	f.expectStreams(second, 1)

	// The old streams end even though the new pods can never be listed.
	f.edit("spec: {target: {namespace: kube-public}}")
	f.expect(isUnknown(api.Healthy, api.ReasonForbidden), servers("0/0"))
	f.expectStreams(second, 0)

	f.must(first.Log(failures(1)...))
	f.edit(fmt.Sprintf("spec: {target: {namespace: %s, selector: null}}", f.name))
	f.caughtUp(first, isFalse(api.Healthy, api.WebhookFailedClosed), failedCalls.Total(4))
}

func TestDeletingAReportEndsItsStreamsAndSeries(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("", testcluster.PodOptions{})
	f.must(pod.Log(failures(3)...))
	f.expectMetric("loghealth_findings_total", nil, 3)

	f.must(f.cluster.Client.Delete(t.Context(), f.object()))
	f.expectStreams(pod, 0)
	all, err := f.operator.Metrics(t.Context())
	f.must(err)
	if strings.Contains(all.String(), f.name) {
		t.Errorf("the deleted report still has series:\n%s", all)
	}

	// Each new report of that name starts afresh, however soon it follows the last.
	f.create("")
	f.must(f.cluster.Client.Delete(t.Context(), f.object()))
	f.create("")
	f.caughtUp(pod, failedCalls.Total(3))
	f.expectStreams(pod, 1)
}

func TestAFloodOfFailuresIsWrittenTwiceAMinute(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("", testcluster.PodOptions{})
	f.repeat(time.Second, func(context.Context) {
		if err := pod.Log(failures(100)...); err != nil {
			t.Error(err)
		}
	})
	first := f.expect(isFalse(api.Healthy, api.WebhookFailedClosed))
	next := f.expect(func(report *api.LogHealthReport) error {
		if report.ResourceVersion == first.ResourceVersion {
			return errors.New("the new counts are not written")
		}
		return nil
	})
	if pause := next.Status.LastEvaluatedTime.Sub(first.Status.LastEvaluatedTime.Time); pause < countsPeriod {
		t.Errorf("counts alone were written after %s:\n%+v\n%+v", pause, first.Status, next.Status)
	}
}

func TestAQuietLogIsNeitherDeadNorWrittenAbout(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("", testcluster.PodOptions{})
	before := f.check()
	// The second check of the quiet stream shows that the first found it alive.
	asked := len(pod.Streams.Requests())
	f.eventually(func() error {
		if len(pod.Streams.Requests()) < asked+2 {
			return errors.New("the quiet stream is not checked")
		}
		return nil
	})
	if after := f.check(isTrue(api.Healthy)); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("an idle report was written:\n%+v\n%+v", before.Status, after.Status)
	}
	if got := f.metric("loghealth_reconnects_total"); got != 0 {
		t.Errorf("the quiet stream was reopened %v times", got)
	}
}

func TestAFloodOfNamesKeepsStatusAndSeriesBounded(t *testing.T) {
	f := newFixture(t)
	f.ownOperator() // so many series would slow every other test's scrapes
	lines := append(startLines(), failures(1)...)
	for i := range 500 {
		lines = append(lines, failedOpen(fmt.Sprintf("%s%d.example.com", strings.Repeat("long.", 40), i)))
	}
	f.pod(testcluster.PodOptions{Log: lines})
	f.create("")
	report := f.expect(isFalse(api.Healthy, api.WebhookFailedClosed), failedCalls.Total(1), servers("1/1"),
		holds("omitted findings", func(s *api.LogHealthReportStatus) bool { return s.OmittedFindings > 0 }))
	encoded, err := json.Marshal(report.Status)
	f.must(err)
	if len(encoded) >= 32<<10 {
		t.Errorf("the status takes %d bytes", len(encoded))
	}
	if got := len(f.series("loghealth_findings_total")); got != metrics.MaxFindings {
		t.Errorf("%d findings have series, want %d", got, metrics.MaxFindings)
	}
}
