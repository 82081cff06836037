package cli

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"loghealth.dev/loghealth/internal/engine"
	"loghealth.dev/loghealth/internal/source/objects"
)

// readBackends lists the webhooks and APIServices, and then what backs those that turn out to be in trouble.
func (c *cluster) readBackends(ctx context.Context, e *engine.Engine) {
	client, err := c.client(corev1.SchemeGroupVersion)
	if err != nil { // the pods were listed through the same configuration
		return
	}
	listed := objects.ReadBackends(ctx, client)
	e.SetObjects(listed)
	e.Advance(time.Now())
	e.SetObjects(objects.Answer(ctx, client, listed, e.Questions()))
}
