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
	{"token is not valid yet", api.CauseTokenInvalid},
	{"invalid bearer token", api.CauseTokenInvalid},
}

func (d *Detector) authenticationFailed(rest string) bool {
	if d.record.File() != "authentication.go" { // a kubelet has the same message
		return false
	}
	d.State.MayBeAPIServer = true
	// An error quotes the client's own words, such as a token's audiences.
	err := withoutQuoted(d.errorText(rest))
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
