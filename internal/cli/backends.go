package cli

import (
	"context"

	"loghealth.dev/loghealth/internal/engine"
)

func (*cluster) readBackends(context.Context, *engine.Engine) {}
