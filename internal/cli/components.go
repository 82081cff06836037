package cli

import (
	"context"

	"loghealth.dev/loghealth/internal/engine"
)

func (*cluster) readComponents(context.Context, *engine.Engine) {}
