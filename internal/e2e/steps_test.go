//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
	"loghealth.dev/loghealth/internal/testcluster"
)

// checkCommand runs a command as it would be pasted into a shell on the node, and matches what it prints.
// Its exit status is ignored, since a failure is often the answer.
func checkCommand(t *testing.T, command, want string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", command)
	shell.Env = append(os.Environ(), "PATH="+testcluster.RepoPath("bin")+":"+os.Getenv("PATH"))
	shell.WaitDelay = time.Second
	if output, err := shell.CombinedOutput(); !regexp.MustCompile(want).Match(output) {
		t.Errorf("%q printed nothing that matches %q (error: %v):\n%s", command, want, err, output)
	}
}

func checkStep(t *testing.T, finding *v1alpha1.Finding, want string) {
	t.Helper()
	checkCommand(t, catalog.NextStep(finding).Command, want)
}

// checkReportedStep checks the step for the symptom alone, since a finding's root comes a moment after it.
func checkReportedStep(t *testing.T, reportName string, findings testcluster.Findings, want string) {
	t.Helper()
	report := waitForReport(t, reportName, waitLimit, findings.Listed())
	finding := findings.In(report)[0]
	finding.CausedBy = nil
	checkStep(t, &finding, want)
}

// testServiceSteps breaks webhooks through their Services. The API server's own pod stands in for theirs.
func testServiceSteps(t *testing.T) {
	server := controlPlanePod(t, "kube-apiserver")
	for name, selector := range map[string]map[string]string{"untrusted": server.Labels, "empty": {"app": "absent"}} {
		create(t, &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: server.Namespace, Name: name},
			Spec:       corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: 443, TargetPort: intstr.FromInt32(6443)}}},
		})
	}

	for _, test := range []struct {
		service string
		cause   v1alpha1.Cause
		want    string
		// root ends the finding's chain, and its step prints wantOfRoot.
		root       v1alpha1.LinkReason
		wantOfRoot string
	}{
		{"gone", v1alpha1.CauseServiceNotFound, `ValidatingWebhookConfiguration +calls-gone +gone.example.com`, v1alpha1.LinkNotFound, `gone.example.com`},
		{"empty", v1alpha1.CauseConnectionRefused, `(?s)Selector: +app=absent.*Endpoints: *(<none>)?\n`, v1alpha1.LinkSelectorMatchesNothing, `component=kube-apiserver`},
		{"untrusted", v1alpha1.CauseTLS, `(?s)issuer=CN ?= ?kubernetes.*notAfter=.*DNS:kubernetes`, v1alpha1.LinkWrongCertificate, `Name: +kube-apiserver-`},
	} {
		t.Run(test.service, func(t *testing.T) {
			name, call := registerServiceWebhook(t, server.Namespace, test.service)
			findings := testcluster.Findings{Type: v1alpha1.WebhookFailedClosed, Subject: name, Cause: test.cause}
			// The webhook and the Service's rules each take a moment to apply.
			eventually(t, waitLimit, func(ctx context.Context) error {
				if call(ctx) == nil {
					return fmt.Errorf("%s is not called", name)
				}
				_, err := testcluster.WaitForReport(ctx, admin, briefReport, 2*time.Second, findings.Listed())
				return err
			})
			checkReportedStep(t, briefReport, findings, test.want)
			// A call that failed before the operator had seen the Service is not explained by it.
			var report *v1alpha1.LogHealthReport
			eventually(t, waitLimit, func(ctx context.Context) (err error) {
				_ = call(ctx)
				report, err = testcluster.WaitForReport(ctx, admin, defaultReport, 2*time.Second, func(report *v1alpha1.LogHealthReport) error {
					if found := findings.In(report); len(found) == 0 || !slices.ContainsFunc(found[0].CausedBy, func(l v1alpha1.Link) bool { return l.Reason == test.root }) {
						return fmt.Errorf("no chain ends in %s", test.root)
					}
					return nil
				})
				return err
			})
			checkStep(t, &findings.In(report)[0], test.wantOfRoot)
		})
	}
}

// create keeps an object in the cluster until the test ends.
func create(t *testing.T, object client.Object) {
	t.Helper()
	must(t, admin.Create(t.Context(), object))
	t.Cleanup(func() { must(t, admin.Delete(testContext(t), object)) })
}

