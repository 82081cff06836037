package engine

import (
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

func TestAnOrdinaryRestartLeavesHealthyAlone(t *testing.T) {
	for name, exit := range map[string]evidence.Exit{"a clean exit": {}, "killed while open watches held it": {Code: exitKilled}, "a reboot": {Code: 255}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1, api.LogHealthReportSpec{})
			since := c.condition(api.Healthy).LastTransitionTime
			c.log(0, shutdownLine)
			c.interrupt(0, api.ReasonAPIServerUnreachable)
			c.wait(50 * time.Second)
			c.restartContainer(0, exit)
			c.log(0, versionLine,
				`logging.go [core] grpc: addrConn.createTransport failed to connect to {Addr: "127.0.0.1:2379", }. Err: connection refused`)
			c.connect()
			c.wait(3 * time.Second)
			c.log(0, bootstrappedLine)
			c.expect(api.StartupComplete, "False/Starting")
			c.makeReady()
			c.expect(api.StartupComplete, "True")

			if healthy := c.condition(api.Healthy); healthy.Status != "True" || !healthy.LastTransitionTime.Equal(&since) {
				t.Errorf("Healthy changed: %+v", healthy)
			}
			c.expectFindings("EtcdError 127.0.0.1:2379 Unreachable x1")
			if got := c.status.Instances[0]; got.Version != "v1.30.3" || got.Startup.Duration.Duration != 3*time.Second {
				t.Errorf("the instance is %+v", got)
			}
		})
	}
}

func TestAStartGoesOnUntilItsLogHasBeenRead(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.log(0, shutdownLine)
	c.interrupt(0, api.ReasonNotRunning)
	c.wait(time.Minute)
	c.now = c.now.Add(time.Second)
	c.editPod(0, func(p *evidence.Pod) { p.Restarts, p.Started = 1, c.now }) // first seen when it is ready
	c.expect(api.StartupComplete, "False/Starting")
	c.expect(api.Healthy, "True")

	stored := c.stored()
	if err := c.restartOperator(&stored); err != nil {
		t.Fatal(err)
	}
	for _, stage := range []func(){func() {}, c.syncPods} {
		stage()
		c.wait(time.Second)
		c.expect(api.StartupComplete, "False/Starting")
		c.expect(api.Healthy, "True")
	}
}

func TestStartupIsLatched(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.editPod(0, func(p *evidence.Pod) { p.Ready, p.WasReady = false, false })
	c.wait(time.Hour)
	c.expect(api.StartupComplete, "True")
}

func TestReadinessAloneDoesNotCompleteAStartThatIsInTheLog(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.restartContainer(0, evidence.Exit{})
	c.log(0, versionLine)
	c.makeReady()
	c.expect(api.StartupComplete, "False/Starting")

	c.readyz(evidence.Readiness{Failing: []string{"poststarthook/rbac/bootstrap-roles"}})
	c.wait(3 * time.Minute)
	c.expect(api.Healthy, "False/StartupStalled")
	c.expectFindings("StartupStalled cp1 x1!")
	if evidence := c.status.Findings[0].Evidence; !strings.Contains(evidence, "rbac/bootstrap-roles") {
		t.Errorf("the evidence %q does not say what the start waits for", evidence)
	}
	c.log(0, bootstrappedLine)
	c.expect(api.Healthy, "True")
	c.expectFindings("StartupStalled cp1 x1")
}

func TestAStaleReadyPodDoesNotCompleteTheNextStart(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.log(0, versionLine, bootstrappedLine)
	c.expect(api.StartupComplete, "False/Starting")
}

