package apiserver

import (
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const authorizationSubject = "authorization"

var authMatchers = []matcher{
	{"Unable to authenticate the request", (*Detector).authenticationFailed},
	{"Failed to make webhook authenticator request", authWebhookFailure("authentication")},
	{"Failed to make webhook authorizer request", authWebhookFailure(authorizationSubject)},
}

var certificateErrors = []knownError{
	{"x509: certificate has expired or is not yet valid", api.CauseCertificateExpired},
	{"x509: certificate signed by unknown authority", api.CauseCertificateUntrusted},
	{"verifying certificate", api.CauseCertificateUntrusted},
	{"x509", api.CauseCertificateUntrusted},
}

var tokenErrors = []knownError{
	{"token has expired", api.CauseTokenExpired},
	{"token is expired", api.CauseTokenExpired},
	{"Token has expired", api.CauseTokenExpired},
	{"token has been invalidated", api.CauseTokenInvalid},
	{"token audiences", api.CauseTokenInvalid},
	{"invalid bearer token", api.CauseTokenInvalid},
}

// tokenFault is the start of an authenticator's error that points to a clock, a key or a claim.
type tokenFault struct {
	start, evidence string
	cause           api.Cause
	// doubt is NoDoubt only where the signature has passed, and no holder of a token chooses the fault.
	doubt evidence.Doubt
}

const wrongSignature = "the token's signature matches no signing key"

var tokenFaults = []tokenFault{
	{"service account token is not valid yet", "service account token is not valid yet", api.CauseTokenNotYetValid, evidence.NoDoubt},
	{"service account token is issued in the future", "service account token is issued in the future", api.CauseTokenNotYetValid, evidence.NoDoubt},
	{"oidc: verify token: oidc: current time ", "oidc: the current time is before the token's nbf", api.CauseTokenNotYetValid, evidence.SelfMade},

	{"square/go-jose: error in cryptographic primitive", wrongSignature, api.CauseTokenSignatureInvalid, evidence.SelfMade},
	{"go-jose/go-jose: error in cryptographic primitive", wrongSignature, api.CauseTokenSignatureInvalid, evidence.SelfMade},
	{"invalid signature, no keys found", wrongSignature, api.CauseTokenSignatureInvalid, evidence.SelfMade},
	{"oidc: verify token: failed to verify signature", "oidc: " + wrongSignature, api.CauseTokenSignatureInvalid, evidence.SelfMade},

	{"oidc: verify token: oidc: expected audience", "oidc: the audience claim is another's", api.CauseTokenClaimRejected, evidence.SelfMade},
	{"oidc: email not verified", "oidc: email not verified", api.CauseTokenClaimRejected, evidence.SelfMade},
	{"oidc: required claim ", "oidc: a required claim is missing or has another value", api.CauseTokenClaimRejected, evidence.SelfMade},
	{"oidc: parse username claim", "oidc: the username claim is missing or malformed", api.CauseTokenClaimRejected, evidence.SelfMade},
	{"oidc: parse ", "oidc: a claim is missing or malformed", api.CauseTokenClaimRejected, evidence.SelfMade},
	{"oidc: error evaluating ", "oidc: an expression rejects the claims", api.CauseTokenClaimRejected, evidence.SelfMade},
	{"oidc: empty username", "oidc: the claims give an empty username", api.CauseTokenClaimRejected, evidence.SelfMade},
	{"oidc: could not expand distributed claims", "oidc: could not expand distributed claims", api.CauseTokenClaimRejected, evidence.SelfMade},
}

func (d *Detector) authenticationFailed(rest string) bool {
	if d.record.File() != "authentication.go" { // a kubelet has the same message
		return false
	}
	d.State.MayBeAPIServer = true
	err := d.errorText(strings.TrimPrefix(rest, " due to an error"))
	if reason := firstReason(err); d.issuerToBlame(reason) || d.tokenAtFault(reason) {
		return true
	}
	// An error quotes the client's own words, such as a token's audiences.
	err = withoutQuoted(err)
	// The credential is not at fault if a webhook or etcd failed, which have lines of their own, or if the client left.
	if containsAny(err, "Post :", "etcdserver: ", "context canceled") {
		return true
	}
	if containsAny(err, "rpc error: ", "context deadline exceeded") {
		return false // nor here, but no other line may say so
	}
	// A certificate error after the token's is about the token's issuer, not about the client.
	ofCertificate, _, _ := strings.Cut(err, "invalid bearer token")
	subject := "certificate"
	found, known := classify(ofCertificate, certificateErrors)
	if !known {
		subject = "token"
		found, known = classify(err, tokenErrors)
	}
	// Anyone can make an expired certificate or OIDC token, whose dates are checked before its issuer.
	doubt := evidence.NoDoubt
	if found.cause == api.CauseCertificateExpired || found.cause == api.CauseTokenExpired && strings.Contains(err, "oidc: ") {
		doubt = evidence.SelfMade
	}
	return known && d.observe(evidence.Observation{
		Doubt:    doubt,
		Key:      evidence.Key{Type: api.AuthenticationFailed, Subject: subject, Cause: found.cause},
		Evidence: func() string { return joinParts("Unable to authenticate the request", found.phrase) },
	})
}

// firstReason returns a list of the authenticators' errors from the first that says more than no.
func firstReason(err string) string {
	for more := true; more; {
		err, more = strings.CutPrefix(strings.TrimLeft(err, "["), "invalid bearer token, ")
	}
	return err
}

func (d *Detector) tokenAtFault(reason string) bool {
	for i := range tokenFaults {
		if fault := &tokenFaults[i]; strings.HasPrefix(reason, fault.start) {
			return d.observe(evidence.Observation{
				Key: evidence.Key{Type: api.AuthenticationFailed, Subject: "token", Cause: fault.cause}, Doubt: fault.doubt,
				Evidence: func() string { return joinParts("Unable to authenticate the request", fault.evidence) },
			})
		}
	}
	return false
}

// withoutQuoted removes the Go string literals from text.
func withoutQuoted(text string) string {
	var plain strings.Builder
	for {
		quote := strings.IndexByte(text, '"')
		if quote < 0 {
			return plain.String() + text
		}
		plain.WriteString(text[:quote])
		_, text = cutQuoted(text[quote:])
	}
}

func authWebhookFailure(subject string) func(*Detector, string) bool {
	lead := "the " + subject + " webhook request failed"
	return func(d *Detector, rest string) bool {
		call := classifyCall(firstLine(d.errorText(rest)))
		return call.cause == api.CauseCallerGaveUp || d.observeCall(api.AuthWebhookFailed, subject, call, lead)
	}
}
