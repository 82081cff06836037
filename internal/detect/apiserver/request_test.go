package apiserver_test

import "testing"

func TestAPIServices(t *testing.T) {
	const (
		url   = "https://192.0.2.1:443/apis/metrics.k8s.io/v1beta1"
		found = "APIServiceUnavailable v1beta1.metrics.k8s.io "
	)
	checked := func(err string) line {
		return handled("E remote_available_controller.go", "v1beta1.metrics.k8s.io failed with: "+err)
	}
	missing := func(err string) line { return checked("failing or missing response from " + url + ": " + err) }
	spec := func(err string) line {
		return handled("E controller.go", `loading OpenAPI spec for "v1beta1.metrics.k8s.io" failed with: `+err)
	}
	answer := func(code, body string) string {
		return "failed to retrieve openAPI spec, http error: ResponseCode: " + code + ", Body: " + body + "\n, Header: map[]"
	}
	check(t,
		tell("refused", found+"ConnectionRefused", missing(`Get "`+url+`": dial tcp 192.0.2.1:443: connect: connection refused`)),
		tell("a deadline", found+"Timeout", missing(`Get "`+url+`": context deadline exceeded`)),
		tell("no answer at all", found+"Timeout", checked("timed out waiting for "+url)),
		tell("a bad status", found+"BadResponse", missing("bad status from "+url+": 403")),
		tell("no endpoints", found+"Unreachable",
			printf("E handler_proxy.go", `error resolving kube-system/metrics-server: no endpoints available for service "metrics-server"`),
			spec(answer("503", "service unavailable"))),
		tell("a spec's dial", found+"Timeout", spec(answer("503", "error trying to reach service: dial tcp 192.0.2.1:443: i/o timeout"))),
		tell("an update", found+"Unreachable",
			handled("E controller.go", `Error updating APIService "v1beta1.metrics.k8s.io" with err: `+answer("503", "service unavailable"))),
		tell("a spec that does not exist", "", spec("OpenAPI spec does not exist")),
		tell("a write conflict", "", checked("Operation cannot be fulfilled on apiservices: please apply your changes to the latest version and try again")),
		tell("during a start", found+"Unreachable (expected)", version("v1.30.3"), spec(answer("503", "service unavailable"))),
	)
}

func TestAuthentication(t *testing.T) {
	refused := func(err string) line {
		return structured("E authentication.go", "Unable to authenticate the request", "err", err)
	}
	const (
		token, certificate = "AuthenticationFailed token ", "AuthenticationFailed certificate "
		expired            = "x509: certificate has expired or is not yet valid: current time is after"
		webhookDown        = `Post "https://auth.example.com/?timeout=30s": dial tcp 192.0.2.1:443: connect: connection refused`
	)
	check(t,
		tell("a bad token", token+"TokenInvalid", refused("invalid bearer token")),
		tell("an expired token", token+"TokenExpired", refused("[invalid bearer token, service account token has expired]")),
		tell("an expired OIDC token", token+"TokenExpired", refused("[invalid bearer token, oidc: verify token: oidc: token is expired (Token Expiry: 2027)]")),
		tell("a deleted pod's token", token+"TokenInvalid", refused("[invalid bearer token, service account token has been invalidated]")),
		tell("the old wording", token+"TokenInvalid", printf("E authentication.go", "Unable to authenticate the request due to an error: invalid bearer token")),
		tell("an audience that imitates a cause", token+"TokenInvalid",
			refused(`[invalid bearer token, token audiences ["token has expired" "Post " "x509"] is invalid for the target audiences ["a"]]`)),
		tell("an expired certificate", certificate+"CertificateExpired", refused("[verifying certificate SN=1, SKID=, AKID= failed: "+expired+", invalid bearer token]")),
		tell("a stranger's certificate", certificate+"CertificateUntrusted", refused("x509: certificate signed by unknown authority")),
		tell("the issuer's certificate is not the client's", token+"TokenInvalid",
			refused(`[invalid bearer token, oidc: verify token: fetching keys: Get "https://id.example.com/keys": `+expired+"]")),
		tell("a token that etcd kept from being checked", "", refused("[invalid bearer token, etcdserver: request timed out]")),
		tell("a caller left", "", refused("[invalid bearer token, context canceled]")),
		tell("a webhook's failure counts once", "AuthWebhookFailed authentication ConnectionRefused",
			printf("E webhook.go", "Failed to make webhook authenticator request: "+webhookDown), refused("[invalid bearer token, "+webhookDown+"]")),
		tell("an authorizer", "AuthWebhookFailed authorization BadResponse",
			printf("E webhook.go", `Failed to make webhook authorizer request: an error on the server ("") has prevented the request from succeeding`)),
		tell("an authorizer's caller left", "", printf("E webhook.go", "Failed to make webhook authorizer request: context canceled")),
	)
}

