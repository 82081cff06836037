package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	etcdTimeoutLine = "watcher.go watch chan error: rpc error: code = DeadlineExceeded desc = context deadline exceeded"
	expiredCertLine = `authentication.go "Unable to authenticate the request" err="verifying certificate SN=1, SKID=, AKID= failed: x509: certificate has expired or is not yet valid"`
	// echoLine ends in an anonymous client's query, whose own lines come next.
	echoLine = `watch_tracker.go Couldn't parse list options for map[limit:[x] z:[`
)

var hurriedWebhookLine = strings.Replace(webhookLine("closed", "a.example.com", "context deadline exceeded"), "timeout=10s", "timeout=1s", 1)

// logWhileProbed writes the messages every five seconds, with an answer to /readyz each time and a scrape every sixth.
func (c *cluster) logWhileProbed(d time.Duration, r evidence.Readiness, l evidence.Latencies, messages ...string) {
	for i := range int(d / (5 * time.Second)) {
		c.log(0, messages...)
		if c.readyz(r); i%6 == 5 {
			l.Time, l.Interval = c.now, 30*time.Second
			c.probe().Latencies(l)
			c.wait(0)
		}
	}
}

func newMeasuredCluster(t *testing.T, spec api.LogHealthReportSpec) *cluster {
	t.Helper()
	c := newCluster(t, 1, spec)
	c.readyz(evidence.Readiness{})
	c.scrape(evidence.Latencies{})
	return c
}

func TestWhatAClientCanCauseCountsOnlyIfOtherEvidenceAgrees(t *testing.T) {
	overdue := map[string]evidence.Requests{"a.example.com": {Total: 6, Overdue: 6}}
	for name, test := range map[string]struct {
		lines     []string
		finding   api.FindingType
		readiness evidence.Readiness
		latencies evidence.Latencies
	}{
		"a deadline for etcd, and a failed check":    {[]string{etcdTimeoutLine}, api.EtcdError, evidence.Readiness{Failing: []string{"etcd"}}, evidence.Latencies{}},
		"a deadline for etcd, and overdue calls":     {[]string{etcdTimeoutLine}, api.EtcdError, evidence.Readiness{}, evidence.Latencies{Etcd: map[string]evidence.Requests{"pods": {Total: 9, Slow: 6, Overdue: 6}}}},
		"a short deadline for a webhook":             {[]string{hurriedWebhookLine}, api.WebhookFailedClosed, evidence.Readiness{}, evidence.Latencies{Webhooks: overdue}},
		"a request that timed out, and a slow check": {[]string{timeoutLine}, api.RequestTimeout, evidence.Readiness{Took: 2 * time.Second}, evidence.Latencies{}},
		"a failed call after an outsider's text": {
			[]string{echoLine, webhookLine("closed", "a.example.com", "EOF")},
			api.WebhookFailedClosed,
			evidence.Readiness{},
			evidence.Latencies{FailedCalls: map[string]int64{"a.example.com": 6}},
		},
		"an empty answer, as a caller that hangs up can cause": {
			[]string{`dispatcher.go Failed calling webhook, failing closed a.example.com: failed calling webhook "a.example.com": failed to call webhook: 0-length response with status code: 200`},
			api.WebhookFailedClosed,
			evidence.Readiness{},
			evidence.Latencies{FailedCalls: map[string]int64{"a.example.com": 6}},
		},
		"a failed conversion after an outsider's text": {
			[]string{echoLine, `cacher.go cacher (a.example.com): unexpected ListAndWatch error: failed to list example.com/v1, Kind=A: conversion webhook for example.com/v2, Kind=A failed: Post "https://a": EOF`},
			api.ConversionWebhookFailed,
			evidence.Readiness{},
			evidence.Latencies{FailedConversions: 6},
		},
		"an APIService after an outsider's text": {
			[]string{echoLine, apiServiceLine},
			api.APIServiceUnavailable,
			evidence.Readiness{},
			evidence.Latencies{UnavailableAPIServices: map[string]bool{"v1beta1.metrics.k8s.io": true}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newMeasuredCluster(t, api.LogHealthReportSpec{})
			healthy := evidence.Latencies{Webhooks: map[string]evidence.Requests{"a.example.com": {Total: 3000, Slow: 1, Overdue: 1}, "b.example.com": {Total: 600, Slow: 6, Overdue: 6}}}
			c.logWhileProbed(10*time.Minute, evidence.Readiness{}, healthy, test.lines...)
			if got := c.condition(api.Healthy); got.Status != "True" || got.LastTransitionTime.After(start) {
				t.Fatalf("with a healthy server, Healthy is %+v", got)
			}
			if f := c.finding(test.finding); f.Count != 120 || !f.Unconfirmed {
				t.Errorf("the finding is %+v, want it listed and unconfirmed", f)
			}

			c.logWhileProbed(time.Minute, test.readiness, test.latencies, test.lines...)
			if f := c.finding(test.finding); !f.Active || f.Unconfirmed {
				t.Errorf("once other evidence agrees, the finding is %+v", f)
			}
		})
	}
}

