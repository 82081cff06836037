package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

const exporter = "system:serviceaccount:team-a:exporter"

func rejecting(interval time.Duration, count int64) evidence.Latencies {
	return evidence.Latencies{Interval: interval, Rejected: map[string]int64{"low": count}}
}

func inFlight(user, verb, resource string) evidence.ServedRequest {
	return evidence.ServedRequest{User: user, Verb: verb, Resource: resource, PriorityLevel: "low", Took: time.Second}
}

// sample shows the same requests in each of so many seconds.
func (c *cluster) sample(seconds int, requests ...evidence.ServedRequest) {
	for range seconds {
		c.wait(time.Second)
		c.probe().Requests(evidence.RequestSample{Time: c.now, Requests: requests})
	}
	c.wait(0)
}

// flood gives the scrapes that show a sustained flood, and samples between them.
func (c *cluster) flood(requests ...evidence.ServedRequest) {
	c.scrape(rejecting(30*time.Second, 100))
	for range 2 {
		c.sample(5, requests...)
		c.scrape(rejecting(5*time.Second, 100))
	}
}

// auditEvent has the first server log that a request of the exporter has just ended. rest is its other members.
func (c *cluster) auditEvent(code int, took time.Duration, rest string) {
	text := fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","stage":"ResponseComplete","user":{"username":%q},"responseStatus":{"code":%d},`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q,%s}`, exporter, code, c.now.Add(-took).Format(time.RFC3339Nano), c.now.Format(time.RFC3339Nano), rest)
	var records []logline.Record
	assembler := logline.NewAssembler(func(r *logline.Record) { records = append(records, *r) })
	assembler.Add(&logline.Line{Text: text, Time: c.now})
	c.sink(0).Commit(evidence.LogBatch{Received: c.now, Records: records, Counts: assembler.Counts, Resume: json.RawMessage(`"somewhere"`)})
	c.wait(0)
}

const listsPods = `"verb":"list","objectRef":{"resource":"pods"}`

func TestOnlySustainedThrottlingCounts(t *testing.T) {
	const early, usual = 5 * time.Second, 30 * time.Second
	queueing := func(interval time.Duration, slow int64) evidence.Latencies {
		return evidence.Latencies{Interval: interval, Queued: map[string]evidence.Requests{"low": {Total: 1000, Slow: slow}}}
	}
	quiet := evidence.Latencies{Interval: early}
	for name, test := range map[string]struct {
		scrapes []evidence.Latencies
		want    string
	}{
		"a flood":                {[]evidence.Latencies{rejecting(usual, 50), rejecting(early, 50), rejecting(early, 50)}, "False/RequestsThrottled"},
		"long queues":            {[]evidence.Latencies{queueing(usual, 99), queueing(early, 99), queueing(early, 99)}, "False/RequestsThrottled"},
		"a few long waits":       {[]evidence.Latencies{queueing(usual, 20), queueing(usual, 20), queueing(usual, 20)}, "True"},
		"a burst":                {[]evidence.Latencies{rejecting(usual, 9000), quiet}, "True"},
		"a burst in two scrapes": {[]evidence.Latencies{rejecting(usual, 9000), rejecting(usual, 9000), quiet}, "True"},
		"bursts with pauses":     {[]evidence.Latencies{rejecting(usual, 90), rejecting(early, 90), quiet, rejecting(usual, 90), rejecting(early, 90)}, "True"},
		"a trickle":              {[]evidence.Latencies{rejecting(usual, 1), rejecting(early, 1), rejecting(early, 1), rejecting(usual, 1)}, "True"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newProbedCluster(t)
			for _, scrape := range test.scrapes {
				c.scrape(scrape)
			}
			c.expect(api.RequestsHealthy, test.want)
		})
	}
}

func TestOnlyTroubleHastensScrapesAndStartsSamples(t *testing.T) {
	c := newProbedCluster(t)
	expect := func(when string, scrape, samples bool) {
		t.Helper()
		if gotScrape, gotSamples := c.probe().WantsLatencies(), c.probe().WantsRequests(); gotScrape != scrape || gotSamples != samples {
			t.Fatalf("%s, an early scrape is wanted: %t, and samples: %t", when, gotScrape, gotSamples)
		}
	}
	c.logEachSecond(0, 10, timeoutLine)
	expect("after timeouts that a client may have asked for", false, false)
	c.scrape(rejecting(30*time.Second, 1))
	expect("after the first rejection", true, true)
	c.flood()
	expect("in a flood", false, true)
	c.scrape(evidence.Latencies{Interval: 30 * time.Second})
	expect("after it", false, false)
}

