package engine

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const hookName = "hook.example.com"

var (
	hookService    = api.ObjectReference{Kind: api.KindService, Namespace: "certs", Name: "hook"}
	hookDeployment = api.ObjectReference{Kind: api.KindDeployment, Namespace: "certs", Name: "hook"}
	refusedCall    = webhookLine("closed", hookName, "dial tcp 10.96.0.9:443: connect: connection refused")
)

// hookCluster is a cluster with one healthy webhook.
type hookCluster struct {
	*cluster
	backend evidence.Backend
}

func newHookCluster(t *testing.T) *hookCluster {
	pods := readyPods(1)
	pods[0].Static = true
	c := &hookCluster{newClusterOf(t, pods, api.LogHealthReportSpec{}), evidence.Backend{
		Name: hookName, Configuration: api.ObjectReference{Kind: api.KindValidatingWebhookConfiguration, Name: "hooks"}, Service: hookService, Port: 443,
	}}
	c.setReady(true)
	c.expect(api.RiskFree, "True")
	return c
}

// setReady scales the webhook's Deployment to one or to zero.
func (c *hookCluster) setReady(ready bool) {
	backing := &evidence.Backing{Workloads: []evidence.Workload{{ObjectReference: hookDeployment, ScaledToZero: !ready}}}
	if ready {
		backing.Pods = []evidence.BackingPod{{Owner: hookDeployment, Ready: true}}
	}
	c.engine.SetObjects(&evidence.Objects{
		Listed: true, Backends: []evidence.Backend{c.backend}, Answers: evidence.Answers{Backing: map[api.ObjectReference]*evidence.Backing{hookService: backing}},
		Services: map[api.ObjectReference]evidence.Service{hookService: {
			Selector: labels.Set{"app": "hook"}, HasReady: ready, Ports: []evidence.ServicePort{{Port: 443, Target: "8443", HasReady: ready}}, Changed: c.now,
		}},
	})
	c.wait(0)
}

// scrape lets one interval pass, with so many calls in it.
func (c *hookCluster) scrape(succeeded, failed int64) {
	const interval = 30 * time.Second
	c.wait(interval)
	c.probe().Latencies(evidence.Latencies{
		Time: c.now, Interval: interval, SucceededCalls: map[string]int64{hookName: succeeded}, FailedCalls: map[string]int64{hookName: failed},
	})
	c.wait(0)
}

// restart leaves the objects unread.
func (c *hookCluster) restart() {
	c.t.Helper()
	if err := c.restartOperator(new(c.stored())); err != nil {
		c.t.Fatal(err)
	}
	c.wait(time.Second)
	c.syncPods()
	c.connect()
}

func (c *hookCluster) expectSummary(want string) {
	c.t.Helper()
	if c.status.Summary != want {
		c.t.Fatalf("the summary is %q, want %q", c.status.Summary, want)
	}
}

func TestADeadBackendIsReportedAndARolloutIsNot(t *testing.T) {
	for want, edit := range map[string]func(*evidence.Backend){
		"WebhookUnavailable hook.example.com NoEndpoints x1":    func(*evidence.Backend) {},
		"WebhookUnavailable hook.example.com FailsOpen x1":      func(b *evidence.Backend) { b.FailsOpen = true },
		"APIServiceUnavailable hook.example.com NoEndpoints x1": func(b *evidence.Backend) { b.Configuration.Kind = api.KindAPIService },
	} {
		t.Run(want, func(t *testing.T) {
			c := newHookCluster(t)
			edit(&c.backend)
			setReady := func(ready bool, d time.Duration) {
				c.backend.Unavailable = !ready && c.backend.Configuration.Kind == api.KindAPIService
				c.setReady(ready)
				c.wait(d)
			}
			setReady(false, 50*time.Second)
			setReady(true, time.Minute)
			setReady(false, 59*time.Second)
			c.expectFindings()
			if q := c.engine.Questions(); len(q.Troubled) != 1 {
				t.Errorf("the pods of %v are wanted", q.Troubled)
			}
			c.wait(time.Second)
			c.expectFindings(want + "!")

			setReady(true, 10*time.Second) // between two crashes
			c.expectFindings(want + "!")
			setReady(false, time.Second)
			summary := c.status.Summary
			c.restart()
			c.expectSummary(summary)
			setReady(false, time.Second)
			c.expectFindings(want + "!")

			setReady(true, 21*time.Second)
			c.expectFindings(want)
			if q := c.engine.Questions(); len(q.Troubled) != 0 {
				t.Errorf("the pods of %v are still wanted", q.Troubled)
			}
		})
	}
}

func TestAWebhookThatNothingCanCallIsNotReported(t *testing.T) {
	c := newHookCluster(t)
	c.backend.Idle = true
	c.setReady(false)
	c.wait(2 * time.Minute)
	c.expectFindings()
}