func TestAWebhookThatHadAFairTimeIsBlamedAtOnce(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.log(0, webhookLine("closed", "a.example.com", "context deadline exceeded"))
	c.expect(api.WebhooksHealthy, "False/WebhookFailedClosed")
}

func TestADoubtfulEtcdErrorHurriesTheProbe(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.log(0, webhookLine("closed", "a.example.com", "EOF"))
	if len(c.probe().Urgent()) != 0 || c.probe().WantsLatencies() {
		t.Error("an event beyond doubt asks for a probe")
	}
	c.log(0, etcdTimeoutLine, hurriedWebhookLine)
	if len(c.probe().Urgent()) != 1 || !c.probe().WantsLatencies() {
		t.Error("events in doubt ask for no probe")
	}
}

func TestWithNoProbeADoubtfulProblemIsUnknownUntilThePodAgrees(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
	c.logEachSecond(0, 10, etcdTimeoutLine)
	c.expect(api.EtcdHealthy, "Unknown/Unconfirmed")
	c.editPod(0, func(p *evidence.Pod) { p.Ready = false })
	c.expect(api.EtcdHealthy, "False/EtcdError")
}

func TestAProbeThatNeverAnswersClearsNothing(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	for range 2 {
		c.log(0, hurriedWebhookLine)
		c.readyz(evidence.Readiness{Err: errors.New("no route")})
	}
	c.expect(api.WebhooksHealthy, "Unknown/Unconfirmed")
}

func TestASelfMadeCertificateCountsOnlyOnRequest(t *testing.T) {
	for want, thresholds := range map[string][]api.Threshold{
		"True":                       nil,
		"False/AuthenticationFailed": {{Type: api.AuthenticationFailed, Cause: api.CauseCertificateExpired, Seconds: 5}},
	} {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{Thresholds: thresholds})
		c.logWhileProbed(6*time.Minute, evidence.Readiness{}, evidence.Latencies{}, expiredCertLine)
		c.expect(api.AuthHealthy, want)
	}
}

func TestAFullEtcdAfterAnOutsidersTextNeedsARefusedWrite(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	for range 10 {
		c.logWhileProbed(30*time.Second, evidence.Readiness{}, evidence.Latencies{}, echoLine, etcdFullLine)
		c.engine.Wrote(false, c.now)
	}
	c.expect(api.Healthy, "True")
	c.log(0, echoLine, etcdFullLine)
	c.engine.Wrote(true, c.now)
	c.wait(0)
	c.expect(api.EtcdHealthy, "False/EtcdError")
}

func TestAShutdownLineExcusesNothingWhileTheServerGoesOn(t *testing.T) {
	for name, lines := range map[string][]string{"after an outsider's text": {echoLine, shutdownLine}, "by itself": {shutdownLine}} {
		t.Run(name, func(t *testing.T) {
			c := newMeasuredCluster(t, api.LogHealthReportSpec{})
			c.log(0, lines...)
			c.logWhileProbed(20*time.Second, evidence.Readiness{Failing: []string{"etcd"}}, evidence.Latencies{}, etcdTimeoutLine)
			c.expect(api.EtcdHealthy, "False/EtcdError")
		})
	}
}

func TestSlowReadsAreFoundWithTracesOnAndCountedOnce(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.log(0, etcdTrace("pods", 6000))
	c.scrape(etcdRequests(map[string]evidence.Requests{"pods": {Total: 1000, Slow: 66, Overdue: 66, Stalled: 66, Bound: time.Second}}))
	c.expectFindings("EtcdSlow pods Stalled x66!")
}

func TestABlipOfEtcdIsOneSecond(t *testing.T) {
	c := newProbedCluster(t)
	c.scrape(etcdRequests(map[string]evidence.Requests{"pods": {Total: 60, Slow: 12, Overdue: 8}, "leases": {Total: 40, Slow: 9, Overdue: 4}}))
	if !c.probe().WantsLatencies() {
		t.Error("it does not ask whether the slowness goes on")
	}
	c.scrape(etcdRequests(map[string]evidence.Requests{"pods": {Total: 60}}))
	c.expectFindings("EtcdSlow pods x12", "EtcdSlow leases x9")
	c.expect(api.Healthy, "True")
}