func TestWhoIsNamedForAFlood(t *testing.T) {
	type requests = []evidence.ServedRequest
	lists, elsewhere := inFlight(exporter, "list", "configmaps"), inFlight("system:apiserver", "list", "pods")
	elsewhere.PriorityLevel = "exempt"
	for want, flood := range map[string]requests{
		"ServiceAccount team-a/exporter lists configmaps":           {lists, lists, inFlight("system:node:a", "get", "nodes"), elsewhere, elsewhere, elsewhere},
		"ServiceAccount team-a/exporter takes the most server time": {inFlight(exporter, "list", "call-555-0100")},
		"Node worker-1 takes the most server time":                  {inFlight("system:node:worker-1", "call-555-0100", "pods")},
		"system:kube-scheduler patches pods":                        {inFlight("system:kube-scheduler", "patch", "pods")},
		"an anonymous client gets configmaps":                       {inFlight("system:anonymous", "get", "configmaps")},
		"a user lists secrets":                                      {inFlight("alice@example.com", "list", "secrets")},
		"a user lists pods":                                         {inFlight("system:alice", "list", "pods")},
		"no client stands out":                                      {lists, inFlight("alice", "list", "pods")},
	} {
		t.Run(want, func(t *testing.T) {
			c := newProbedCluster(t)
			c.flood(flood...)
			c.expectSummary("requests are being throttled: " + want)
			if stored, err := json.Marshal(c.stored()); err != nil || strings.Contains(string(stored), "alice") || strings.Contains(string(stored), "call-555") {
				t.Errorf("the status has a person or made-up text: %s, %v", stored, err)
			}
		})
	}
}

func TestACustomResourceIsNamedIfTheServerStoresIt(t *testing.T) {
	c := newProbedCluster(t)
	first := rejecting(30*time.Second, 100)
	first.Storage.Objects = map[string]int64{"widgets.example.com": 9}
	c.scrape(first)
	c.sample(10, inFlight(exporter, "list", "widgets"))
	c.flood()
	c.expectSummary("requests are being throttled: ServiceAccount team-a/exporter lists widgets")
}

func TestTheNameOutlastsTheFloodAndTheOperator(t *testing.T) {
	const want = "requests are being throttled: ServiceAccount team-a/exporter lists configmaps"
	c := newProbedCluster(t)
	c.flood(inFlight(exporter, "list", "configmaps"))
	c.wait(10 * time.Second)
	c.sample(40, inFlight("system:node:a", "get", "nodes"))
	c.expectSummary(want)
	if err := c.restartOperator(new(c.stored())); err != nil {
		t.Fatal(err)
	}
	c.syncPods()
	c.connect()
	c.expectSummary(want)
}

func TestAFloodRanksAboveTheWebhookThatItSlows(t *testing.T) {
	c := newProbedCluster(t)
	for range 2 {
		c.scrape(evidence.Latencies{Interval: 30 * time.Second, Webhooks: map[string]evidence.Requests{"a.example.com": {Total: 99, Slow: 99, Bound: time.Second}}})
	}
	c.expect(api.Healthy, "False/WebhookSlow")
	c.flood(inFlight(exporter, "create", "pods"))
	c.expect(api.WebhooksHealthy, "False/WebhookSlow")
	c.expectSummary("requests are being throttled: ServiceAccount team-a/exporter creates pods")
}

func TestNoClientIsNamedWhileAllWaitForEtcd(t *testing.T) {
	c := newProbedCluster(t)
	lists := inFlight(exporter, "list", "pods")
	for range 3 {
		c.readyz(evidence.Readiness{Failing: []string{"etcd"}})
	}
	c.flood(lists)
	if f := c.finding(api.RequestsThrottled); !f.Active || f.CausedBy != nil {
		t.Fatalf("right after etcd failed, the finding is %+v", f)
	}
	c.flood(lists)
	if f := c.finding(api.RequestsThrottled); !c.finding(api.EtcdError).Active || len(f.CausedBy) != 1 {
		t.Errorf("a minute later, the finding is %+v", f)
	}
}

