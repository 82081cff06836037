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
	// uncheckable is an event that nothing else could show.
	uncheckable claim = iota
	etcdInTrouble
	etcdFull
	kmsInTrouble
	webhookOverdue
	webhookFailed
	authorizerOverdue
	serverInTrouble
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
		return kmsInTrouble, ""
	case api.WebhookSlow:
		return webhookOverdue, key.Subject
	case api.WebhookFailedClosed, api.WebhookFailedOpen:
		if doubt == evidence.Imitable {
			return webhookFailed, key.Subject
		}
		return webhookOverdue, key.Subject
	case api.AuthWebhookFailed:
		if doubt == evidence.ShortDeadline {
			return authorizerOverdue, ""
		}
	case api.RequestTimeout:
		return serverInTrouble, key.Subject
	default:
	}
	return uncheckable, ""
}

// readOf returns the subject of a RequestTimeout for a get or a list.
func readOf(resource string) string { return "GET " + resource }

// isWrite reports whether the subject of a RequestTimeout is a request that can wait for a webhook.
func isWrite(subject string) bool { return !strings.HasPrefix(subject, "GET ") }
