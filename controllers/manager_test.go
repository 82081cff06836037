package controllers

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

func TestAReportMovesBetweenShardsWithItsCounts(t *testing.T) {
	f := newFixture(t)
	pod := f.healthy("", testcluster.PodOptions{})
	f.must(pod.Log(failures(3)...))
	before := f.caughtUp(pod)

	first := f.operator
	second := f.ownOperator()
	f.expectMetric("loghealth_streams", nil, 0)
	f.edit("metadata: {labels: {shard: " + f.shard + "}}")
	f.expectMetric("loghealth_streams", nil, 1)
	f.operator = first
	f.expectMetric("loghealth_streams", nil, 0)

	f.operator = second
	f.must(pod.Log(failures(4)...))
	f.caughtUp(pod, failedCalls.Total(7), sameVerdicts(before))
	f.expectStreams(pod, 1)
}

func TestOnlyTheLeaderReadsAndItsSuccessorGoesOn(t *testing.T) {
	f := newFixture(t)
	f.must(f.cluster.Grant(t.Context(), f.name, "lease",
		rbacv1.PolicyRule{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Verbs: []string{"get", "create", "update"}},
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"events"}, Verbs: []string{"create", "patch"}}))
	flags := []string{"--leader-elect", "--leader-election-namespace=" + f.name}
	leader := f.ownOperator(flags...)
	pod := f.healthy("", testcluster.PodOptions{})
	f.ownOperator(flags...)

	f.must(pod.Log(failures(3)...))
	before := f.caughtUp(pod, isFalse(api.Healthy, api.WebhookFailedClosed))
	f.expectMetric("loghealth_streams", nil, 0)

	// The lease is far longer than the test's waitLimit, so it must be released.
	f.must(leader.Stop())
	f.must(pod.Log(failures(4)...))
	f.caughtUp(pod, failedCalls.Total(7), sameVerdicts(before))
	f.expectMetric("loghealth_streams", nil, 1)
}
