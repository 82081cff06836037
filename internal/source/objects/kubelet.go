package objects

import (
	"context"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"loghealth.dev/loghealth/internal/evidence"
)

const nodeLookupTimeout = 10 * time.Second

// NodeOf finds a kubelet's node, with a client for core/v1. It reports false if none is known to have that address.
func NodeOf(ctx context.Context, client rest.Interface, kubelet evidence.Kubelet) (evidence.KubeletNode, bool) {
	ctx, cancel := context.WithTimeout(ctx, nodeLookupTimeout)
	defer cancel()
	// The server answers from its cache, so that a lookup costs etcd nothing.
	list := func(resource, namespace, field, value string) rest.Result {
		return client.Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource).
			Param("fieldSelector", fields.OneTermEqualSelector(field, value).String()).Param("resourceVersion", "0").Do(ctx)
	}

	// Nodes cannot be selected by address, but a pod that runs on one has its name.
	var pods corev1.PodList
	if pod := kubelet.Pod; pod.Name != "" && list("pods", pod.Namespace, metav1.ObjectNameField, pod.Name).Into(&pods) != nil {
		return evidence.KubeletNode{}, false
	}
	_, notAddress := netip.ParseAddr(kubelet.Host)
	if len(pods.Items) == 0 && notAddress == nil && list("pods", metav1.NamespaceSystem, "status.podIP", kubelet.Host).Into(&pods) != nil {
		return evidence.KubeletNode{}, false
	}
	name := kubelet.Host
	if len(pods.Items) > 0 {
		name = pods.Items[0].Spec.NodeName
	}

	var nodes corev1.NodeList
	if list("nodes", "", metav1.ObjectNameField, name).Into(&nodes) != nil || len(nodes.Items) != 1 {
		return evidence.KubeletNode{}, false
	}
	status := &nodes.Items[0].Status
	down := slices.ContainsFunc(status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue
	})
	return evidence.KubeletNode{Name: name, Down: down},
		slices.ContainsFunc(status.Addresses, func(a corev1.NodeAddress) bool { return a.Address == kubelet.Host })
}