func TestARepairClearsOnProof(t *testing.T) {
	const unknownCA = "tls: failed to verify certificate: x509: certificate signed by unknown authority"
	scaledDown := func(c *hookCluster) {
		c.setReady(false)
		c.log(0, refusedCall)
		c.expectSummary("hook.example.com is failing closed: Deployment certs/hook is scaled to zero")
	}
	failing := func(err, want string) func(*hookCluster) {
		return func(c *hookCluster) {
			c.log(0, webhookLine("closed", hookName, err))
			c.expectSummary("hook.example.com is failing closed: " + want)
		}
	}
	unreachable := failing("dial tcp 10.96.0.9:443: connect: no route to host", "Deployment certs/hook is ready, but the control plane cannot reach it")
	untrusted := failing(unknownCA, "the CA bundle of ValidatingWebhookConfiguration hooks does not sign the server's certificate")
	restartPod := func(c *hookCluster) { c.setReady(false); c.wait(3 * time.Second); c.setReady(true) }
	newBundle := func(c *hookCluster) { c.backend.CA.Sum++; c.setReady(true) }
	for name, test := range map[string]struct {
		fault, repair func(*hookCluster)
		want          string
	}{
		"scaled up":                  {scaledDown, func(c *hookCluster) { c.setReady(true) }, "True"},
		"scaled up during a restart": {scaledDown, func(c *hookCluster) { c.restart(); c.setReady(true) }, "True"},
		"deleted":                    {unreachable, func(c *hookCluster) { c.engine.SetObjects(&evidence.Objects{Listed: true}) }, "True"},
		"set to fail open":           {unreachable, func(c *hookCluster) { c.backend.FailsOpen = true; c.setReady(true) }, "True"},
		"given the right CA":         {untrusted, newBundle, "True"},
		"calls succeed":              {unreachable, func(c *hookCluster) { c.scrape(3, 0) }, "True"},

		"nothing happens":         {unreachable, func(*hookCluster) {}, "False"},
		"a new CA for a firewall": {unreachable, newBundle, "False"},
		"some calls succeed":      {unreachable, func(c *hookCluster) { c.scrape(3, 1) }, "False"},
		"the objects are forbidden": {unreachable, func(c *hookCluster) {
			c.engine.SetObjects(&evidence.Objects{Failure: &evidence.Failure{Reason: api.ReasonForbidden}})
		}, "False"},
		"a restart for a firewall":               {unreachable, restartPod, "False"},
		"a restart for a wrong CA":               {untrusted, restartPod, "False"},
		"a restart at once for a wrong CA":       {untrusted, func(c *hookCluster) { untrusted(c); restartPod(c) }, "False"},
		"a restart that fails a call of its own": {unreachable, func(c *hookCluster) { scaledDown(c); restartPod(c) }, "False"},
		"two restarts for a firewall": {restartPod, func(c *hookCluster) {
			unreachable(c)
			c.wait(6 * time.Second)
			restartPod(c)
		}, "False"},
		"scaled up, but failing": {scaledDown, func(c *hookCluster) {
			c.setReady(true)
			c.wait(10 * time.Second)
			c.log(0, refusedCall)
		}, "False"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newHookCluster(t)
			c.wait(time.Minute)
			test.fault(c)
			c.wait(10 * time.Second)
			test.repair(c)
			c.wait(25 * time.Second)
			c.expect(api.WebhooksHealthy, test.want)
			c.restart()
			c.expect(api.WebhooksHealthy, test.want)
		})
	}
}

func TestAHalfBrokenWebhookDoesNotFlap(t *testing.T) {
	c := newHookCluster(t)
	for i := range 4 {
		c.log(0, refusedCall)
		c.scrape(9, 1)
		c.scrape(10, 0)
		if i > 0 {
			c.expect(api.WebhooksHealthy, "False")
			c.restart()
			c.setReady(true)
		}
	}
	// An outage that ends is another matter.
	c.logEachSecond(0, 10, refusedCall)
	c.scrape(5, 10)
	c.scrape(10, 0)
	c.expect(api.WebhooksHealthy, "True")
}

func TestACABundleNearItsExpiry(t *testing.T) {
	c := newHookCluster(t)
	c.backend.CA.Certificate = evidence.Certificate{NotBefore: c.now.Add(-time.Hour), NotAfter: c.now.Add(time.Hour)}
	c.setReady(true)
	c.expectFindings()

	c.backend.CA.Certificate = evidence.Certificate{NotBefore: c.now.AddDate(-1, 0, 0), NotAfter: c.now.Add(time.Minute)}
	c.setReady(true)
	c.expectSummary("nothing is failing, but the CA bundle of hooks expires soon")
	c.wait(125 * time.Second)
	c.expectSummary("webhook hook.example.com is unavailable: the CA bundle of ValidatingWebhookConfiguration hooks expired on 2026-03-01 12:01 UTC")
	c.expect(api.RiskFree, "True")
}

func TestObjectsThatCannotBeReadLeaveHealthyAlone(t *testing.T) {
	c := newHookCluster(t)
	c.engine.SetObjects(&evidence.Objects{Failure: &evidence.Failure{Reason: api.ReasonForbidden, Message: "no"}})
	c.wait(0)
	c.expect(api.RiskFree, "Unknown/Forbidden")
	c.expect(api.WebhooksHealthy, "True")
}