// registerServiceWebhook returns the name of a webhook with no CA bundle, and a function that has it called.
func registerServiceWebhook(t *testing.T, namespace, service string) (string, func(context.Context) error) {
	t.Helper()
	name := service + ".example.com"
	labels := map[string]string{"calls": service}
	create(t, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "calls-" + service},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:           name,
			ClientConfig:   registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: namespace, Name: service}},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: labels},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
			TimeoutSeconds:          new(int32(2)),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	return name, func(ctx context.Context) error {
		return admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: service, Labels: labels}}, client.DryRunAll)
	}
}

func checkSlownessSteps(t *testing.T, hook *testcluster.Webhook) {
	t.Helper()
	checkReportedStep(t, defaultReport, testcluster.Findings{Type: v1alpha1.EtcdSlow}, `wal_fsync_duration_seconds_bucket\{le="0.016"\} \d`)
	checkReportedStep(t, defaultReport, testcluster.Findings{Type: v1alpha1.WebhookSlow, Subject: hook.Name}, `Configuration +\S+ +`+hook.Name)
}

func checkFrozenEtcdSteps(t *testing.T) {
	t.Helper()
	checkStep(t, &v1alpha1.Finding{Type: v1alpha1.EtcdError, Cause: v1alpha1.CauseHealthCheckFailed}, `timed out`)
	checkStep(t, &v1alpha1.Finding{Type: v1alpha1.RequestTimeout}, `error getting data from etcd`)
	// A server that has stalled in its start fails its readiness checks in the same way.
	checkStep(t, &v1alpha1.Finding{Type: v1alpha1.StartupStalled}, `(?m)^\[-\]etcd failed`)
}

// checkCrashStep expects the dead container's last line, although another container has run since.
func checkCrashStep(t *testing.T, crashes testcluster.Findings, dead pod) {
	t.Helper()
	lastLine := run(t, "sh", "-c", "crictl logs --tail=1 "+strings.TrimPrefix(dead.container().ContainerID, "containerd://")+" 2>&1 | tail -n 1")
	if lastLine == "" {
		t.Fatal("the dead container has no log")
	}
	checkReportedStep(t, defaultReport, crashes, regexp.QuoteMeta(lastLine))
}

// In this outage etcd runs, but the API server cannot reach it.
func checkOutageSteps(t *testing.T) {
	t.Helper()
	const running = `Running +etcd `
	checkStep(t, &v1alpha1.Finding{Type: v1alpha1.EtcdError, Cause: v1alpha1.CauseUnreachable}, running)
	checkStep(t, &v1alpha1.Finding{Type: v1alpha1.StartupFailed, Cause: v1alpha1.CauseEtcdUnreachable}, running)
	checkCommand(t, runbookBlock(t, "crictl logs"), `EtcdError \(Unreachable\)`)
}

// runbookBlock returns the runbook's block of shell code that begins with start.
func runbookBlock(t *testing.T, start string) string {
	t.Helper()
	runbook, err := os.ReadFile(testcluster.RepoPath("docs/runbook.md"))
	must(t, err)
	_, rest, found := strings.Cut(string(runbook), "```sh\n"+start)
	if !found {
		t.Fatalf("no block in the runbook begins with %q", start)
	}
	rest, _, _ = strings.Cut(rest, "```")
	return start + rest
}

func TestTheRunbooksFunctions(t *testing.T) {
	functions := runbookBlock(t, "# On etcd's node")
	checkCommand(t, functions+"etcdctl endpoint status -w fields", `"Revision" : \d+`)
	checkCommand(t, functions+"readyz /etcd", `^ok\n$`)
}

// etcd reads its certificate for each handshake, so the API server's open connections are not disturbed.
func TestTheStepForAnUntrustedEtcd(t *testing.T) {
	finding := &v1alpha1.Finding{Type: v1alpha1.EtcdError, Subject: etcdAddress, Cause: v1alpha1.CauseTLS}
	checkStep(t, finding, `"health":"true"`)
	for _, extension := range []string{".crt", ".key"} {
		path := filepath.Join(etcdPKI, "server"+extension)
		must(t, os.Rename(path, path+".saved"))
		t.Cleanup(func() { must(t, os.Rename(path+".saved", path)) })
		run(t, "cp", filepath.Join(etcdPKI, "..", "apiserver"+extension), path)
	}
	checkStep(t, finding, `SSL certificate problem`)
}
