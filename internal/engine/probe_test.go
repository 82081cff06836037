package engine

import (
	"errors"
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// newProbedCluster returns a server whose traces are off, after its first scrape.
func newProbedCluster(t *testing.T) *cluster {
	t.Helper()
	pods := readyPods(1)
	pods[0].TracesOn = false
	c := newClusterOf(t, pods, api.LogHealthReportSpec{})
	c.readyz(evidence.Readiness{})
	c.scrape(evidence.Latencies{})
	return c
}

func (c *cluster) readyz(r evidence.Readiness) {
	c.wait(5 * time.Second)
	r.Time = c.now
	c.probe().Readiness(r)
	c.wait(0)
}

func (c *cluster) scrape(l evidence.Latencies) {
	c.wait(l.Interval)
	l.Time = c.now
	if r := c.engine.present[0].probe.Readiness; r.Ready() { // a scrape follows an answer
		c.probe().Readiness(evidence.Readiness{Time: c.now})
	}
	c.probe().Latencies(l)
	c.wait(0)
}

func etcdRequests(byResource map[string]evidence.Requests) evidence.Latencies {
	return evidence.Latencies{Interval: 30 * time.Second, Etcd: byResource}
}

func TestEtcdIsTrueOnlyWhileTheProbeWorks(t *testing.T) {
	c := newProbedCluster(t)
	c.expect(api.EtcdHealthy, "Unknown/Connecting")
	c.expect(api.WebhooksHealthy, "True/NoFailedCalls")
	c.scrape(etcdRequests(nil))
	c.expect(api.Healthy, "True")
	c.expect(api.WebhooksHealthy, "True/NoProblems")

	c.scrape(evidence.Latencies{Err: errors.New("it hangs")})
	c.expect(api.EtcdHealthy, "Unknown/LatencyNotLogged")
	if message := c.condition(api.EtcdHealthy).Message; !strings.Contains(message, "it hangs") || !strings.Contains(message, "--vmodule=trace=2") {
		t.Errorf("the message %q lacks the cause or the flag", message)
	}
	c.readyz(evidence.Readiness{Err: errors.New("x509"), Untrusted: true})
	c.expect(api.EtcdHealthy, "Unknown/ProbeUntrusted")
}

func TestSlowRequestsNeedAShareAsWellAsANumber(t *testing.T) {
	for name, test := range map[string]struct {
		requests map[string]evidence.Requests
		want     string
	}{
		"a large, healthy cluster": {map[string]evidence.Requests{"pods": {Total: 50000, Slow: 200}}, "True"},
		"one slow request of few":  {map[string]evidence.Requests{"pods": {Total: 10, Slow: 1}}, "True"},
		"spread over resources":    {map[string]evidence.Requests{"pods": {Total: 2, Slow: 2}, "nodes": {Total: 2, Slow: 2}, "leases": {Total: 9, Slow: 1}}, "False/EtcdSlow"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newProbedCluster(t)
			c.scrape(etcdRequests(test.requests))
			c.expect(api.EtcdHealthy, "True") // they may all be from one second
			c.scrape(etcdRequests(test.requests))
			c.expect(api.EtcdHealthy, test.want)
		})
	}
}

func TestAFailedEtcdCheckOutranksAHungScrape(t *testing.T) {
	c := newProbedCluster(t)
	c.scrape(evidence.Latencies{Err: errors.New("it hangs")})
	c.readyz(evidence.Readiness{Failing: []string{"etcd"}})
	c.expect(api.EtcdHealthy, "Unknown/EtcdCheckFailing")
	c.readyz(evidence.Readiness{Failing: []string{"etcd", "etcd-readiness"}})
	c.expectFindings("EtcdError etcd HealthCheckFailed x2!")
	if source := c.status.Findings[0].Source; source != api.SourceProbe {
		t.Errorf("the source is %s", source)
	}
}

