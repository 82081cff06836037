// Package witness checks the events that a client could have caused against
// evidence that no client controls: the probe, the histograms and the pod.
package witness

import (
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// claim is what must have been so, if an event was the server's or its callee's fault.
type claim uint8

const (
	// clientsOwn is an event that happened, but that says nothing of the server.
	clientsOwn claim = iota
	// uncheckable may not have happened, and nothing else could show it.
	uncheckable
	etcdInTrouble
	etcdFull
	kmsInTrouble
	webhookOverdue
	webhookFailed
	conversionFailed
	apiServiceDown
	authorizerOverdue
	serverInTrouble
	auditLost
	nodeUp
	claims
)

// claimOf returns an event's claim, and whom it is about.
func claimOf(key evidence.Key, doubt evidence.Doubt) (claim, string) {
	switch key.Type {
	case api.EtcdError:
		if key.Cause == api.CauseQuotaExceeded {
			return etcdFull, ""
		}
		return etcdInTrouble, ""
	case api.EtcdSlow:
		return etcdInTrouble, ""
	case api.EncryptionFailed:
		if key.Cause == api.CauseKMSUnreachable {
			return kmsInTrouble, ""
		}
	case api.WebhookSlow:
		return webhookOverdue, key.Subject
	case api.WebhookFailedClosed, api.WebhookFailedOpen:
		if doubt == evidence.Imitable {
			return webhookFailed, key.Subject
		}
		return webhookOverdue, key.Subject
	case api.ConversionWebhookFailed:
		return conversionFailed, ""
	case api.APIServiceUnavailable:
		return apiServiceDown, key.Subject
	case api.AuthWebhookFailed:
		if doubt == evidence.ShortDeadline {
			return authorizerOverdue, ""
		}
	case api.RequestTimeout:
		return serverInTrouble, key.Subject
	case api.AuditEventsLost:
		if doubt == evidence.Imitable {
			return auditLost, key.Subject
		}
	case api.KubeletUnreachable:
		if doubt == evidence.NodeMayBeDown {
			return nodeUp, key.Subject
		}
		return clientsOwn, ""
	case api.ServiceAddressInvalid: // a real one comes again, and nothing is failing meanwhile
		return clientsOwn, ""
	default:
	}
	if doubt == evidence.SelfMade || doubt == evidence.Passing {
		return clientsOwn, ""
	}
	return uncheckable, ""
}

// readOf returns the subject of a RequestTimeout for a get or a list.
func readOf(resource string) string { return "GET " + resource }

// isWrite reports whether the subject of a RequestTimeout is a request that can wait for a webhook.
func isWrite(subject string) bool { return !strings.HasPrefix(subject, "GET ") }
