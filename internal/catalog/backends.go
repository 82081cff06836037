package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

var webhookUnavailable = Kind{
	Type: api.WebhookUnavailable, Condition: api.WebhooksHealthy,
	statement: is("%s", "unavailable"),
}

var webhookCanDeadlock = Kind{
	Type: api.WebhookCanDeadlock, Condition: api.RiskFree,
	statement: timeless("%s can block its own repair"),
}

var backendCauses = map[api.Cause]phrase{}

var backendLinks = map[api.LinkReason]link{}
