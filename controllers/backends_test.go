package controllers

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

func (f *fixture) createObject(manifest string) {
	f.Helper()
	var object unstructured.Unstructured
	f.must(yaml.Unmarshal([]byte(manifest), &object))
	f.must(f.cluster.Client.Create(f.Context(), &object))
}

// backendFixture watches the real API server of a cluster of its own, since every report of a cluster sees its webhooks.
func backendFixture(t *testing.T) *fixture {
	f := ownCluster(t, testcluster.Options{APIServerFlags: []string{testcluster.RouteToEndpoints, "--vmodule=trace=2"}})
	f.ownOperator()
	_, err := f.cluster.APIServer.Present(t.Context(), testcluster.PodOptions{})
	f.must(err)
	f.create("target: {namespace: kube-system}")
	f.expect(isTrue(api.Healthy), isTrue(api.RiskFree))
	return f
}

func TestAFailingWebhookIsFollowedToItsDeployment(t *testing.T) {
	f := backendFixture(t)
	f.expectEvents()
	backend, err := testcluster.CreateCrashingBackend(t.Context(), f.cluster.Client, f.name, "policy")
	f.must(err)
	hook, err := testcluster.StartWebhook(t.Context(), f.cluster.Client, testcluster.WebhookOptions{Name: "policy.example.com"})
	f.must(err)
	f.must(hook.MoveTo(t.Context(), backend))
	began := time.Now()
	report := f.expect(says(api.Healthy, "policy.example.com is failing closed: Deployment "+f.name+"/policy crash-loops (out of memory)"))
	t.Log("named after", time.Since(began))

	f.must(f.operator.Stop())
	f.must(f.operator.Start(t.Context()))
	f.createObject(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: injector}, webhooks: [{
  name: injector.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: ` + f.name + `, name: policy}},
  namespaceSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]},
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]}`)
	f.expect(isFalse(api.RiskFree, api.WebhookCanDeadlock), says(api.RiskFree, "its own pods"), says(api.Healthy, report.Status.Summary))

	f.must(backend.MarkReady(t.Context()))
	began = time.Now()
	f.expect(isTrue(api.Healthy))
	t.Log("cleared after", time.Since(began))
	f.must(hook.Remove(t.Context()))
}

func TestDeadBackendsAreReportedWithNoCall(t *testing.T) {
	f := backendFixture(t)
	f.createObject(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.sales.example.com}, spec: {
  group: sales.example.com, version: v1, groupPriorityMinimum: 100, versionPriority: 1, service: {namespace: shop, name: sales}}}`)
	f.createObject(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {
  group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}, {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}],
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: shop, name: converter}}}}}}`)
	f.createObject(`{apiVersion: v1, kind: Namespace, metadata: {name: stuck}}`)
	_, err := f.cluster.Kubectl(t.Context(), "delete", "namespace", "stuck", "--wait=false")
	f.must(err)
	_, err = f.cluster.Kubectl(t.Context(), "patch", "namespace", "stuck", "--subresource=status", "--type=merge", "--patch", `{"status": {"conditions": [{
  "type": "NamespaceDeletionDiscoveryFailure", "status": "True", "message": "Discovery failed for some groups, 1 failing: unable to retrieve the complete list of server APIs: sales.example.com/v1: stale GroupVersion discovery: sales.example.com/v1"}]}}`)
	f.must(err)

	f.expect(
		says(api.WebhooksHealthy, "Service shop/converter is gone, but CustomResourceDefinition widgets.example.com still calls it"),
		says(api.APIServicesHealthy, "Service shop/sales is gone"),
		holds("the namespace that is held up", func(s *api.LogHealthReportStatus) bool {
			return slices.ContainsFunc(s.Findings, func(f api.Finding) bool { return strings.Contains(f.Hint, "keeps namespace stuck in Terminating") })
		}))

	_, err = f.cluster.Kubectl(t.Context(), "delete", "apiservice/v1.sales.example.com", "crd/widgets.example.com", "--wait=false")
	f.must(err)
	f.expect(isTrue(api.Healthy))
}
