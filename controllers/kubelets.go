package controllers

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"loghealth.dev/loghealth/internal/source/objects"
)

const nodeLookupPeriod = 10 * time.Second

// lookUpKubelets reads the nodes of unreachable kubelets until ctx ends. While there are none, it makes no request.
func (m *monitor) lookUpKubelets(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for _, kubelet := range m.engine.UnreachableKubelets(time.Now()) {
			if node, found := objects.NodeOf(ctx, m.env.core, kubelet); found {
				m.engine.SetKubeletNode(kubelet.Host, node, time.Now())
			}
		}
	}, nodeLookupPeriod)
}
