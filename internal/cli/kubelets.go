package cli

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"loghealth.dev/loghealth/internal/engine"
	"loghealth.dev/loghealth/internal/source/objects"
)

// lookUpKubelets reads the nodes of the kubelets that the logs show to be unreachable.
func lookUpKubelets(ctx context.Context, client rest.Interface, e *engine.Engine) {
	for _, kubelet := range e.UnreachableKubelets(time.Now()) {
		if node, found := objects.NodeOf(ctx, client, kubelet); found {
			e.SetKubeletNode(kubelet.Host, node, time.Now())
		}
	}
}
