package installtest

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

const waitLimit = time.Minute

func startCluster(t *testing.T, options testcluster.Options) *testcluster.Cluster {
	t.Helper()
	cluster, err := testcluster.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	return cluster
}

func createReport(t *testing.T, cluster *testcluster.Cluster, name string, spec v1alpha1.LogHealthReportSpec) {
	t.Helper()
	must(t, cluster.Client.Create(t.Context(), &v1alpha1.LogHealthReport{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}))
}

func waitForReport(t *testing.T, cluster *testcluster.Cluster, name string, expectations ...testcluster.Expectation) *v1alpha1.LogHealthReport {
	t.Helper()
	report, err := testcluster.WaitForReport(t.Context(), cluster.Client, name, waitLimit, expectations...)
	must(t, err)
	return report
}

// failWebhook has the API server make one fail-closed call.
func failWebhook(t *testing.T, cluster *testcluster.Cluster) *testcluster.Webhook {
	t.Helper()
	hook, err := testcluster.StartWebhook(t.Context(), cluster.Client, testcluster.WebhookOptions{Name: "policy.example.com"})
	must(t, err)
	must(t, hook.Break())
	if hook.Call(t.Context()) == nil {
		t.Fatal("a broken webhook let a request through")
	}
	return hook
}

func TestDefaultInstall(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, testcluster.Options{NoCRD: true})
	_, err := cluster.Kubectl(t.Context(), "apply", "--kustomize", filepath.Join(config(t), "default"))
	must(t, err)
	_, err = cluster.Kubectl(t.Context(), "wait", "--for=condition=Established", "crd/loghealthreports.loghealth.dev")
	must(t, err)

	t.Run("the pod is restricted", func(t *testing.T) { testRestrictedPod(t, cluster) })
	t.Run("the operator has least privilege", func(t *testing.T) { testLeastPrivilege(t, cluster) })
	t.Run("the documented targets are accepted", func(t *testing.T) { testDocumentedTargets(t, cluster) })
}

func testRestrictedPod(t *testing.T, cluster *testcluster.Cluster) {
	var deployment appsv1.Deployment
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "loghealth"}, &deployment))
	admit := func(spec corev1.PodSpec) error {
		return cluster.Client.Create(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "operator"}, Spec: spec}, client.DryRunAll)
	}

	spec := deployment.Spec.Template.Spec
	must(t, admit(*spec.DeepCopy()))
	if readOnly := spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem; readOnly == nil || !*readOnly {
		t.Error("the root file system is writable")
	}
	spec.SecurityContext = nil
	if err := admit(spec); err == nil || !strings.Contains(err.Error(), `violates PodSecurity "restricted`) {
		t.Errorf("the namespace does not enforce the level: a lax pod got %v", err)
	}
}

func testLeastPrivilege(t *testing.T, cluster *testcluster.Cluster) {
	type request = authorizationv1.ResourceAttributes
	reports := v1alpha1.GroupVersion.Group
	for request, want := range map[request]bool{
		{Verb: "watch", Resource: "pods", Namespace: "kube-system"}:                            true,
		{Verb: "get", Resource: "pods", Subresource: "log", Namespace: "kube-system"}:          true,
		{Verb: "create", Group: "events.k8s.io", Resource: "events", Namespace: "default"}:     true,
		{Verb: "patch", Group: reports, Resource: v1alpha1.Resource, Subresource: "status"}:    true,
		{Verb: "list", Resource: "pods"}:                                                       true,
		{Verb: "list", Resource: "secrets"}:                                                    false,
		{Verb: "list", Resource: "configmaps"}:                                                 false,
		{Verb: "watch", Resource: "pods"}:                                                      false,
		{Verb: "get", Resource: "pods", Subresource: "log", Namespace: "default"}:              false,
		{Verb: "get", Resource: "pods", Subresource: "log", Namespace: namespace}:              false,
		{Verb: "delete", Resource: "pods", Namespace: "kube-system"}:                           false,
		{Verb: "create", Resource: "pods", Subresource: "exec", Namespace: "kube-system"}:      false,
		{Verb: "get", Resource: "secrets", Namespace: "kube-system"}:                           false,
		{Verb: "get", Resource: "nodes", Subresource: "proxy"}:                                 false,
		{Verb: "create", Group: "events.k8s.io", Resource: "events", Namespace: "kube-system"}: false,
	} {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + namespace + ":loghealth", ResourceAttributes: &request,
		}}
		must(t, cluster.Client.Create(t.Context(), review))
		if review.Status.Allowed != want {
			t.Errorf("%+v: allowed is %t", request, review.Status.Allowed)
		}
	}
}

func testDocumentedTargets(t *testing.T, cluster *testcluster.Cluster) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(read(t, "docs/install.md"), -1)
	if len(examples) == 0 {
		t.Fatal("docs/install.md has no chart values")
	}
	for _, values := range examples {
		content, _ := reportsFile(t, chart(t, "loghealth", values[1]))
		for _, report := range decode[[]declaredReport](t, content) {
			createReport(t, cluster, report.Name, report.Spec)
		}
	}
}

func TestOnlyReadingIsAggregated(t *testing.T) {
	t.Parallel()
	objects := kustomize(t, "default")
	var verbs []string
	for key, object := range objects {
		for label := range object.GetLabels() {
			if strings.Contains(label, "/aggregate-to-") {
				for _, rule := range get[rbacv1.ClusterRole](t, objects, key).Rules {
					verbs = append(verbs, rule.Verbs...)
				}
			}
		}
	}
	if got := strings.Join(verbs, " "); got != "get list watch" {
		t.Errorf("the built-in roles gain the verbs %q", got)
	}
}