func TestADeadWebhookStaysWhileTheObjectsCannotBeRead(t *testing.T) {
	failing := func(reason api.Reason) func(*hookCluster) {
		return func(c *hookCluster) {
			c.engine.SetObjects(&evidence.Objects{Failure: &evidence.Failure{Reason: reason, Message: "no", Since: c.now}})
		}
	}
	for reason, blind := range map[api.Reason]func(*hookCluster){
		api.ReasonForbidden:            failing(api.ReasonForbidden),
		api.ReasonAPIServerUnreachable: failing(api.ReasonAPIServerUnreachable),
		api.ReasonConnecting:           (*hookCluster).restart,
	} {
		t.Run(string(reason), func(t *testing.T) {
			c := newHookCluster(t)
			c.setReady(false)
			c.wait(2 * time.Minute)
			blind(c)
			for range 400 {
				c.wait(time.Second)
				c.expect(api.WebhooksHealthy, "False")
			}
			c.expect(api.RiskFree, "Unknown/"+string(reason))
			const why = "may be out of date"
			if message := c.condition(api.RiskFree).Message; !strings.Contains(message, why) {
				t.Errorf("RiskFree says %q", message)
			}
			if !slices.ContainsFunc(c.status.Coverage, func(s api.SignalCoverage) bool {
				return s.Signal == api.SignalObjects && strings.Contains(s.Message, why)
			}) {
				t.Errorf("the coverage is %v", c.status.Coverage)
			}

			c.scrape(3, 1)
			c.expect(api.WebhooksHealthy, "False")
			c.scrape(3, 0)
			c.expect(api.WebhooksHealthy, "True")
		})
	}
}

func TestAnAPIServiceClearsOnceItsExpiredBundleIsReplaced(t *testing.T) {
	c := newHookCluster(t)
	c.backend.Name, c.backend.Configuration.Kind = "v1beta1.metrics.k8s.io", api.KindAPIService
	c.backend.CA.Certificate = evidence.Certificate{NotBefore: c.now.AddDate(-1, 0, 0), NotAfter: c.now.Add(-time.Minute)}
	c.setReady(true)
	c.logEachSecond(0, 90, `controller.go loading OpenAPI spec for "v1beta1.metrics.k8s.io" failed with: failed to retrieve openAPI spec, http error: `+
		`ResponseCode: 503, Body: error trying to reach service: tls: failed to verify certificate: x509: certificate has expired or is not yet valid`)
	c.backend.CA = evidence.CABundle{Sum: 7, Certificate: evidence.Certificate{NotBefore: c.now, NotAfter: c.now.AddDate(1, 0, 0)}}
	c.setReady(true)
	c.wait(10 * time.Second)
	c.expect(api.APIServicesHealthy, "False")
	c.wait(15 * time.Second)
	c.expect(api.APIServicesHealthy, "True")
}

func TestAHostedControlPlaneGetsNoneOfItsHostsObjects(t *testing.T) {
	c := newHookCluster(t)
	c.setReady(false)
	c.wait(time.Minute)
	c.expect(api.WebhooksHealthy, "False")

	c.pods[0].Namespace = "tenant"
	c.editSpec(func(spec *api.LogHealthReportSpec) { spec.Target.Namespace = "tenant" })
	c.connect()
	c.expect(api.WebhooksHealthy, "True")
	c.log(0, refusedCall)
	if f := c.finding(api.WebhookFailedClosed); f.CausedBy != nil || !strings.HasSuffix(c.status.Summary, "connection refused") {
		t.Errorf("the summary is %q, by %v", c.status.Summary, f.CausedBy)
	}
}

func TestADeadWebhookIsNotKeptForATargetEditedDuringARestart(t *testing.T) {
	c := newHookCluster(t)
	c.setReady(false)
	c.wait(time.Minute)
	stored := c.stored()
	c.pods[0].Namespace = "tenant"
	c.editSpec(func(spec *api.LogHealthReportSpec) { spec.Target.Namespace = "tenant" })
	if err := c.restartOperator(&stored); err != nil {
		t.Fatal(err)
	}
	c.syncPods()
	c.connect()
	c.expect(api.WebhooksHealthy, "True")
}

func TestARestartDoesNotMendAWrongTargetPort(t *testing.T) {
	c := newHookCluster(t)
	serveElsewhere := func() {
		o := *c.engine.backends.objects
		o.Services = map[api.ObjectReference]evidence.Service{hookService: {HasReady: true, Ports: []evidence.ServicePort{{Port: 443, Target: "8443", HasReady: true}}}}
		o.Backing = map[api.ObjectReference]*evidence.Backing{hookService: {Pods: []evidence.BackingPod{{Owner: hookDeployment, Ready: true, Ports: []string{"9443"}}}}}
		c.engine.SetObjects(&o)
	}
	serveElsewhere()
	c.wait(time.Minute)
	c.log(0, refusedCall)
	c.wait(10 * time.Second)
	c.setReady(false)
	serveElsewhere()
	c.wait(25 * time.Second)
	c.expect(api.WebhooksHealthy, "False")
}
