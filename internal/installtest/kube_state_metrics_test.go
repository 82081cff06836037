//go:build ksm

package installtest

import (
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// kube-state-metrics takes minutes to compile, so this test has a target of its own: make test-ksm.
func TestKubeStateMetrics(t *testing.T) {
	ctx := t.Context()
	cluster := startCluster(t, testcluster.Options{})
	_, err := cluster.APIServer.Present(ctx, testcluster.PodOptions{})
	must(t, err)
	createReport(t, cluster, "prod", v1alpha1.LogHealthReportSpec{Probe: v1alpha1.ProbeDisabled})
	operator, err := cluster.StartOperator(ctx)
	must(t, err)
	failWebhook(t, cluster)
	waitForReport(t, cluster, "prod", testcluster.IsFalse(v1alpha1.WebhooksHealthy, v1alpha1.WebhookFailedClosed),
		testcluster.IsUnknown(v1alpha1.EtcdHealthy, v1alpha1.ReasonLatencyNotLogged))
	must(t, operator.Stop())
	createReport(t, cluster, "unseen", v1alpha1.LogHealthReportSpec{})

	role := get[rbacv1.ClusterRole](t, kustomize(t, "kube-state-metrics"), "ClusterRole/loghealth-kube-state-metrics")
	must(t, cluster.Grant(ctx, "", role.Name, role.Rules...))
	address := freeAddress(t)
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	_, telemetryPort, err := net.SplitHostPort(freeAddress(t))
	must(t, err)
	serve(t, filepath.Join(config(t), "kube-state-metrics"), "kube-state-metrics", "--kubeconfig="+cluster.OperatorKubeconfig,
		"--custom-resource-state-only", "--custom-resource-state-config-file=custom_resource_state.yaml",
		"--host="+host, "--port="+port, "--telemetry-host="+host, "--telemetry-port="+telemetryPort)

	server := startPrometheus(t, "kube-state-metrics", address, "kube-state-metrics")
	for _, query := range []string{
		`ALERTS{alertname="LogHealthConditionFalse", report="prod", type="WebhooksHealthy", reason="WebhookFailedClosed"}`,
		`ALERTS{alertname="LogHealthConditionUnknown", report="prod", reason="LatencyNotLogged"}`,
		`ALERTS{alertname="LogHealthReportStale", report="unseen"}`,
		`kube_loghealthreport_status_condition{report="prod", type="EtcdHealthy", status="False"} == 0`,
		`abs(time() - kube_loghealthreport_status_last_evaluated_timestamp_seconds{report="prod"}) < 300`,
	} {
		server.waitFor(t, query)
	}
}

// serve runs a program in dir until the test ends, and shows its output if the test fails.
func serve(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	must(t, cmd.Start())
	t.Cleanup(func() {
		if err := cmd.Wait(); t.Failed() {
			t.Logf("%s ended with %v:\n%s", program, err, &output)
		}
	})
}

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := testcluster.FreeAddress()
	must(t, err)
	return address
}
