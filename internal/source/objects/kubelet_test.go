package objects

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

func TestAKubeletsNodeIsFoundByItsPodItsAddressOrItsName(t *testing.T) {
	const pod = `{"spec":{"nodeName":"n1"}}`
	items := map[string]string{
		"/api/v1/namespaces/a/pods?metadata.name=b":                  pod,
		"/api/v1/namespaces/kube-system/pods?status.podIP=192.0.2.1": pod,
		"/api/v1/nodes?metadata.name=n1":                             `{"status":{"addresses":[{"address":"192.0.2.1"},{"address":"n1.example.com"}]}}`,
		"/api/v1/nodes?metadata.name=n2":                             `{"status":{"addresses":[{"address":"n2"}],"conditions":[{"type":"Ready","status":"Unknown"}]}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"items":[%s]}`, items[r.URL.Path+"?"+r.FormValue("fieldSelector")])
	}))
	defer server.Close()
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	client, err := rest.RESTClientFor(&rest.Config{Host: server.URL, APIPath: "/api", QPS: -1, ContentConfig: rest.ContentConfig{
		GroupVersion: &corev1.SchemeGroupVersion, NegotiatedSerializer: serializer.NewCodecFactory(scheme).WithoutConversion(),
	}})
	if err != nil {
		t.Fatal(err)
	}

	asked := api.ObjectReference{Kind: api.KindPod, Namespace: "a", Name: "b"}
	for kubelet, want := range map[evidence.Kubelet]evidence.KubeletNode{
		{Host: "n1.example.com", Pod: asked}: {Name: "n1"},
		{Host: "192.0.2.1"}:                  {Name: "n1"},
		{Host: "n2"}:                         {Name: "n2", Down: true},
		{Host: "192.0.2.9"}:                  {},
		{Host: "192.0.2.9", Pod: asked}:      {}, // the pod has moved to another node
	} {
		if got, found := NodeOf(t.Context(), client, kubelet); found != (want.Name != "") || found && got != want {
			t.Errorf("the node of %v is %v (%t), want %v", kubelet, got, found, want)
		}
	}
}
