package apiserver

import (
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

var apiServiceMatchers = []matcher{
	{`loading OpenAPI spec for "`, (*Detector).openAPIFailed},
	{`Error updating APIService "`, (*Detector).openAPIFailed},
	{`adding "`, (*Detector).openAPIFailed},
	// It repeats for each client's request, and does not name the APIService.
	{"error resolving ", ignore},
}

// apiServiceCheckFailed handles "<name> failed with: ", and then either
// "failing or missing response from <url>: <error>" or "timed out waiting for <url>".
func (d *Detector) apiServiceCheckFailed(message string) bool {
	name, rest, _ := strings.Cut(firstLine(message), " failed with: ")
	url, err, _ := strings.Cut(rest, ": ")
	var call failedCall
	switch {
	case !redact.IsName(name):
		return false
	case strings.HasPrefix(rest, "timed out waiting for "):
		call.knownError = knownError{"timed out", api.CauseTimeout}
	case !strings.HasPrefix(rest, "failing or missing response from "):
		return false
	case strings.HasPrefix(err, "bad status from "):
		call.knownError = knownError{"bad status", api.CauseBadResponse}
		if code := err[strings.LastIndexByte(err, ' ')+1:]; len(code) == 3 && redact.IsName(code) {
			call.phrase += " " + code
		}
	default:
		call = classifyCall(err)
	}
	call.host = hostOf(url)
	return call.cause == api.CauseCallerGaveUp || d.observeCall(api.APIServiceUnavailable, name, call, "failing or missing response")
}

// openAPIFailed handles the only lines that an APIService with no endpoints causes.
// A spec that is absent or malformed is no outage.
func (d *Detector) openAPIFailed(rest string) bool {
	name, rest, _ := strings.Cut(rest, `"`)
	status, body, _ := strings.Cut(firstLine(rest), ", Body: ")
	var call failedCall
	switch {
	case !redact.IsName(name):
		return false
	case strings.HasSuffix(status, "ResponseCode: 503"):
		// The aggregator's own answer, which says why only if it got as far as dialling.
		call.knownError = knownError{"503 service unavailable", api.CauseUnreachable}
		if hasAnyPrefix(body, "error trying to reach service: ", "Error trying to reach service: ") {
			call.detail = body
			call.knownError, _ = classify(body, transportErrors)
		}
	case strings.Contains(status, "ResponseCode: 5"):
		call.knownError = knownError{"server error", api.CauseBadResponse}
	case strings.HasSuffix(status, "could not get list of group versions for APIService"):
		call.knownError = knownError{"could not get list of group versions", api.CauseUnreachable}
	default:
		return strings.Contains(status, "does not exist")
	}
	return call.cause == api.CauseCallerGaveUp || d.observeCall(api.APIServiceUnavailable, name, call, "loading its OpenAPI spec failed")
}