func TestWhoIsNamedForTimeouts(t *testing.T) {
	listTrace := func(address string) string {
		return `trace.go Trace[1]: "List" accept:*/*,audit-id:1,client:` + address + `,protocol:HTTP/2.0,resource:pods,url:/api/v1/pods,user-agent:x,verb:LIST ` +
			"(01-Mar-2026 12:00:00.000) (total time: 9000ms):\nTrace[1]: [9s] [9s] END"
	}
	for name, test := range map[string]struct {
		load func(*cluster)
		want string
	}{
		"audit events":     {func(c *cluster) { c.auditEvent(200, 9*time.Second, listsPods) }, "ServiceAccount team-a/exporter TakesMostTime list pods"},
		"traces":           {func(c *cluster) { c.log(0, listTrace("10.244.1.7")) }, "Address /10.244.1.7 TakesMostTime list pods"},
		"a public address": {func(c *cluster) { c.log(0, listTrace("8.8.8.8")) }, "User /a user TakesMostTime list pods"},
		"a forged address": {func(c *cluster) { c.log(0, listTrace("10.0.0.1,client:10.0.0.2")) }, ""},
		"a light load":     {func(c *cluster) { c.auditEvent(200, 50*time.Millisecond, listsPods) }, "User /* NoClientStandsOut"},
		"watches":          {func(c *cluster) { c.auditEvent(200, 9*time.Minute, `"verb":"watch"`) }, ""},
		"an imitated event": {func(c *cluster) {
			c.log(0, "webhook.go anything")
			c.auditEvent(200, 9*time.Second, listsPods)
		}, ""},
		"a wait for a slow etcd": {func(c *cluster) {
			c.auditEvent(200, 9*time.Second, `"verb":"update"`)
			c.log(0, etcdTrace("pods", 9000))
		}, ""},
		"lists beside a slow etcd": {func(c *cluster) {
			c.auditEvent(200, 9*time.Second, listsPods)
			c.log(0, etcdTrace("pods", 9000))
		}, "ServiceAccount team-a/exporter TakesMostTime list pods"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
			c.editPod(0, func(p *evidence.Pod) { p.Ready = false })
			for range 8 {
				c.wait(time.Second)
				test.load(c)
				c.wait(time.Second)
				c.log(0, timeoutLine)
			}
			c.wait(5 * time.Second)
			f, got := c.finding(api.RequestTimeout), ""
			for _, l := range f.CausedBy {
				got += strings.TrimSpace(fmt.Sprintf("%s %s/%s %s %s", l.Kind, l.Namespace, l.Name, l.Reason, l.Message))
			}
			if !f.Active || got != test.want {
				t.Errorf("active: %t, caused by %q, want %q", f.Active, got, test.want)
			}
		})
	}
}

func TestWhoIsNamedForAServerThatRunsOutOfMemory(t *testing.T) {
	lists := inFlight(exporter, "list", "secrets")
	for want, test := range map[string]struct{ before, after int }{
		"": {0, 0},
		"; ServiceAccount team-a/exporter lists secrets":             {20, 0},
		"; since then, ServiceAccount team-a/exporter lists secrets": {0, 40},
		"; no client stands out":                                     {2, 2},
	} {
		t.Run(want, func(t *testing.T) {
			c := newProbedCluster(t)
			c.sample(test.before, lists)
			c.restartContainer(0, evidence.Exit{Code: exitKilled, OOMKilled: true})
			c.makeReady()
			if !c.probe().WantsRequests() {
				t.Error("the next process is not sampled")
			}
			c.sample(test.after, lists)
			c.expectSummary("cp1 crashed: out of memory" + want)
		})
	}
}

func TestAuditEventsCountOnlyWhereNoOtherSourceHasThem(t *testing.T) {
	events := func(c *cluster) {
		c.auditEvent(429, time.Millisecond, listsPods)
		c.auditEvent(200, time.Second, `"verb":"update","objectRef":{"resource":"pods"},"annotations":{"apiserver.latency.k8s.io/etcd":"900ms"}`)
		c.auditEvent(200, time.Millisecond, `"annotations":{"failed-open.mutation.webhook.admission.k8s.io/round_0_index_0":"a.example.com"}`)
	}
	c := newProbedCluster(t)
	events(c)
	c.expectFindings()

	c = newCluster(t, 1, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
	events(c)
	c.expectFindings("RequestsThrottled unknown x1")

	pods := readyPods(1)
	pods[0].TracesOn = false
	c = newClusterOf(t, pods, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
	events(c)
	c.expectFindings("EtcdSlow pods x1", "RequestsThrottled unknown x1")
}

func TestWhoFillsTheQueuesIsNamedUnlessItOnlyWaits(t *testing.T) {
	const other = "system:serviceaccount:team-b:backup"
	waiting := inFlight(exporter, "list", "configmaps")
	waiting.Outcome = evidence.Queued
	queue := slices.Repeat([]evidence.ServedRequest{waiting}, 20)
	for want, executing := range map[string][]evidence.ServedRequest{
		"team-a/exporter lists configmaps": {inFlight(exporter, "list", "configmaps"), inFlight(other, "list", "pods")},
		"team-b/backup lists pods":         {inFlight(other, "list", "pods")},
	} {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{})
		c.flood(slices.Concat(queue, executing)...)
		c.expectSummary("requests are being throttled: ServiceAccount " + want)
	}
}
