package cluster

import (
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

func TestARefusalIsBlamedOnWhoeverRefused(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	cluster, err := testcluster.Start(t.Context(), testcluster.Options{NoCRD: true})
	must(err)
	t.Cleanup(func() { must(cluster.Stop()) })
	pod, err := cluster.CreatePod(t.Context(), testcluster.PodOptions{})
	must(err)

	admin, noRole, badToken := cluster.Config, rest.CopyConfig(cluster.Config), rest.AnonymousClientConfig(cluster.Config)
	noRole.Impersonate.UserName, badToken.BearerToken = "nobody", "expired"
	for _, test := range []struct {
		reader  *rest.Config
		kubelet testcluster.Refusal
		reason  api.Reason
		says    string
	}{
		{admin, testcluster.Unauthenticated, api.ReasonKubeletError, "the kubelet's client CA"},
		{admin, testcluster.NoProxyRight, api.ReasonKubeletError, "get on nodes/proxy"},
		{admin, testcluster.AuthorizationFailed, api.ReasonKubeletUnreachable, "the kubelet cannot check"},
		{admin, testcluster.Refusal{Code: http.StatusServiceUnavailable}, api.ReasonKubeletUnreachable, "unable to handle"},
		{admin, testcluster.Refusal{Code: http.StatusNotFound}, api.ReasonNotRunning, "could not find"},
		{noRole, testcluster.NoProxyRight, api.ReasonForbidden, "is forbidden"},
		{badToken, testcluster.Unauthenticated, api.ReasonForbidden, "rejects the reader's credentials"},
	} {
		cluster.Kubelet.Refuse(test.kubelet)
		client, err := corev1client.NewForConfig(test.reader)
		must(err)
		body, err := client.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{}).Stream(t.Context())
		if err == nil {
			must(body.Close())
			t.Fatalf("the log is served in spite of %+v", test.kubelet)
		}
		if got := Explain(err, time.Time{}); got.Reason != test.reason || !strings.Contains(got.Message+" "+got.Advice, test.says) {
			t.Errorf("Explain(%v) = %+v, want %s and %q", err, got, test.reason, test.says)
		}
	}
}
