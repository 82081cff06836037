package apiserver

import (
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const discoveryLead = "oidc authenticator: initializing plugin: "

// The server asks for its issuer's discovery document every ten seconds until it has one.
var issuerMatchers = []matcher{{discoveryLead, (*Detector).discoveryFailed}}

// issuerAnswers are what is wrong with an answer that did come.
var issuerAnswers = []knownError{
	{"issuer did not match", api.CauseBadResponse},
	{"failed to decode provider discovery object", api.CauseBadResponse},
	{"failed to decode keys", api.CauseBadResponse},
	{"unable to read response body", api.CauseConnectionClosed},
}

func (d *Detector) discoveryFailed(err string) bool {
	d.State.IsAPIServer = true
	d.uninitialized.seeMain()
	return d.observe(issuerFailure("fetching the issuer's discovery document failed", firstLine(err)))
}

// issuerToBlame handles a token that was refused for want of its issuer's configuration or keys.
func (d *Detector) issuerToBlame(reason string) bool {
	if strings.HasPrefix(reason, "oidc: authenticator not initialized") {
		d.uninitialized.keep(evidence.Observation{
			Key:  evidence.Key{Type: api.IssuerUnavailable, Subject: evidence.UnknownSubject, Cause: api.CauseOther},
			Time: d.record.Time, Evidence: constant("oidc: authenticator not initialized"),
		}, maxCompanions)
		return true
	}
	err, found := strings.CutPrefix(reason, "oidc: verify token: failed to verify signature: fetching keys ")
	if !found {
		return false
	}
	if strings.HasPrefix(err, "context ") { // the request ended before the fetch did
		return true
	}
	err = strings.TrimLeft(strings.TrimPrefix(err, "oidc: get keys failed"), ": ")
	o := issuerFailure("fetching the issuer's keys failed", firstLine(err))
	// Each made-up key id has the keys fetched again, so anyone can use up the issuer's rate limit.
	if strings.HasPrefix(err, "429 ") {
		o.Doubt = evidence.SelfMade
	}
	return d.observe(o)
}

func issuerFailure(lead, err string) evidence.Observation {
	call := classifyCall(err)
	if call.url == "" {
		call.knownError, _ = classify(strings.TrimPrefix(withoutQuoted(err), "oidc: "), issuerAnswers)
		if code, _, _ := strings.Cut(err, " "); len(code) == 3 && strings.Trim(code, "0123456789") == "" {
			call.knownError = knownError{"bad status " + code, api.CauseBadResponse}
		} else if _, expected, found := strings.Cut(err, "returned by provider, expected "); found {
			call.host = hostOf(expected)
		}
	}
	return evidence.Observation{
		Key:      evidence.Key{Type: api.IssuerUnavailable, Subject: hostSubject(call.host), Cause: call.cause},
		Object:   call.service(),
		Evidence: func() string { return call.describe(lead) },
	}
}