func TestAPanicAfterAnOutsidersTextIsNeitherBelievedNorDenied(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.log(0, echoLine, "runtime.go Observed a panic: boom\ngoroutine 1 [running]:")
	c.expect(api.Healthy, "Unknown/PossiblyImitated")
	c.wait(time.Second)
	c.log(0, "runtime.go Observed a panic: boom\ngoroutine 1 [running]:")
	c.expect(api.Healthy, "False/Panic")
}

func TestWhatNoProbeCanRefuteIsNeverCleared(t *testing.T) {
	const missingKey = `cacher.go cacher (secrets): unexpected ListAndWatch error: failed to list *core.Secret: ` +
		`unable to transform key "/registry/secrets/a/b": no matching prefix found; reinitializing...`
	flood := []string{timeoutLine}
	for i := range 300 {
		flood = append(flood, strings.Replace(timeoutLine, "nodes", fmt.Sprint("made-up-", i), 1))
	}
	for name, test := range map[string]struct {
		lines     []string
		latencies evidence.Latencies
	}{
		"a missing key after raw text":       {lines: []string{echoLine, missingKey}},
		"timeouts beside long reads":         {[]string{timeoutLine}, evidence.Latencies{LongReads: map[string]int64{"nodes": 6}}},
		"more timeouts than can be followed": {lines: flood},
	} {
		t.Run(name, func(t *testing.T) {
			c := newMeasuredCluster(t, api.LogHealthReportSpec{})
			c.logWhileProbed(2*time.Minute, evidence.Readiness{}, test.latencies, test.lines...)
			c.expect(api.Healthy, "Unknown/PossiblyImitated")
		})
	}
}

func TestHurriedCallsHideNoRealFailureAndConfirmNoImitatedOne(t *testing.T) {
	for failed, want := range map[int64]string{12: "False/WebhookFailedClosed", 7: "True"} {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{})
		c.logWhileProbed(time.Minute, evidence.Readiness{}, evidence.Latencies{FailedCalls: map[string]int64{"a.example.com": failed}},
			echoLine, hurriedWebhookLine, webhookLine("closed", "a.example.com", "connection refused"))
		c.expect(api.WebhooksHealthy, want)
	}
}

func TestOneSlowCheckConfirmsNothing(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	for _, took := range []time.Duration{0, 1100 * time.Millisecond, 0, 600 * time.Millisecond} {
		c.logEachSecond(0, 5, timeoutLine)
		c.probe().Readiness(evidence.Readiness{Time: c.now, Took: took})
	}
	c.scrape(etcdRequests(map[string]evidence.Requests{"pods": {Total: 50000, Slow: 5}}))
	c.expect(api.Healthy, "True")
}

func TestTheServersOwnFailedCallConfirmsOthers(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
	c.logEachSecond(0, 5, etcdTimeoutLine)
	c.log(0, "controller.go unable to sync kubernetes service: etcdserver: request timed out")
	c.expect(api.EtcdHealthy, "False/EtcdError")
}

func TestOurWriteSaysNothingOfAHostedServersEtcd(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.readyz(evidence.Readiness{Err: errors.New("x509"), Untrusted: true})
	c.engine.Wrote(false, c.now.Add(time.Second))
	c.log(0, echoLine, etcdFullLine)
	c.expect(api.EtcdHealthy, "Unknown/Unconfirmed")
}

func TestEventsThatAwaitAScrapeAreNotClearedByARestart(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.logEachSecond(0, 3, hurriedWebhookLine)
	stored := c.stored()
	if err := c.restartOperator(&stored); err != nil {
		t.Fatal(err)
	}
	c.syncPods()
	c.connect()
	c.logWhileProbed(time.Minute, evidence.Readiness{}, evidence.Latencies{})
	c.expect(api.WebhooksHealthy, "Unknown")
}

func TestAScrapeDuringABlipOfTheLogIsCountedLater(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.interrupt(0, api.ReasonKubeletUnreachable)
	c.probe().Latencies(evidence.Latencies{Time: c.now, Interval: 30 * time.Second, Etcd: map[string]evidence.Requests{"pods": {Total: 100, Slow: 65}}})
	c.connect()
	c.scrape(etcdRequests(nil))
	c.expectFindings("EtcdSlow pods x65")
}

func TestALineThatIsStampedLateFiresNoPageByItself(t *testing.T) {
	for delay, want := range map[time.Duration]string{3 * time.Second: "True", time.Minute: "False/EtcdError"} {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{})
		c.log(0, echoLine)
		c.wait(delay)
		c.log(0, etcdFullLine)
		c.expect(api.EtcdHealthy, want)
	}
}
