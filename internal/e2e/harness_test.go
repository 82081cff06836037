//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

const (
	operatorNamespace = "loghealth-system"
	defaultReport     = "kube-apiserver"

	// waitLimit bounds the waits for which nothing promises a time.
	waitLimit = 2 * time.Minute
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// testContext is not cancelled when the test ends, so that cleanups may use the helpers too.
func testContext(tb testing.TB) context.Context {
	tb.Helper()
	return context.WithoutCancel(tb.Context())
}

// run runs a program, such as kubectl or helm, and returns its standard output.
func run(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	output, err := testcluster.Run(testContext(tb), name, args...)
	must(tb, err)
	return output
}

func eventually(tb testing.TB, timeout time.Duration, check func(context.Context) error) {
	tb.Helper()
	must(tb, testcluster.Eventually(testContext(tb), timeout, check))
}

func waitForReport(tb testing.TB, name string, timeout time.Duration, expectations ...testcluster.Expectation) *v1alpha1.LogHealthReport {
	tb.Helper()
	report, err := testcluster.WaitForReport(testContext(tb), admin, name, timeout, expectations...)
	must(tb, err)
	return report
}

// render builds a kustomization of the repository with the image under test, and returns the file.
func render(tb testing.TB, dir string) string {
	tb.Helper()
	manifests := run(tb, "kubectl", "kustomize", testcluster.RepoPath(dir))
	manifests = regexp.MustCompile(`image: loghealth:.*`).ReplaceAllLiteralString(manifests, "image: "+*image)
	path := filepath.Join(tb.TempDir(), "manifests.yaml")
	must(tb, os.WriteFile(path, []byte(manifests), 0o600))
	return path
}

// waitUntilUninstalled waits for what an earlier deploy left to the cluster to finish.
func waitUntilUninstalled(tb testing.TB) {
	tb.Helper()
	for _, object := range []string{"namespace/" + operatorNamespace, "crd/" + v1alpha1.Resource + "." + v1alpha1.GroupVersion.Group} {
		run(tb, "kubectl", "wait", "--for=delete", object, "--timeout", waitLimit.String())
	}
}

// deploy installs config/default until the test ends. It does not wait for the
// removal, which takes a cluster over a minute after an outage.
func deploy(tb testing.TB) {
	tb.Helper()
	waitUntilUninstalled(tb)
	manifests := render(tb, "config/default")
	run(tb, "kubectl", "apply", "--filename", manifests)
	tb.Cleanup(func() {
		if tb.Failed() {
			log, err := testcluster.Run(testContext(tb), "kubectl", "logs", "--namespace", operatorNamespace, "deployment/loghealth", "--tail=100")
			tb.Logf("the operator's log (error: %v):\n%s", err, log)
		}
		run(tb, "kubectl", "delete", "--filename", manifests, "--wait=false")
	})
	waitForReport(tb, defaultReport, waitLimit, testcluster.IsTrue(v1alpha1.Ready))
}

// pod is a pod with one container, as it was when it was looked up.
type pod struct{ *corev1.Pod }

func operatorPod(tb testing.TB) pod {
	tb.Helper()
	return runningPod(tb, operatorNamespace, client.MatchingLabels{"app.kubernetes.io/name": "loghealth"})
}

func controlPlanePod(tb testing.TB, component string) pod {
	tb.Helper()
	return runningPod(tb, "kube-system", client.MatchingLabels{"component": component})
}

// runningPod waits until exactly one pod has the labels, and its container runs.
func runningPod(tb testing.TB, namespace string, labels client.MatchingLabels) pod {
	tb.Helper()
	var pods corev1.PodList
	eventually(tb, waitLimit, func(ctx context.Context) error {
		if err := admin.List(ctx, &pods, client.InNamespace(namespace), labels); err != nil {
			return err
		}
		if len(pods.Items) != 1 {
			return fmt.Errorf("%d pods match %v", len(pods.Items), labels)
		}
		if status := pods.Items[0].Status; status.PodIP == "" || len(status.ContainerStatuses) == 0 || status.ContainerStatuses[0].State.Running == nil {
			return fmt.Errorf("%s is not running: %v", pods.Items[0].Name, status.ContainerStatuses)
		}
		return nil
	})
	return pod{&pods.Items[0]}
}

func (p pod) container() corev1.ContainerStatus {
	return p.Status.ContainerStatuses[0]
}

// signal signals the container through its runtime, so it works without an API server.
func (p pod) signal(tb testing.TB, signal string) {
	tb.Helper()
	run(tb, "ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", signal, strings.TrimPrefix(p.container().ContainerID, "containerd://"))
}

// waitForRestart waits until another container runs in the pod.
func (p pod) waitForRestart(tb testing.TB) {
	tb.Helper()
	now := pod{&corev1.Pod{}}
	eventually(tb, waitLimit, func(ctx context.Context) error {
		if err := admin.Get(ctx, client.ObjectKeyFromObject(p.Pod), now.Pod); err != nil {
			return err
		}
		if status := now.container(); status.ContainerID == p.container().ContainerID || status.State.Running == nil {
			return fmt.Errorf("%s has not restarted: %v", p.Name, status.State)
		}
		return nil
	})
}

// address returns the host and port of one of the container's named ports.
func (p pod) address(portName string) string {
	ports := p.Spec.Containers[0].Ports
	port := ports[slices.IndexFunc(ports, func(port corev1.ContainerPort) bool { return port.Name == portName })]
	return net.JoinHostPort(p.Status.PodIP, strconv.Itoa(int(port.ContainerPort)))
}

// startWebhook registers a webhook until the test ends.
func startWebhook(tb testing.TB, name string) *testcluster.Webhook {
	tb.Helper()
	hook, err := testcluster.StartWebhook(tb.Context(), admin, testcluster.WebhookOptions{Name: name})
	must(tb, err)
	tb.Cleanup(func() { must(tb, hook.Remove(testContext(tb))) })
	return hook
}
