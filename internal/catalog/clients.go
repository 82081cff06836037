package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

var requestsThrottled = Kind{
	Type: api.RequestsThrottled, Condition: api.RequestsHealthy, Threshold: 5,
	statement: phrase{"requests are being throttled in %s", "requests were throttled in %s"},
}

var clientCauses = map[api.Cause]phrase{}

var clientLinks = map[api.LinkReason]link{}