func TestACrashLoopStaysFailedUntilAStartCompletes(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.restartContainer(0, evidence.Exit{})
	for range 2 {
		c.log(0, versionLine)
		c.wait(20 * time.Second)
		c.log(0, noEtcdLine)
		c.restartContainer(0, evidence.Exit{Code: 255})
		c.expect(api.StartupComplete, "False/StartupFailed")
	}
	if want := "cp1 failed to start: etcd is unreachable"; c.status.Summary != want {
		t.Errorf("the summary is %q, want %q", c.status.Summary, want)
	}
	c.log(0, versionLine, bootstrappedLine)
	c.makeReady()
	c.expect(api.StartupComplete, "True")
	c.expectFindings("EtcdError etcd Unreachable x2!", "ServerCrashed cp1 Error x2!", "StartupFailed cp1 EtcdUnreachable x2")
}

func TestAnExitThatLogsNothingIsReportedFromThePod(t *testing.T) {
	for want, exit := range map[string]evidence.Exit{
		"ServerCrashed cp1 OOMKilled x1!": {Code: exitKilled, OOMKilled: true},
		"ServerCrashed cp1 Error x1!":     {Code: exitKilled},
	} {
		c := newCluster(t, 1, api.LogHealthReportSpec{})
		c.restartContainer(0, exit)
		c.makeReady()
		c.expectFindings(want)
		c.wait(6 * time.Minute)
		c.expect(api.Healthy, "True")
	}
}

func TestAServerIsMissingOnlyPastTheDeadline(t *testing.T) {
	for _, servers := range []int{1, 3} {
		c := newCluster(t, servers, api.LogHealthReportSpec{Target: api.Target{MinInstances: int32(servers)}})
		all := c.pods
		c.pods = all[1:]
		c.syncPods()
		c.wait(time.Minute)
		c.expect(api.Healthy, "True")
		c.wait(2 * time.Minute)
		c.expect(api.ServersStable, "False/ServerMissing")
		c.expectFindings("ServerMissing cp1 x1!")
		c.pods = all
		c.syncPods()
		c.connect()
		c.expect(api.Healthy, "True")
	}
}

func TestAPodWhoseContainerNeverStartsIsStalled(t *testing.T) {
	c := newCluster(t, 3, api.LogHealthReportSpec{})
	c.log(0, shutdownLine)
	c.interrupt(0, api.ReasonNotRunning)
	c.wait(10 * time.Second)
	c.editPod(0, func(p *evidence.Pod) {
		p.Created, p.Started, p.Stopped, p.Waiting, p.Ready, p.WasReady = c.now, time.Time{}, true, "ImagePullBackOff", false, false
	})
	c.expect(api.Healthy, "True")
	c.wait(3 * time.Minute)
	c.expectFindings("StartupStalled cp1 x1!")
	if evidence := c.status.Findings[0].Evidence; !strings.Contains(evidence, "ImagePullBackOff") {
		t.Errorf("the evidence %q does not say why", evidence)
	}
}

func TestACrashLoopWithNoReadinessProbeDoesNotFlap(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.restartContainer(0, evidence.Exit{})
	c.log(0, versionLine, noEtcdLine)
	c.interrupt(0, api.ReasonNotRunning)
	for _, stage := range []func(){
		func() { c.restartContainer(0, evidence.Exit{Code: 255}) },
		c.makeReady,
		c.connect,
		func() { c.wait(20 * time.Second) },
		func() { c.log(0, versionLine) },
	} {
		stage()
		c.expect(api.StartupComplete, "False/StartupFailed")
	}
}

func TestAServerThatLeftLongAgoIsNotBlamed(t *testing.T) {
	c := newCluster(t, 2, api.LogHealthReportSpec{})
	c.pods = c.pods[1:]
	c.syncPods()
	c.wait(time.Hour)
	c.editSpec(func(spec *api.LogHealthReportSpec) { spec.Target.MinInstances = 2 })
	c.wait(3 * time.Minute)
	c.expectFindings("ServerMissing kube-apiserver x1!")
}

func TestACrashCountsThoughTheNextComesBeforeItsLogIsRead(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.interrupt(0, api.ReasonKubeletUnreachable)
	c.restartContainer(0, evidence.Exit{Code: 1})
	c.restartContainer(0, evidence.Exit{Code: 1})
	c.connect()
	c.expectFindings("ServerCrashed cp1 Error x2!")
}
