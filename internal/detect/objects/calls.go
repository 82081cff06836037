package objects

import (
	"slices"
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// Calls reports whether a finding is about failed calls to a backend.
func Calls(f *api.Finding, b *evidence.Backend) bool {
	if f.Subject != b.Name {
		return false
	}
	switch b.Configuration.Kind {
	case api.KindAPIService:
		return f.Type == api.APIServiceUnavailable
	case api.KindCustomResourceDefinition:
		return f.Type == api.ConversionWebhookFailed
	default:
		return f.Type == api.WebhookFailedClosed || f.Type == api.WebhookFailedOpen
	}
}

// Declared is the chain of a failed call that nothing but its configuration is known about.
func Declared(b *evidence.Backend) []api.Link {
	return []api.Link{link(b.Configuration, api.LinkCalls, "")}
}

// certificateComplaints are the detector's own words for what Go's TLS client finds wrong with a peer's certificate.
var certificateComplaints = map[string]string{
	"certificate has expired or is not yet valid":    "expired or not yet valid",
	"certificate is valid for other names":           "for other names",
	"certificate is not valid for any names":         "for other names",
	"certificate relies on legacy Common Name field": "with no subject alternative name",
}

// ExplainCalls returns the chain of calls that fail although the backend's Service has a ready endpoint.
func ExplainCalls(o *evidence.Objects, b *evidence.Backend, f *api.Finding) []api.Link {
	if f.Cause == api.CauseTLS && strings.HasSuffix(f.Evidence, "certificate signed by unknown authority") {
		return []api.Link{link(b.Configuration, api.LinkCABundleMismatch, "")}
	}
	chain := []api.Link{head(o, b)}
	port, _ := PortOf(o, b)
	if !port.HasReady {
		return chain
	}
	var pods []evidence.BackingPod
	if backing := o.Backing[b.Service]; backing != nil {
		pods = backing.Pods
	}
	server := b.Service
	if i := slices.IndexFunc(pods, func(pod evidence.BackingPod) bool { return pod.Ready }); i >= 0 {
		server, chain = pods[i].Owner, append(chain, link(b.Service, api.LinkHasReadyEndpoints, ""))
	}
	if root, found := crashBehind(pods, f); found {
		return append(chain, root)
	}

	switch f.Cause {
	case api.CauseConnectionRefused:
		if declaresOtherPorts(pods, port.Target) {
			return []api.Link{chain[0], link(b.Service, api.LinkTargetPortNotFound, port.Target)}
		}
		return append(chain, link(server, api.LinkRefuses, port.Target))
	case api.CauseUnreachable:
		if f.Type != api.APIServiceUnavailable { // the aggregator's 503 may stand for any failure
			return append(chain, link(server, api.LinkNotReachable, port.Target))
		}
	case api.CauseTimeout:
		return append(chain, link(server, api.LinkNoAnswer, port.Target))
	case api.CauseTLS:
		_, complaint, _ := strings.Cut(f.Evidence, "x509: ")
		if wrong := certificateComplaints[complaint]; wrong != "" {
			return append(chain, link(server, api.LinkWrongCertificate, wrong))
		}
	default:
	}
	return chain
}

// crashBehind blames a container that died as the calls failed. With no readiness probe, its pod is ready between crashes.
func crashBehind(pods []evidence.BackingPod, f *api.Finding) (api.Link, bool) {
	if f.Cause != api.CauseConnectionRefused && f.Cause != api.CauseConnectionClosed {
		return api.Link{}, false
	}
	for i := range pods {
		for j := range pods[i].Containers {
			c := &pods[i].Containers[j]
			if !c.Failing || f.LastSeen.Sub(c.LastExit.Finished).Abs() > time.Minute {
				continue
			}
			reason, message := ranOutOfMemory(c)
			if reason == "" {
				reason, message = crashed(c)
			}
			return link(pods[i].Owner, reason, message), true
		}
	}
	return api.Link{}, false
}

// declaresOtherPorts is false for pods that declare none, since they may listen on any.
func declaresOtherPorts(pods []evidence.BackingPod, target string) bool {
	return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod evidence.BackingPod) bool {
		return len(pod.Ports) == 0 || slices.Contains(pod.Ports, target)
	})
}
