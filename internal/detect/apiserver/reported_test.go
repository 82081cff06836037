package apiserver_test

import (
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

func refusedToken(err string) line {
	return structured("E authentication.go", "Unable to authenticate the request", "err", "[invalid bearer token, "+err+"]")
}

func notAStatus(dump string) line {
	return handled("E status.go", "apiserver received an error that is not an metav1.Status: "+dump)
}

func failedList(resource, err string) line {
	return printf("E cacher.go", "cacher ("+resource+"): unexpected ListAndWatch error: failed to list *core.Secret: "+err+"; reinitializing...")
}

func TestAnIssuerThatCannotBeUsed(t *testing.T) {
	discovery := func(err string) line { return printf("E oidc.go", "oidc authenticator: initializing plugin: "+err) }
	keys := func(err string) line {
		return refusedToken("oidc: verify token: failed to verify signature: fetching keys " + err)
	}
	refused := discovery(`Get "https://sso.example.com/.well-known/openid-configuration": dial tcp 192.0.2.1:443: connect: connection refused`)
	uninitialized := refusedToken("oidc: authenticator not initialized")
	check(t,
		tell("each attempt counts once", "IssuerUnavailable sso.example.com ConnectionRefused", uninitialized, refused, uninitialized),
		tell("an excerpt", "IssuerUnavailable unknown Other", uninitialized),
		tell("an error page", "IssuerUnavailable unknown BadResponse", discovery("503 Service Unavailable: <html>\n<body>")),
		tell("another issuer", "IssuerUnavailable a.example.com BadResponse",
			discovery(`oidc: issuer did not match the issuer returned by provider, expected "https://a.example.com" got "https://b.example.com"`)),
		tell("keys that time out", "IssuerUnavailable a.example.com Timeout", keys(`oidc: get keys failed Get "https://a.example.com/keys": context deadline exceeded`)),
		tell("keys that are refused", "IssuerUnavailable unknown BadResponse", keys("oidc: get keys failed: 403 Forbidden no")),
		tell("a client that left", "", keys("context canceled")),
		tell("a client's words", "AuthenticationFailed token TokenInvalid",
			refusedToken("oidc: verify token: oidc: malformed jwt: invalid bearer token, oidc: verify token: failed to verify signature: fetching keys oidc: x")),
	)
}

func TestWhyATokenIsRefused(t *testing.T) {
	for err, cause := range map[string]api.Cause{
		"service account token is not valid yet":                                                         api.CauseTokenNotYetValid,
		"service account token is issued in the future":                                                  api.CauseTokenNotYetValid,
		"oidc: verify token: oidc: current time 2027-01-02 before the nbf (not before) time: 2028-01-02": api.CauseTokenNotYetValid,
		"[square/go-jose: error in cryptographic primitive, unknown]":                                    api.CauseTokenSignatureInvalid,
		"invalid signature, no keys found":                                                               api.CauseTokenSignatureInvalid,
		"oidc: verify token: failed to verify signature: failed to verify id token signature":            api.CauseTokenSignatureInvalid,
		"oidc: required claim hd value does not match. Got = a, want = b":                                api.CauseTokenClaimRejected,
		`oidc: parse username claims "email": claim not present`:                                         api.CauseTokenClaimRejected,
		`token audiences ["service account token is not valid yet"] is invalid for the target audiences`: api.CauseTokenInvalid,
	} {
		check(t, tell(err, "AuthenticationFailed token "+string(cause), refusedToken(err)))
	}
}

func TestLostAuditEvents(t *testing.T) {
	lost := func(backend, err string) line {
		return printf("E metrics.go", "Error in audit plugin '"+backend+"' affecting 2 audit events: "+err+"\nImpacted events:\nAUDIT: user=\"too large\"")
	}
	check(t,
		tell("a full disk", "AuditEventsLost log DiskFull", lost("log", "write /var/log/audit.log: no space left on device")),
		tell("a dead webhook", "AuditEventsLost webhook DNS", lost("webhook", `Post "https://audit.example.com/": dial tcp: lookup audit.example.com: no such host`)),
		tell("a full buffer", "AuditEventsLost buffered BufferFull", lost("buffered", "audit buffer queue blocked")),
		tell("a large event", "AuditEventsLost truncate EventRejected", lost("truncate", "event is too large even after truncating")),
		tell("a malformed patch", "AuditEventsLost log EventRejected", lost("log", "json: error calling MarshalJSON for type *runtime.Unknown: invalid character")),
		tell("a shutdown", "", lost("buffered", "audit backend shut down")),
	)
}

func TestKubeletsThatCannotBeReached(t *testing.T) {
	logs := func(host, err string) line {
		url := `"https://` + host + `/containerLogs/a/b/c?follow=true"`
		return notAStatus(`&url.Error{Op:"Get", URL:` + url + `, Err:(*net.OpError)(0xc000)}: Get ` + url + ": " + err)
	}
	exec := func(err string) line {
		return notAStatus(`&errors.errorString{s:"error dialing backend: ` + err + `"}: error dialing backend: ` + err)
	}
	check(t,
		tell("no certificate", "KubeletUnreachable n1 TLS", logs("n1:10250", "remote error: tls: internal error")),
		tell("IPv6", "KubeletUnreachable 2001:db8::1 Timeout", logs("[2001:db8::1]:10250", "dial tcp [2001:db8::1]:10250: i/o timeout")),
		tell("a client that left", "", logs("n1:10250", "context canceled")),
		tell("an exec", "KubeletUnreachable 192.0.2.1 Unreachable", exec("dial tcp 192.0.2.1:10250: connect: no route to host")),
		tell("a tunnel", "KubeletUnreachable 192.0.2.1 Unreachable", exec("proxy error from 127.0.0.1:6443 while dialing 192.0.2.1:10250, code 502: 502 Bad Gateway")),
		tell("no agent", "KubeletUnreachable unknown Unreachable", exec("No agent available")),
		tell("a proxy to a pod", "", exec("dial tcp 192.0.2.1:8080: connect: connection refused")),
	)
}

func TestObjectsThatCannotBeStoredOrRead(t *testing.T) {
	const overLimit = "rpc error: code = ResourceExhausted desc = "
	check(t,
		tell("over etcd's limit", "ObjectTooLarge unknown WriteTooLarge", notAStatus(`rpctypes.EtcdError{code:0x3, desc:"etcdserver: request is too large"}`)),
		tell("over gRPC's", "ObjectTooLarge unknown WriteTooLarge",
			notAStatus(`&status.Error{s:(*status.Status)(0xc000)}: `+overLimit+"trying to send message larger than max (3000000 vs. 2097152)")),
		tell("a list", "ObjectTooLarge secrets ListTooLarge", failedList("secrets", overLimit+"grpc: trying to send message larger than max (2200000000 vs. 2147483647)")),
		tell("bad protobuf", "ObjectUndecodable secrets", failedList("secrets", "proto: Secret: illegal tag 0 (wire type 0)")),
		tell("since 1.37", "ObjectUndecodable secrets", failedList("secrets",
			"failed to read one or more secrets from the storage: StorageError: corrupt object, Code: 7, Key: /registry/secrets/a/b, AdditionalErrorMsg: object not decodable revision=4: no")),
		tell("a watch counts once", "ObjectUndecodable unknown Other",
			printf("E watcher.go", "failed to prepare current and previous objects: unexpected EOF"), printf("W watcher.go", "watch chan error: unexpected EOF")),
		tell("a client's body", "? apiserver received an error that is not an", notAStatus(`&errors.errorString{s:"illegal base64 data at input byte 3"}`)),
	)
}

func TestPoliciesWithAnUnknownParamKind(t *testing.T) {
	const missing = "failed to find resource referenced by paramKind: "
	check(t,
		tell("by name", "AdmissionPolicyFailing p ParamKindMissing", handled("E controller.go", "error syncing 'p': "+missing+"'example.com/v1, Kind=A', requeuing")),
		tell("by kind", "AdmissionPolicyFailing paramKind=A.example.com ParamKindMissing; AdmissionPolicyFailing paramKind=B ParamKindMissing",
			handled("E policy_source.go", "encountered error syncing policies: "+missing+"'example.com/v1, Kind=A'\n"+missing+"'/v1, Kind=B'. Rescheduling policy sync")),
		tell("another controller", "? error syncing", handled("E controller.go", "error syncing 'p': no")),
	)
}

func TestLesserWarnings(t *testing.T) {
	check(t,
		tell("a rejected certificate", "CertificateRejected ::1 CertificateUntrusted", printf("I log.go", "http: TLS handshake error from [::1]:4000: remote error: tls: bad certificate")),
		tell("a health check", "", printf("I log.go", "http: TLS handshake error from 192.0.2.1:4000: EOF")),
		tell("a slow watcher", "WatchersClosed pods", printf("I cache_watcher.go", `Forcing pods watcher close due to unresponsiveness: key: "/pods"`)),
		tell("name first", "ServiceAddressInvalid ns/web DuplicateAddress", handled("E repair.go", "the node port 30000 for service web/ns was assigned to multiple services; please recreate")),
		tell("namespace first", "ServiceAddressInvalid ns/web OutOfRange",
			handled("E repairip.go", "the ClusterIP [IPv4]: 192.0.2.1 for Service ns/web is not within any service CIDR; please recreate")),
	)
}

func TestOneProcessForAllComponents(t *testing.T) {
	working, opening := printf("I alloc.go", "allocated clusterIPs"), printf("I options.go", "external host was not specified, using 192.0.2.1")
	lostLease := printf("E controllermanager.go", "leaderelection lost")
	check(t,
		tell("a lost lease", "ServerCrashed cp1 SiblingLostLease", working, lostLease, opening.later(time.Minute), working),
		tell("MicroK8s", "ServerCrashed cp1 SiblingExited", working, printf("F daemon.go", "Kubelet exited failed to run Kubelet")),
		tell("k3s", "ServerCrashed cp1 SiblingExited", working, raw("Error: kubelet exited: failed to run Kubelet")),
		tell("an API server that goes on", "", working, lostLease, working.later(time.Minute)),
		tell("logs that were joined", "", working, lostLease.later(-time.Minute)),
		tell("an orderly stop", "", working, lostLease, printf("I controller.go", "Shutting down kubernetes service endpoint reconciler")),
		tell("a controller manager alone", "", lostLease),
	)
}

func TestADatastoresErrorIsNamedAndStaysAsStored(t *testing.T) {
	for _, err := range []string{
		"disk I/O error", "database or disk is full", "database disk image is malformed", "unable to open database file", "attempt to write a readonly database",
		"could not extend file", "database is locked", "database table is locked", "no available dqlite leader", "Too many connections", "too many clients",
		"remaining connection slots are reserved", "Lock wait timeout exceeded", "the database system is", "read-only transaction", "password authentication failed", "Access denied",
	} {
		found, _ := formats["text"].detect(nil, printf("W watcher.go", "watch chan error: rpc error: code = Unknown desc = "+err))
		if len(found.reports) != 1 || !strings.HasPrefix(found.reports[0], "EtcdError etcd Datastore") {
			t.Fatalf("%s gives %q", err, found.reports)
		}
		if stored := redact.Evidence(&api.Finding{Type: api.EtcdError, Evidence: found.evidence[0]}); stored != found.evidence[0] {
			t.Errorf("%q is restored as %q", found.evidence[0], stored)
		}
	}
}
