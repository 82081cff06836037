package apiserver_test

import (
	"slices"
	"strings"
	"testing"
)

const post = `failed to call webhook: Post "https://hook.ns.svc:443/validate?timeout=10s": `

func callError(err string) string { return `failed calling webhook "a.example.com": ` + err }

func failing(policy, err string) line {
	return printf("W dispatcher.go", "Failed calling webhook, failing "+policy+" a.example.com: "+callError(err))
}

func TestTheCauseOfAFailedCall(t *testing.T) {
	for cause, errs := range map[string][]string{
		"ConnectionRefused": {
			post + "dial tcp 192.0.2.1:443: connect: connection refused",
			"Post https://hook.ns.svc:443/?timeout=30s: dial tcp [2001:db8::1]:443: connect: connection refused",
		},
		"ServiceNotFound": {post + `service "hook" not found`},
		"NoEndpoints":     {post + `no endpoints available for service "hook"`, post + `no service port 443 found for service "hook"`},
		"Timeout": {
			post + "context deadline exceeded", post + "dial tcp 192.0.2.1:443: i/o timeout", post + "net/http: TLS handshake timeout",
			post + "net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)",
			"failed to call webhook: client rate limiter Wait returned an error: rate: Wait(n=1) would exceed context deadline",
		},
		"TLS": {
			post + "tls: failed to verify certificate: x509: certificate signed by unknown authority",
			post + "x509: certificate has expired or is not yet valid: current time 2027-01-02T05:00:00Z is after 2026-01-02T05:00:00Z",
			post + "x509: certificate is valid for context canceled, connection refused, not hook.ns.svc",
			post + "http: server gave HTTP response to HTTPS client", post + "remote error: tls: internal error",
			"could not get REST client: unable to load root certificates: unable to parse bytes as PEM block",
		},
		"DNS": {
			post + "dial tcp: lookup hook on 127.0.0.1:53: no such host",
			post + "dial tcp: lookup hook on 127.0.0.1:53: read udp 127.0.0.1:1->127.0.0.1:53: read: connection refused",
		},
		"Unreachable": {
			post + "dial tcp 192.0.2.1:443: connect: no route to host", post + "No agent available", post + "Address is not allowed",
			post + "Service Unavailable", post + "proxy error from 127.0.0.1:9345 while dialing 192.0.2.1:9443, code 502: 502 Bad Gateway",
			post + `cannot route to service with ClusterIP "None"`,
		},
		"ConnectionClosed": {
			post + "EOF", post + "read tcp 192.0.2.2:1->192.0.2.1:443: read: connection reset by peer", post + "http2: client connection lost",
			post + `http2: server sent GOAWAY and closed the connection; LastStreamID=1, ErrCode=NO_ERROR, debug="context canceled"`,
		},
		"BadResponse": {
			"failed to call webhook: the server could not find the requested resource",
			`failed to call webhook: an error on the server ("Post \"https://db\": context canceled") has prevented the request from succeeding`,
			`received invalid webhook response: expected response.uid="1", got ""`,
			post + `net/http: HTTP/1.x transport connection broken: malformed HTTP response "context canceled"`,
		},
		"Other": {post + "something new"},
	} {
		for _, err := range errs {
			check(t, tell(cause, "WebhookFailedClosed a.example.com "+cause, failing("closed", err)))
		}
	}
}

func TestEvidenceOfAFailedCallIsMadeOfKnownWords(t *testing.T) {
	found, _ := formats["text"].detect(nil,
		failing("open", post+"dial tcp 192.0.2.1:443: connect: connection refused"),
		failing("open", post+"tls: failed to verify certificate: x509: certificate is valid for private.example.com, not hook.ns.svc"),
		failing("open", post+"x509: certificate signed by unknown authority"))
	const lead = "Failed calling webhook, failing open: https://hook.ns.svc:443: "
	want := []string{
		lead + "dial tcp 192.0.2.1:443: connection refused", lead + "x509: certificate is valid for other names", lead + "x509: certificate signed by unknown authority",
	}
	if !slices.Equal(found.evidence, want) {
		t.Errorf("got %q, want %q", found.evidence, want)
	}
}

func traced(title string, items ...string) line {
	lines := []string{"Trace[42]: " + title + " (02-Jan-2027 05:00:00.000) (total time: 9000ms):"}
	for _, item := range items {
		lines = append(lines, item+" (05:00:09.000)")
	}
	return printf("I trace.go", strings.Join(append(lines, "[9s] [9s] END"), "\nTrace[42]: "))
}