func TestNoEventIsCountedFromBothTheLogAndTheProbe(t *testing.T) {
	c := newProbedCluster(t)
	for range 3 {
		c.readyz(evidence.Readiness{Failing: []string{"etcd"}})
		c.log(0, "healthz.go etcd check failed: readyz")
	}
	c.readyz(evidence.Readiness{})
	c.log(0, webhookLine("open", "a.example.com", "context deadline exceeded"), webhookLine("open", "a.example.com", "context deadline exceeded"))
	c.scrape(evidence.Latencies{Interval: 30 * time.Second, Webhooks: map[string]evidence.Requests{"a.example.com": {Total: 5, Slow: 5}}})
	c.expectFindings("EtcdError etcd HealthCheckFailed x3!", "WebhookSlow a.example.com x3", "WebhookFailedOpen a.example.com Timeout x2")
}

func TestLoggedTimeoutsAreNotCountedAgainAfterFailedScrapes(t *testing.T) {
	c := newProbedCluster(t)
	c.logEachSecond(0, 6, webhookLine("open", "a.example.com", "context deadline exceeded"))
	for range 2 {
		c.wait(30 * time.Second)
		c.scrape(evidence.Latencies{Err: errors.New("it hangs")})
	}
	c.scrape(evidence.Latencies{Interval: 90 * time.Second, Webhooks: map[string]evidence.Requests{"a.example.com": {Total: 6, Slow: 6}}})
	c.expectFindings("WebhookFailedOpen a.example.com Timeout x6!")
}

func TestScrapesThatAreOnlyBaselinesEndInUnknown(t *testing.T) {
	c := newProbedCluster(t)
	c.scrape(etcdRequests(nil))
	for _, want := range []string{"True", "True", "True", "Unknown/LatencyNotLogged"} {
		c.scrape(evidence.Latencies{})
		c.expect(api.EtcdHealthy, want)
		c.wait(30 * time.Second)
	}
}

func TestAFailingReadyzWithholdsTheAllClearEvenWithTracesOn(t *testing.T) {
	c := newCluster(t, 3, api.LogHealthReportSpec{})
	twice := func(r evidence.Readiness) {
		c.readyz(r)
		c.readyz(r)
	}
	twice(evidence.Readiness{Err: errors.New("no route")})
	c.expect(api.Healthy, "True") // a probe that never worked takes nothing from the log

	twice(evidence.Readiness{Failing: []string{"kms-providers"}})
	c.expect(api.EncryptionHealthy, "Unknown/NotReady")
	c.expect(api.ServersStable, "Unknown/NotReady")
	c.readyz(evidence.Readiness{})
	twice(evidence.Readiness{Failing: []string{"shutdown"}})
	c.expect(api.Healthy, "True")
	c.readyz(evidence.Readiness{})
	twice(evidence.Readiness{Err: errors.New("it hangs")})
	c.expect(api.EtcdHealthy, "Unknown/ProbeFailing")
}

func TestOldLoggedErrorsDoNotHideASlowEtcd(t *testing.T) {
	c := newProbedCluster(t)
	c.editSpec(func(spec *api.LogHealthReportSpec) { spec.Mute = []api.Mute{{Type: api.EtcdError}} })
	for range 20 {
		c.logEachSecond(0, 10, "watcher.go watch chan error: etcdserver: request timed out")
		c.scrape(etcdRequests(nil))
	}
	for range 2 {
		c.scrape(etcdRequests(map[string]evidence.Requests{"pods": {Total: 60, Slow: 60}}))
	}
	c.expect(api.EtcdHealthy, "False/EtcdSlow")
}

func TestTheProbesViewOfAStartEndsWithIt(t *testing.T) {
	c := newProbedCluster(t)
	c.scrape(etcdRequests(nil))
	c.restartContainer(0, evidence.Exit{})
	c.log(0, "server.go Version: v1.34.3", bootstrappedLine)
	c.readyz(evidence.Readiness{Failing: []string{"poststarthook/rbac/bootstrap-roles"}})
	c.makeReady()
	c.expect(api.Healthy, "True")
}
