package streamtest

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/engine"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/policy"
	"loghealth.dev/loghealth/internal/source/podlog"
)

// operator is the least that stands around a Follower: a real Engine, and a stored status.
type operator struct {
	t       *testing.T
	kubelet *kubeletModel
	pod     evidence.Pod
	stored  []byte

	engine   *engine.Engine
	follower *podlog.Follower
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// withOperator runs a test on a fake clock. The operator is not started yet.
func withOperator(t *testing.T, test func(*operator, *kubeletModel)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		o := &operator{t: t, kubelet: newKubeletModel(), stored: []byte("{}"), cancel: func() {}, pod: evidence.Pod{
			ServerID:       evidence.ServerID{Namespace: "kube-system", Name: "cp1", Container: "kube-apiserver"},
			NamesAPIServer: true, TracesOn: true, Ready: true, WasReady: true, Started: time.Now().Add(-time.Hour),
		}}
		defer o.kill()
		test(o, o.kubelet)
	})
}

func newEngine() *engine.Engine {
	return engine.New(policy.New(&api.LogHealthReportSpec{}, 0), engine.Options{Pods: true}, time.Now())
}

func (o *operator) start() {
	var status api.LogHealthReportStatus
	o.must(json.Unmarshal(o.stored, &status))
	o.engine = newEngine()
	o.must(o.engine.Restore(&status, time.Now()))
	o.follow()
}

func (o *operator) openLog() (evidence.LogSink, evidence.LogStart) {
	o.engine.SetPods([]evidence.Pod{o.pod}, time.Now())
	return o.engine.OpenLog(o.pod.ServerID, time.Now())
}

// follow replaces the Follower alone, as a recreated mirror pod does.
func (o *operator) follow() {
	sink, start := o.openLog()
	o.kill()
	ctx, cancel := context.WithCancel(o.t.Context())
	o.cancel, o.follower = cancel, podlog.NewFollower(o.kubelet.open, sink, start)
	o.running.Go(func() { o.follower.Run(ctx) })
}

func (o *operator) kill() {
	o.cancel()
	o.running.Wait()
}

func (o *operator) store() {
	_, status, err := o.engine.Store(time.Now())
	o.must(err)
	o.stored, err = json.Marshal(status)
	o.must(err)
}

// after lets time pass, and returns the status then.
func (o *operator) after(d time.Duration) api.LogHealthReportStatus {
	time.Sleep(d)
	synctest.Wait()
	return o.engine.Advance(time.Now())
}

func (o *operator) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o *operator) expectWebhooks(after time.Duration, status metav1.ConditionStatus, reason api.Reason) {
	o.t.Helper()
	got := meta.FindStatusCondition(o.after(after).Conditions, string(api.WebhooksHealthy))
	if got.Status != status || got.Reason != string(reason) {
		o.t.Fatalf("WebhooksHealthy is %s/%s (%s), want %s/%s", got.Status, got.Reason, got.Message, status, reason)
	}
}

func (o *operator) expectCount(after time.Duration, findingType api.FindingType, want int64) {
	o.t.Helper()
	if got := counts(o.after(after).Findings)[findingType]; got != want {
		o.t.Fatalf("%s has a count of %d, want %d", findingType, got, want)
	}
}

func counts(findings []api.Finding) map[api.FindingType]int64 {
	sums := map[api.FindingType]int64{}
	for i := range findings {
		sums[findings[i].Type] += findings[i].Count
	}
	return sums
}

// The lines of each kind of record. id makes them unlike any other's.

func header(severity byte, id int, location string) string {
	return fmt.Sprintf("%c0101 00:00:00.%06d       1 %s] ", severity, id, location)
}

func failedCall(id int) []string {
	return []string{header('W', id, "dispatcher.go:225") + `Failed calling webhook, failing closed a.example.com: failed calling webhook "a.example.com": ` +
		`failed to call webhook: Post "https://a.example.svc:443/?timeout=10s": EOF`}
}

func slowWrite(id int) []string {
	tag := fmt.Sprintf("Trace[%d]: ", id)
	return []string{
		header('I', id, "trace.go:236") + tag + `"Update" resource:leases,verb:PUT (01-Jan-2000 00:00:00.000) (total time: 719ms):`,
		tag + `["GuaranteedUpdate etcd3" key:/leases/a/b,type:*coordination.Lease,resource:leases 719ms (00:00:00.000)`,
		tag + ` ---"Txn call completed" 718ms (00:00:00.718)]`,
		tag + `[719.1ms] [719.1ms] END`,
	}
}

func recoveredPanic(id int) []string {
	return []string{header('E', id, "runtime.go:79") + "Observed a panic: boom", fmt.Sprintf("goroutine %d [running]:", id), fmt.Sprintf("main.handle(%#x)", id)}
}

func chatter(id int) []string {
	return []string{header('I', id, "controller.go:624") + "quota admission added evaluator for: pods"}
}

func opening(id int) []string { return []string{header('I', id, "server.go:148") + "Version: v1.30.3"} }

func fatalError(id int) []string {
	return []string{header('F', id, "hooks.go:204") + `PostStartHook "rbac/bootstrap-roles" failed: timed out`}
}