func TestTimeouts(t *testing.T) {
	timedOut := func(method, path string) line {
		return structured("E timeout.go", "Post-timeout activity", "timeElapsed", "1ms", "method", method, "path", path)
	}
	companions := []line{
		handled("E writers.go", "apiserver was unable to write a JSON response: http: Handler timeout"),
		handled("E writers.go", "apiserver was unable to write a fallback application/json response: http: Handler timeout"),
		requestFailed("http: Handler timeout"),
		printf("E wrap.go", `timeout or abort while handling: method=GET URI="/api" audit-ID="1"`),
		structured("E wrap.go", "Timeout or abort while handling", "method", "GET", "URI", "/api"),
		handled("E finisher.go", "FinishRequest: post-timeout activity - time-elapsed: 7s, panicked: false, err: context canceled, panic-reason: <nil>"),
	}
	check(t,
		tell("up to 1.30", "RequestTimeout POST configmaps",
			printf("E timeout.go", `post-timeout activity - time-elapsed: 3.7µs, POST "/api/v1/namespaces/a/configmaps" result: <nil>`)),
		tell("one request's many lines", "RequestTimeout PUT leases", append(companions, timedOut("PUT", "/apis/coordination.k8s.io/v1/namespaces/a/leases/b"))...),
		tell("an excerpt of companions", "RequestTimeout unknown", companions...),
		tell("a namespace", "RequestTimeout PUT namespaces", timedOut("PUT", "/api/v1/namespaces/a/finalize")),
		tell("a cluster's resource", "RequestTimeout GET nodes", timedOut("GET", "/api/v1/nodes/a/status")),
		tell("a health endpoint", "RequestTimeout GET /readyz", timedOut("GET", "/readyz/etcd")),
		tell("a made-up path", "RequestTimeout GET unknown", timedOut("GET", "/private")),
		tell("our own write", "", append(companions, timedOut("PATCH", "/apis/loghealth.dev/v1alpha1/loghealthreports/a/status"))...),
		tell("a client that hung up", "", handled("E writers.go", "apiserver was unable to write a JSON response: http2: stream closed")),
	)
}

const (
	crashStack = `goroutine 7 [running]:
k8s.io/kubernetes/pkg/registry/core/pod.(*strategy).Validate(0xc000, {0x1, 0x2})
	k8s.io/kubernetes/pkg/registry/core/pod/strategy.go:10 +0x1d

goroutine 1 [select]:
main.main()`
	recoveredStack = `goroutine 7 [running]:
k8s.io/apimachinery/pkg/util/runtime.logPanic({0x1, 0x2})
	k8s.io/apimachinery/pkg/util/runtime/runtime.go:75 +0x85
panic({0x1?, 0x2?})
	runtime/panic.go:770 +0x132
runtime.panicmem(...)
k8s.io/kubernetes/pkg/registry/core/pod.(*strategy).Validate(0xc000, {0x1, 0x2})
	k8s.io/kubernetes/pkg/registry/core/pod/strategy.go:10 +0x1d`
	nilPointer = "runtime error: invalid memory address or nil pointer dereference"
)

func TestPanics(t *testing.T) {
	const found = "Panic pod.(*strategy).Validate"
	observed := printf("E runtime.go", "Observed a panic: "+nilPointer+"\n"+recoveredStack)
	check(t,
		tell("recovered, up to 1.30", found, observed, structured("E wrap.go", "apiserver panic'd", "method", "GET")),
		tell("recovered, since 1.31", found, structured("E panic.go", "Observed a panic", "panic", nilPointer, "stacktrace", recoveredStack)),
		tell("thrown again by the timeout filter", found,
			structured("E panic.go", "Observed a panic", "panic", nilPointer+"\n"+recoveredStack, "stacktrace", "goroutine 8 [running]:\npanic({0x1})\nfilters.serve(0x1)")),
		tell("a value that imitates a frame", found, printf("E runtime.go", "Observed a panic: alice.smith(1)\n"+recoveredStack)),
		tell("a crash", found, raw("panic: "+nilPointer+"\n\n"+crashStack)),
		tell("the runtime's own error", found, raw("fatal error: concurrent map writes\n\n"+crashStack)),
		tell("logged and then fatal", found, observed, raw("panic: "+nilPointer+" [recovered]\n\tpanic: "+nilPointer+"\n\n"+crashStack)),
		tell("a timeout that older releases call a panic", "RequestTimeout unknown",
			printf("E runtime.go", "Observed a panic: killing connection/stream because serving request timed out and response had been started\n"+recoveredStack)),
		tell("the word in a message", "", printf("I a.go", "panic: is a word")),
	)
}
