package controllers

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// Each policy judges the objects that are labelled with its name.
const brokenPolicies = `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NAME}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [RESOURCE]}]}, SPEC}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NAME}, spec: {
  policyName: NAME, validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {policy: NAME}}}}}
`

func TestARealServersOtherProblemsAreNamed(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	issuer := hangUpOnEveryone(t)
	// The server checks its audit file as it starts, and opens it again for the first event.
	auditLog := filepath.Join(dir, "audit.log")
	f := ownCluster(t, testcluster.Options{APIServerFlags: []string{
		"--oidc-issuer-url=https://" + issuer, "--oidc-client-id=a", "--audit-log-path=" + auditLog, "--vmodule=secure_serving=5",
		"--audit-policy-file=" + write("policy.yaml", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, namespaces: [audited]}]"),
	}})
	f.must(os.Remove(auditLog))
	f.must(os.Symlink(filepath.Join(dir, "gone", "audit.log"), auditLog))
	f.ownOperator()
	f.realPod()
	f.create("{probe: Auto}")

	policies := map[string]string{
		"params":  `paramKind: {apiVersion: example.com/v1, kind: Widget}, validations: [{expression: "true"}]`,
		"erring":  `failurePolicy: Ignore, validations: [{expression: "object.data.absent == 'a'"}]`,
		"denying": `validations: [{expression: "false"}]`,
	}
	for name, spec := range policies {
		resource := "configmaps"
		if name == "params" { // it denies all that it matches, whatever its binding selects
			resource = "limitranges"
		}
		manifest := strings.NewReplacer("NAME", name, "RESOURCE", resource, "SPEC", spec).Replace(brokenPolicies)
		_, err := f.cluster.Kubectl(t.Context(), "create", "-f", write(name, manifest))
		f.must(err)
	}
	kubelet := f.node()
	pod := f.pod(testcluster.PodOptions{Name: "app", Labels: map[string]string{"app": "a"}, Kubelet: kubelet})
	f.must(kubelet.Stop())

	garbage, err := json.Marshal(map[string][]byte{"key": []byte("/registry/podtemplates/default/a"), "value": []byte("k8s\x00garbage")})
	f.must(err)
	put, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.cluster.Etcd.URL+"/v3/kv/put", bytes.NewReader(garbage))
	f.must(err)
	response, err := f.cluster.Etcd.Client.Do(put)
	f.must(err)
	f.must(response.Body.Close())

	// These requests are meant to fail.
	f.repeat(time.Second, func(ctx context.Context) {
		create := func(namespace, policy string, size int) {
			_ = f.cluster.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace, GenerateName: "a", Labels: map[string]string{"policy": policy}, Finalizers: slices.Repeat([]string{"a.io/" + strings.Repeat("a", 60)}, size/66),
			}})
		}
		create("audited", "", 0)
		create(f.name, "", 1700<<10)
		create(f.name, "erring", 0)
		create(f.name, "denying", 0)
		_, _ = f.cluster.Kubectl(ctx, "-n", f.name, "logs", pod.Name)
		if conn, err := (&tls.Dialer{}).DialContext(ctx, "tcp", strings.Trim(strings.TrimPrefix(f.cluster.Config.Host, "https://"), "/")); err == nil {
			_ = conn.Close()
		}
	})

	listed := func(selected testcluster.Findings, active bool) testcluster.Expectation {
		return func(report *api.LogHealthReport) error {
			others := report.DeepCopy()
			others.Status.Findings = slices.DeleteFunc(others.Status.Findings, func(f api.Finding) bool { return f.Active != active })
			return selected.Listed()(others)
		}
	}
	f.expect(
		listed(testcluster.Findings{Type: api.IssuerUnavailable, Subject: issuer}, true),
		listed(testcluster.Findings{Type: api.AuditEventsLost, Subject: "log", Cause: api.CauseNotWritable}, true),
		listed(testcluster.Findings{Subject: "paramKind=Widget.example.com", Cause: api.CauseParamKindMissing}, true),
		listed(testcluster.Findings{Subject: "erring", Cause: api.CauseEvaluationFailed}, false),
		testcluster.Findings{Subject: "denying"}.Total(0),
		listed(testcluster.Findings{Type: api.ObjectTooLarge, Cause: api.CauseWriteTooLarge}, false), isTrue(api.EtcdHealthy),
		listed(testcluster.Findings{Type: api.ObjectUndecodable, Subject: "podtemplates"}, true),
		listed(testcluster.Findings{Type: api.CertificateRejected}, false),
		isFalse(api.RequestsHealthy, api.KubeletUnreachable), says(api.RequestsHealthy, "Node "+kubelet.Node),
	)

	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: kubelet.Node}}
	f.must(f.cluster.Client.Status().Patch(t.Context(), node, f.mergePatch(`status: {conditions: [{type: Ready, status: Unknown}]}`)))
	f.expect(isTrue(api.RequestsHealthy), listed(testcluster.Findings{Type: api.KubeletUnreachable}, false))
}

// hangUpOnEveryone returns a loopback address that accepts connections only to close them.
func hangUpOnEveryone(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}
