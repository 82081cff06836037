package apiserver

import (
	"net"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// These are signs of trouble with which nothing need be failing yet.
var warningMatchers = []matcher{
	{"http: TLS handshake error from ", (*Detector).handshakeFailed},
	{"Forcing ", (*Detector).watcherClosed},
	{"the cluster IP ", (*Detector).serviceAddressInvalid},
	{"the ClusterIP ", (*Detector).serviceAddressInvalid},
	{"the node port ", (*Detector).serviceAddressInvalid},
	{"the port ", (*Detector).serviceAddressInvalid},
}

var certificateAlerts = []knownError{
	{"bad certificate", api.CauseCertificateUntrusted},
	{"unknown certificate authority", api.CauseCertificateUntrusted},
	{"unknown certificate", api.CauseCertificateUntrusted},
	{"expired certificate", api.CauseCertificateExpired},
}

// handshakeFailed handles "<address>: <error>". Most are a health check that hangs up, and only an alert about a certificate matters.
func (d *Detector) handshakeFailed(rest string) bool {
	address, alert, _ := strings.Cut(firstLine(rest), ": remote error: tls: ")
	found, known := classify(alert, certificateAlerts)
	if !known || !isHost(address) {
		return false
	}
	host, _, err := net.SplitHostPort(address)
	return err == nil && d.observe(evidence.Observation{
		Key: evidence.Key{Type: api.CertificateRejected, Subject: host, Cause: found.cause}, Doubt: evidence.SelfMade,
		Evidence: func() string { return "TLS handshake error: remote error: tls: " + found.phrase },
	})
}

// watcherClosed handles "<resource> watcher close due to unresponsiveness: <the client's selectors>".
func (d *Detector) watcherClosed(rest string) bool {
	resource, _, found := strings.Cut(rest, "watcher close due to unresponsiveness")
	return found && d.observe(evidence.Observation{
		Key: evidence.Key{Type: api.WatchersClosed, Subject: resourceSubject(strings.TrimSpace(resource))}, Doubt: evidence.SelfMade,
		Evidence: constant("forcing a watcher to close due to unresponsiveness"),
	})
}

var addressErrors = []knownError{
	{"is not within the service CIDR", api.CauseOutOfRange},
	{"is not within any service CIDR", api.CauseOutOfRange},
	{"is not within the port range", api.CauseOutOfRange},
	{"is of ip family that is no longer configured", api.CauseOutOfRange},
	{"was assigned to multiple services", api.CauseDuplicateAddress},
	{"was assigned to other services", api.CauseDuplicateAddress},
	{"is not a valid IP", api.CauseOther},
}

// serviceAddressInvalid handles "<address> for service <service> <what is wrong>; please recreate".
func (d *Detector) serviceAddressInvalid(rest string) bool {
	found, known := classify(rest, addressErrors)
	if !known {
		return false
	}
	before, _, _ := strings.Cut(rest, " "+found.phrase)
	namespace, name, _ := strings.Cut(before[strings.LastIndexByte(before, ' ')+1:], "/")
	if d.record.File() != "repairip.go" { // the older repair loops put the name first
		namespace, name = name, namespace
	}
	d.State.IsAPIServer = true
	return redact.IsName(namespace) && redact.IsName(name) && d.observe(evidence.Observation{
		Key:      evidence.Key{Type: api.ServiceAddressInvalid, Subject: namespace + "/" + name, Cause: found.cause},
		Object:   api.ObjectReference{Kind: api.KindService, Namespace: namespace, Name: name},
		Evidence: func() string { return "its cluster IP or node port " + found.phrase },
	})
}
