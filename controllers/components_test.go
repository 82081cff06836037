package controllers

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/testcluster"
)

// component creates a pod as kubeadm would.
func (f *fixture) component(name evidence.Component) *testcluster.Pod {
	f.Helper()
	pod, err := f.cluster.CreatePod(f.Context(), testcluster.PodOptions{
		Name: string(name) + "-cp1", Container: string(name), Flags: []string{"--leader-elect=true"}, Log: []string{"starting"},
		Labels: map[string]string{"component": string(name), "tier": "control-plane"},
	})
	f.must(err)
	return pod
}

// lead renews a controller's Lease until the result is called.
func (f *fixture) lead(name evidence.Component) (stop func()) {
	f.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: string(name)}}
	f.must(f.cluster.Client.Create(f.Context(), lease))
	return f.repeat(2*time.Second, func(ctx context.Context) {
		lease.Spec.RenewTime = new(metav1.NowMicro())
		if err := f.cluster.Client.Update(ctx, lease); err != nil {
			f.Error(err)
		}
	})
}

func TestTheOtherComponentsAreFollowed(t *testing.T) {
	// This server ends watches when it stops, but waits a minute for anything else.
	f := ownCluster(t, testcluster.Options{APIServerFlags: []string{"--shutdown-send-retry-after=false", "--shutdown-watch-termination-grace-period=5s"}})
	operator := f.ownOperator()
	_, err := f.cluster.APIServer.Present(t.Context(), testcluster.PodOptions{})
	f.must(err)
	etcd, scheduler := f.component(evidence.Etcd), f.component(evidence.Scheduler)
	f.component(evidence.ControllerManager)
	stopManager, stopScheduler := f.lead(evidence.ControllerManager), f.lead(evidence.Scheduler)
	f.create("{target: {namespace: kube-system}}")
	f.expect(isTrue(api.ControllersHealthy))

	stopScheduler()
	f.must(scheduler.Restart(t.Context(), testcluster.Exit{}))
	for range 3 {
		f.must(testcluster.Sleep(t.Context(), 2*time.Second))
		f.must(scheduler.Log("Error: unknown flag: --port"))
		f.must(scheduler.Restart(t.Context(), testcluster.Exit{Code: 1}))
	}
	f.expect(isFalse(api.ControllersHealthy, api.ControllerDown), says(api.ControllersHealthy, "kube-scheduler-cp1", "unknown flag: --port"))

	logs := func(fields string) {
		f.must(etcd.Log(fmt.Sprintf(`{"level":"warn","ts":%q,%s}`, time.Now().Format(time.RFC3339Nano), fields)))
	}
	const slowSync = `"msg":"slow fdatasync","took":"6s"`
	logs(slowSync)
	f.expect(says(api.Healthy, "the disk of etcd-cp1 is slow"))
	f.must(operator.Kill())
	logs(slowSync)
	logs(`"msg":"found hash mismatch"`)
	f.must(operator.Start(t.Context()))
	f.expect(testcluster.Findings{Cause: api.CauseCorrupt}.Listed())
	f.check(testcluster.Findings{Cause: api.CauseSlowDisk}.Total(2), testcluster.Findings{Type: api.ControllerDown}.Total(1))

	stopManager()
	f.expectStreams(etcd, 1)
	f.must(f.cluster.APIServer.Stop())
	log, err := f.cluster.APIServer.Log()
	f.must(err)
	if _, last, stopped := strings.Cut(log, "Stopped listening on"); !stopped || strings.Contains(last, "Failed to shutdown server") {
		t.Errorf("the shutdown was not clean:\n%s", last)
	}
}
