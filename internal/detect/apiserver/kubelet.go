package apiserver

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

const (
	kubeletPort = "10250"
	// logRequestDump begins the dump of a failed request for a container's log.
	logRequestDump = `&url.Error{Op:"Get", URL:`
)

// logRequestFailed handles `"<url>", Err:<pointer>}: Get "<url>": <error>`, of which older releases have only the dump.
func (d *Detector) logRequestFailed(rest string) bool {
	target, rest := cutQuoted(rest)
	address, err := url.Parse(target)
	if err != nil {
		return false
	}
	container, isLog := strings.CutPrefix(address.Path, "/containerLogs/")
	namespace, container, _ := strings.Cut(container, "/")
	name, _, _ := strings.Cut(container, "/")
	if !isLog {
		return false
	}
	// The operator's own requests must not feed its report. Its coverage shows that they fail.
	if own := d.Hints.Namespace; own != "" && (namespace == own || namespace == "kube-system") && address.Query().Has("timestamps") {
		return true
	}
	call := failedCall{host: address.Host}
	_, call.detail, _ = strings.Cut(rest, `": `)
	var pod api.ObjectReference
	if redact.IsName(namespace) && redact.IsName(name) {
		pod = api.ObjectReference{Kind: api.KindPod, Namespace: namespace, Name: name}
	}
	return d.kubeletFailed("a request for a container's log failed", call, pod)
}

// backendDialFailed handles an exec, an attach or a port-forward. A client's proxy to any port of a pod fails in the same words.
func (d *Detector) backendDialFailed(err string) bool {
	call := failedCall{detail: err}
	for _, lead := range []string{"dial tcp ", " while dialing "} {
		if _, rest, found := strings.Cut(err, lead); found {
			address, _, _ := strings.Cut(rest, " ")
			call.host = strings.TrimRight(address, ":,")
		}
	}
	if _, port, invalid := net.SplitHostPort(call.host); invalid == nil && port != kubeletPort {
		return true
	}
	return d.kubeletFailed("error dialing backend", call, api.ObjectReference{})
}

func (d *Detector) kubeletFailed(lead string, call failedCall, pod api.ObjectReference) bool {
	d.State.IsAPIServer = true
	call.knownError, _ = classify(call.detail, transportErrors)
	if call.cause == api.CauseCallerGaveUp {
		return true
	}
	host := hostSubject(call.host)
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	doubt := cmp.Or(d.doubt(), evidence.NodeMayBeDown)
	if call.detail == "context deadline exceeded" { // the client's, since the server sets none here
		doubt = evidence.SelfMade
	}
	return d.observe(evidence.Observation{
		Key: evidence.Key{Type: api.KubeletUnreachable, Subject: host, Cause: call.cause}, Object: pod, Doubt: doubt,
		Evidence: func() string { return call.describe(lead) },
	})
}
