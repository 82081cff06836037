package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

// plane is a cluster with one pod of each component. The stories happen to the scheduler.
type plane struct {
	*cluster
	components map[evidence.Component][]evidence.Pod
	sinks      map[string]evidence.LogSink
	// leading makes the scheduler renew its Lease, and leaseFailure keeps both from being read.
	leading      bool
	renewed      time.Time
	leaseFailure *evidence.Failure
	// refusingWrites keeps the controller manager from renewing its Lease.
	refusingWrites bool
	managerRenewed time.Time
}

func componentPod(name evidence.Component, node string) evidence.Pod {
	return evidence.Pod{
		ServerID: evidence.ServerID{Namespace: "kube-system", Name: string(name) + "-" + node, Container: string(name)},
		Ready:    true, Started: start.Add(-time.Hour), Created: start.Add(-time.Hour), HoldsLease: name != evidence.Etcd,
	}
}

func staticServer(t *testing.T) *cluster {
	t.Helper()
	pods := readyPods(1)
	pods[0].Static = true
	return newClusterOf(t, pods, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
}

func newPlane(t *testing.T) *plane {
	t.Helper()
	p := &plane{cluster: staticServer(t), components: map[evidence.Component][]evidence.Pod{}, leading: true}
	for _, name := range evidence.Components {
		p.components[name] = []evidence.Pod{componentPod(name, "cp1")}
	}
	p.open()
	p.pass(20 * time.Second)
	p.expect(api.ControllersHealthy, "True")
	return p
}

func (p *plane) open() {
	p.engine.OpenComponents(p.now)
	p.sinks = map[string]evidence.LogSink{}
	p.publish()
}

func (p *plane) publish() {
	for name, pods := range p.components {
		for _, pod := range p.engine.SetComponentPods(name, pods, p.now) {
			p.sinks[pod.Name], _ = p.engine.OpenComponentLog(pod.ServerID, p.now)
		}
	}
}

// pass is wait, with the components' sources at work.
func (p *plane) pass(d time.Duration) {
	for range d / time.Second {
		for _, sink := range p.sinks {
			sink.SetCoverage(evidence.Coverage{Through: p.now})
		}
		if p.leading {
			p.renewed = p.now
		}
		if !p.refusingWrites {
			p.managerRenewed = p.now
		}
		if p.now.Sub(start)%evidence.LeasePeriod == 0 {
			p.engine.SetLease(evidence.ControllerManager, evidence.Lease{Read: p.now, Renewed: p.managerRenewed, Failure: p.leaseFailure})
			p.engine.SetLease(evidence.Scheduler, evidence.Lease{Read: p.now, Renewed: p.renewed, Failure: p.leaseFailure})
		}
		p.wait(time.Second)
	}
}

// passWithout lets time pass, and fails if ControllersHealthy ever has a status.
func (p *plane) passWithout(status metav1.ConditionStatus, d time.Duration) {
	p.t.Helper()
	for range d / time.Second {
		if p.pass(time.Second); p.condition(api.ControllersHealthy).Status == status {
			p.t.Fatalf("ControllersHealthy became %s: %s", status, p.condition(api.ControllersHealthy).Message)
		}
	}
}

func (p *plane) write(pod string, lines ...string) {
	var records []logline.Record
	assembler := logline.NewAssembler(func(r *logline.Record) { records = append(records, *r) })
	for _, line := range lines {
		assembler.Add(&logline.Line{Text: line, Time: p.now})
	}
	assembler.Flush()
	p.sinks[pod].Commit(evidence.LogBatch{Received: p.now, Records: records, Resume: json.RawMessage(`"here"`)})
}

// crash has the last of the scheduler's pods start, log and fail.
func (p *plane) crash(lines ...string) {
	pods := p.components[evidence.Scheduler]
	pod := &pods[len(pods)-1]
	p.write(pod.Name, lines...)
	pod.Restarts++
	pod.Ready, pod.Stopped, pod.Started = false, true, p.now
	pod.LastExit = evidence.Exit{Started: p.now, Finished: p.now, Ordinal: pod.Restarts, Code: 1}
	p.publish()
	p.pass(10 * time.Second)
}

func (p *plane) restartOperator() {
	p.t.Helper()
	if err := p.cluster.restartOperator(new(p.stored())); err != nil {
		p.t.Fatal(err)
	}
	p.wait(time.Second)
	p.syncPods()
	p.connect()
	p.open()
}

func (c *cluster) expectSummary(want string) {
	c.t.Helper()
	if c.status.Summary != want {
		c.t.Fatalf("the summary is %q, want %q", c.status.Summary, want)
	}
}

const (
	wrongFlagLine = "Error: unknown flag: --port"
	slowSyncLine  = `{"level":"warn","ts":"2026-03-01T12:00:00Z","caller":"wal/wal.go:1","msg":"slow fdatasync","took":"2.5s"}`
	electionLine  = `{"level":"info","ts":"2026-03-01T12:00:00Z","msg":"a1 is starting a new election at term 2"}`
	leaseLostLine = `E0301 12:00:00.000000       1 server.go:1] "Leaderelection lost"`
)

func TestAControllerThatNothingLeadsIsDown(t *testing.T) {
	for want, fault := range map[string]func(*plane){
		"NoLeader":     func(*plane) {},
		"NoRunningPod": func(p *plane) { p.components[evidence.Scheduler] = nil },
		"OOMKilled": func(p *plane) {
			pod := &p.components[evidence.Scheduler][0]
			pod.Ready, pod.Stopped, pod.LastExit = false, true, evidence.Exit{Started: pod.Started, Finished: p.now, OOMKilled: true, Code: exitKilled}
		},
	} {
		t.Run(want, func(t *testing.T) {
			p := newPlane(t)
			p.leading = false
			fault(p)
			p.publish()
			p.pass(75 * time.Second)
			p.expectFindings("ControllerDown kube-scheduler " + want + " x1!")

			p.restartOperator()
			p.passWithout(metav1.ConditionTrue, 2*time.Minute)
			p.expectFindings("ControllerDown kube-scheduler " + want + " x1!")

			p.leading = true
			p.pass(11 * time.Second)
			p.expect(api.Healthy, "True")
		})
	}
}

func TestACrashLoopNamesItsError(t *testing.T) {
	p := newPlane(t)
	p.leading = false
	for range loopLength {
		p.expect(api.Healthy, "True")
		p.crash(wrongFlagLine)
	}
	const want = "kube-scheduler is down: Pod kube-system/kube-scheduler-cp1 exits with unknown flag: --port"
	p.expectSummary(want)
	p.restartOperator()
	p.pass(20 * time.Second)
	p.expectSummary(want)
	p.expectFindings("ControllerDown kube-scheduler FatalError x1!")

	p.pass(time.Minute)
	mended := componentPod(evidence.Scheduler, "cp1")
	mended.Started = p.now
	p.components[evidence.Scheduler] = []evidence.Pod{mended}
	p.publish()
	p.passWithout(metav1.ConditionTrue, 20*time.Second)
	p.leading = true
	p.pass(11 * time.Second)
	p.expectFindings("ControllerDown kube-scheduler FatalError x1")
}

func TestACrashLoopEndsThoughTheLeaseIsForbidden(t *testing.T) {
	p := newPlane(t)
	p.leaseFailure = &evidence.Failure{Reason: api.ReasonForbidden, Message: "forbidden", Since: p.now}
	for range loopLength {
		p.crash(wrongFlagLine)
	}
	mended := componentPod(evidence.Scheduler, "cp1")
	mended.Started = p.now
	p.components[evidence.Scheduler] = []evidence.Pod{mended}
	p.publish()
	p.pass(settledAfter - time.Second)
	p.expect(api.ControllersHealthy, "False")
	p.pass(2 * time.Second)
	p.expect(api.ControllersHealthy, "Unknown/Forbidden")
}

// campaign has a member stand for election in vain.
func (p *plane) campaign(member string, d time.Duration) {
	for range d / time.Second {
		p.write(member, electionLine)
		p.pass(time.Second)
	}
}

func TestEtcdExcusesAControllerOnlyWhileNoLeaseIsRenewed(t *testing.T) {
	for _, refusingWrites := range []bool{false, true} {
		p := newPlane(t)
		p.leading, p.refusingWrites = false, refusingWrites
		p.campaign("etcd-cp1", 2*time.Minute)
		if got := p.condition(api.ControllersHealthy); (got.Status == metav1.ConditionFalse) == refusingWrites {
			t.Errorf("etcd refuses writes: %t, but ControllersHealthy is %s: %s", refusingWrites, got.Status, got.Message)
		}
	}
}

func TestALateSlowSyncDoesNotExplainAnOutage(t *testing.T) {
	p := newPlane(t)
	p.campaign("etcd-cp1", 2*time.Minute)
	p.write("etcd-cp1", slowSyncLine)
	p.campaign("etcd-cp1", 2*time.Second)
	p.expectSummary("etcd at etcd-cp1 is failing: no leader")
}

func TestACrashLoopBesideALeaderIsOnlyListed(t *testing.T) {
	p := newPlane(t)
	p.components[evidence.Scheduler] = append(p.components[evidence.Scheduler], componentPod(evidence.Scheduler, "cp2"))
	p.publish()
	for range 2 * loopLength {
		p.crash(wrongFlagLine)
	}
	p.restartOperator()
	p.pass(20 * time.Second)
	p.expect(api.Healthy, "True")
	p.expectFindings("ControllerDown kube-scheduler-cp2 FatalError x1")
}

func TestWhatOnlyLooksLikeAControllerThatIsDown(t *testing.T) {
	for name, story := range map[string]func(*plane){
		"a hand-over": func(p *plane) { p.passWithout(metav1.ConditionUnknown, 20*time.Second) },
		"a restart of the API server": func(p *plane) {
			p.leaseFailure = &evidence.Failure{Reason: api.ReasonAPIServerUnreachable, Since: p.now}
			p.pass(10 * time.Second)
			p.crash(leaseLostLine)
			p.pass(20 * time.Second)
			p.leaseFailure = nil
			p.passWithout(metav1.ConditionUnknown, 50*time.Second)
		},
		"crashes while no API server is ready": func(p *plane) {
			p.editPod(0, func(pod *evidence.Pod) { pod.Ready = false })
			for range 3 * loopLength {
				p.crash("Error: connection refused")
			}
		},
		"a full etcd": func(p *plane) {
			p.refusingWrites = true
			for range 10 {
				p.write("etcd-cp1", `{"level":"warn","ts":"2026-03-01T12:00:00Z","msg":"failed to apply request","error":"etcdserver: no space"}`)
				p.pass(20 * time.Second)
			}
			p.expect(api.EtcdHealthy, "False")
		},
		"leader election turned off": func(p *plane) {
			p.pass(2 * time.Second)
			pod := &p.components[evidence.Scheduler][0]
			pod.HoldsLease, pod.Started = false, p.now
			p.publish()
			p.passWithout(metav1.ConditionUnknown, 5*time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlane(t)
			p.leading = false
			story(p)
			p.leading, p.refusingWrites = true, false
			p.pass(20 * time.Second)
			p.expect(api.ControllersHealthy, "True")
			if slices.ContainsFunc(p.status.Findings, func(f api.Finding) bool { return f.Type == api.ControllerDown }) {
				t.Errorf("a controller is blamed: %+v", p.status.Findings)
			}
		})
	}
}

func TestASlowDiskLeadsItsEffects(t *testing.T) {
	p := newPlane(t)
	for range 3 {
		p.log(0, etcdTrace("leases", 6000))
		p.write("etcd-cp1", slowSyncLine, electionLine)
		p.pass(5 * time.Second)
	}
	p.crash(leaseLostLine)
	p.restartOperator()
	p.pass(time.Second)
	p.expectSummary("etcd is slow to answer: the disk of etcd-cp1 is slow")
	p.expectFindings("EtcdSlow etcd-cp1 SlowDisk x3!", "EtcdError etcd-cp1 MemberLeaderless x2!", "EtcdSlow leases Stalled x3!", "ControllerDown kube-scheduler LeaseLost x1")
	for _, f := range p.status.Findings {
		if len(f.CausedBy) != 1 || f.CausedBy[0].Name != "etcd-cp1" {
			t.Errorf("%s %s is caused by %v", f.Type, f.Cause, f.CausedBy)
		}
	}

	p.pass(10 * time.Second)
	p.write("etcd-cp1", electionLine)
	p.pass(time.Second)
	p.expectSummary("etcd at etcd-cp1 is failing: no leader")
}

func TestASlowDiskDoesNotExplainWhatCameBeforeIt(t *testing.T) {
	for slowFrom, want := range map[int]string{0: "the disk of etcd-cp1 is slow", 8: "no leader"} {
		p := newPlane(t)
		p.leading = false
		for i := range 10 {
			if i >= slowFrom {
				p.write("etcd-cp1", slowSyncLine)
			}
			p.pass(10 * time.Second)
		}
		if got := p.condition(api.ControllersHealthy).Message; got != "kube-scheduler is down: "+want {
			t.Errorf("got %q, want it to say %q", got, want)
		}
	}
}

func TestAComponentsLogIsTakenUpWhereItWasLeft(t *testing.T) {
	p := newPlane(t)
	p.write("etcd-cp1", slowSyncLine)
	old, pods := p.sinks["etcd-cp1"], p.components[evidence.Etcd]
	p.engine.SetComponentPods(evidence.Etcd, nil, p.now)
	old.Commit(evidence.LogBatch{Resume: json.RawMessage(`"too far"`)})
	p.restartOperator()
	if _, from := p.engine.OpenComponentLog(pods[0].ServerID, p.now); fmt.Sprintf("%s", from.Resume) != `"here"` {
		t.Errorf("the log is taken up at %s", from.Resume)
	}
}

func TestComponentsThatCannotBeRead(t *testing.T) {
	forbidden := evidence.Failure{Reason: api.ReasonForbidden, Message: "forbidden", Since: start}
	state := func(c *cluster, signal api.Signal) api.CoverageState {
		return c.status.Coverage[slices.IndexFunc(c.status.Coverage, func(s api.SignalCoverage) bool { return s.Signal == signal })].State
	}
	for name, list := range map[string]func(*cluster, evidence.Component){
		"there are none":        func(c *cluster, name evidence.Component) { c.engine.SetComponentPods(name, nil, c.now) },
		"they cannot be listed": func(c *cluster, name evidence.Component) { c.engine.ComponentPodsFailed(name, forbidden) },
		"they are being listed": func(*cluster, evidence.Component) {},
	} {
		c := staticServer(t)
		c.engine.OpenComponents(c.now)
		for _, component := range evidence.Components {
			list(c, component)
		}
		c.wait(2 * time.Minute)
		c.expect(api.Healthy, "True")
		if meta.FindStatusCondition(c.status.Conditions, string(api.ControllersHealthy)) != nil || state(c, api.SignalControllers) != api.CoverageUnavailable {
			t.Errorf("%s: %+v", name, c.status)
		}
	}

	p := newPlane(t)
	p.sinks["etcd-cp1"].SetCoverage(evidence.Coverage{Failure: &forbidden})
	p.wait(time.Second)
	p.expect(api.Healthy, "True")
	if got := state(p.cluster, api.SignalEtcdLog); got != api.CoverageUnavailable {
		t.Errorf("etcd's log is %s", got)
	}
	p.leaseFailure = &forbidden
	p.pass(11 * time.Second)
	p.expect(api.ControllersHealthy, "Unknown/Forbidden")
}

func TestOneLookAtALease(t *testing.T) {
	for age, want := range map[time.Duration]string{2 * time.Second: "True", 40 * time.Second: "Unknown", 2 * time.Minute: "False"} {
		c := staticServer(t)
		c.engine.OpenComponents(c.now)
		for _, name := range evidence.Controllers {
			c.engine.SetComponentPods(name, []evidence.Pod{componentPod(name, "cp1")}, c.now)
			c.engine.SetLease(name, evidence.Lease{Read: c.now, Renewed: c.now.Add(-age), Final: true})
		}
		c.wait(0)
		c.expect(api.ControllersHealthy, want)
	}
}
