package engine

import (
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	servingLine    = "secure_serving.go Serving securely on [::]:6443"
	hookFailedLine = `hooks.go PostStartHook "rbac/bootstrap-roles" failed: timed out waiting for the condition`
)

// listen restarts the server, up to where it takes requests.
func (c *cluster) listen() {
	c.log(0, shutdownLine)
	c.restartContainer(0, evidence.Exit{})
	c.log(0, versionLine, servingLine)
	c.wait(time.Second)
}

func TestAnImitatedStartOpensNoWayForOtherImitations(t *testing.T) {
	for name, reach := range map[string]func(*cluster){
		"running":   func(*cluster) {},
		"stopping":  func(c *cluster) { c.log(0, shutdownLine) },
		"listening": (*cluster).listen,
	} {
		t.Run(name, func(t *testing.T) {
			c := newMeasuredCluster(t, api.LogHealthReportSpec{})
			reach(c)
			c.log(0, echoLine, versionLine)
			c.wait(time.Second)
			c.log(0, echoLine, etcdFullLine, webhookLine("closed", "made-up.example.com", "EOF"), hookFailedLine)
			c.wait(5 * time.Second)
			for _, f := range c.status.Findings {
				if f.Active {
					t.Errorf("%+v is active", f)
				}
			}
		})
	}
}

func TestAFatalErrorAfterRawTextCountsOnceTheProcessEnds(t *testing.T) {
	for name, end := range map[string]func(*cluster){
		"by its pod": func(c *cluster) {
			c.editPod(0, func(p *evidence.Pod) {
				p.Stopped, p.LastExit = true, evidence.Exit{ContainerID: "a", Started: p.Started, Finished: c.now, Ordinal: 2, Code: 255}
			})
		},
		"by the next one's first line": func(c *cluster) {
			c.sink(0).Ended()
			c.wait(10 * time.Second)
			c.log(0, versionLine)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1, api.LogHealthReportSpec{})
			c.listen()
			c.log(0, echoLine, hookFailedLine)
			c.expectFindings()
			end(c)
			if got := c.finding(api.StartupFailed); got.Cause != api.CausePostStartHookFailed || !got.Active {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAWarningAtTheTopOfAStartHidesNoneOfIt(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.log(0, bootstrappedLine)
	c.sink(0).Ended()
	c.wait(time.Second)
	c.log(0, "feature_gate.go Setting GA feature gate A=true.", versionLine, `run.go "command failed" err="bind: address already in use"`)
	if got := c.finding(api.StartupFailed); got.Cause != api.CausePortInUse || c.status.Instances[0].Version != "v1.30.3" {
		t.Errorf("got %+v of %+v", got, c.status.Instances[0])
	}
}

func TestTheProbeConfirmsAShutdownAfterRawText(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.log(0, echoLine, shutdownLine)
	if len(c.probe().Urgent()) == 0 {
		t.Fatal("the probe is not asked")
	}
	c.probe().Readiness(evidence.Readiness{Time: c.now, Failing: []string{"shutdown"}})
	c.logEachSecond(0, 4, "watcher.go watch chan error: rpc error: code = Unavailable desc = connection refused")
	c.expect(api.EtcdHealthy, "True")
}