func TestAdmissionWebhooks(t *testing.T) {
	const gaveUp = "WebhookSlow a.example.com CallerGaveUp"
	called := func(resource, took string) line {
		return traced(`"Call validating webhook" configuration:c,webhook:a.example.com,resource:/v1, Resource=`+resource+",operation:CREATE", `---"Request completed" `+took)
	}
	check(t,
		tell("failing open counts once", "WebhookFailedOpen a.example.com ConnectionClosed",
			failing("open", post+"EOF"), handled("E dispatcher.go", callError(post+"EOF"))),
		tell("a companion that an export lists first", "WebhookFailedOpen a.example.com ConnectionClosed",
			handled("E dispatcher.go", callError(post+"EOF")), failing("open", post+"EOF")),
		tell("a search for errors left only companions", "WebhookFailedOpen a.example.com ConnectionClosed; WebhookFailedOpen a.example.com Timeout",
			handled("E dispatcher.go", callError(post+"EOF")), handled("E dispatcher.go", callError(post+"context deadline exceeded"))),
		tell("a second failure of one request counts once", "WebhookFailedClosed a.example.com ConnectionClosed",
			failing("closed", post+"EOF"), handled("E dispatcher.go", "Internal error occurred: "+callError(post+"EOF"))),
		tell("a caller left, failing closed", gaveUp, failing("closed", post+"context canceled")),
		tell("a caller left, failing open", gaveUp,
			printf("W dispatcher.go", "Context canceled when calling webhook a.example.com"), handled("E dispatcher.go", callError(post+"context canceled"))),
		tell("a panic", "WebhookFailedOpen a.example.com Other", printf("W dispatcher.go", "Panic calling webhook, failing open a.example.com: boom")),
		tell("a match condition", "WebhookFailedClosed a.example.com Other",
			printf("W webhook.go", "Failed evaluating match conditions, failing closed a.example.com: no such key: spec")),
		tell("a denial", "",
			printf("W dispatcher.go", `rejected by webhook "a.example.com": &errors.StatusError{Message:"failed calling webhook"}`),
			handled("E dispatcher.go", `admission webhook "a.example.com" denied the request: no`)),
		tell("a controller that repeats the error", "? could not sync", handled("E controller.go", "could not sync: "+callError(post+"EOF"))),
		tell("a slow answer", "WebhookSlow a.example.com 500ms", called("pods", "500ms")),
		tell("an answer in time", "", called("pods", "499ms")),
		tell("a slow answer to our own write", "", called("loghealthreports", "900ms")),
	)
}

func listFailed(resource, err string) line {
	return printf("E cacher.go", "cacher ("+resource+"): unexpected ListAndWatch error: failed to list *core.Kind: "+err+"; reinitializing...")
}

func requestFailed(err string) line {
	return handled("E status.go", "apiserver received an error that is not an metav1.Status: &errors.errorString{s:"+quoteJSON(err)+"}: "+err)
}

func TestConversionWebhooks(t *testing.T) {
	const (
		start   = "conversion webhook for example.com/v1, Kind=Widget "
		refused = start + `failed: Post "https://hook.ns.svc:443/convert?timeout=30s": dial tcp 192.0.2.1:443: connect: connection refused`
		found   = "ConversionWebhookFailed Widget.example.com "
	)
	check(t,
		tell("in a request", found+"ConnectionRefused", requestFailed(refused)),
		tell("in a watch", found+"ConnectionRefused", printf("E watcher.go", "failed to prepare current and previous objects: "+refused)),
		tell("in a list, which the reflector repeats", found+"ConnectionRefused",
			printf("W reflector.go", "storage/cacher.go:/example.com/widgets: failed to list example.com/v2, Kind=Widget: "+refused), listFailed("widgets.example.com", refused)),
		tell("a list's kind", found+"BadResponse", requestFailed("conversion webhook for example.com/v1, Kind=WidgetList returned 1 objects, expected 2")),
		tell("an answer that blames another", found+"BadResponse", requestFailed(start+"failed: }: conversion webhook for other.com/v1, Kind=Other failed: EOF")),
		tell("an answer that blames etcd", found+"BadResponse", listFailed("widgets.example.com", start+"failed: etcdserver: no leader")),
		tell("a caller left", "WebhookSlow Widget.example.com CallerGaveUp", requestFailed(start+`failed: Post "https://hook.ns.svc/": context canceled`)),
	)
}
