package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

var admissionPolicyFailing = Kind{
	Type: api.AdmissionPolicyFailing, Condition: api.WebhooksHealthy, Threshold: 3,
	statement: is("admission policy %s", "failing"),
}

var kubeletUnreachable = Kind{
	Type: api.KubeletUnreachable, Condition: api.RequestsHealthy, Threshold: 3,
	statement: is("the kubelet of %s", "unreachable"),
}

var issuerUnavailable = Kind{
	Type: api.IssuerUnavailable, Condition: api.AuthHealthy, Threshold: 3,
	statement: is("the token issuer %s", "unavailable"),
}

var objectUndecodable = Kind{
	Type: api.ObjectUndecodable, Condition: api.StorageHealthy, Threshold: 3,
	statement: timeless("a stored object of %s cannot be decoded"),
}

var objectTooLarge = Kind{
	Type: api.ObjectTooLarge, Condition: api.StorageHealthy, Threshold: 5,
	statement: is("%s", "too large"),
}

var auditEventsLost = Kind{
	Type: api.AuditEventsLost, Condition: api.AuditHealthy, Threshold: 1,
	statement: timeless("the audit backend %s loses events"),
}

var certificateRejected = Kind{
	Type: api.CertificateRejected, Condition: api.RiskFree, Threshold: 10,
	statement: timeless("%s rejects the certificate"),
}

var serviceAddressInvalid = Kind{
	Type: api.ServiceAddressInvalid, Condition: api.RiskFree, Threshold: 1,
	statement: timeless("%s has an invalid address"),
}

var watchersClosed = Kind{
	Type: api.WatchersClosed, Condition: api.RiskFree, Threshold: 10,
	statement: timeless("watchers of %s are cut off"),
}

var authenticationFailed = Kind{
	Type: api.AuthenticationFailed, Condition: api.AuthHealthy, Threshold: 60,
	CauseThresholds: map[api.Cause]int{api.CauseTokenInvalid: 0, api.CauseCertificateUntrusted: 0},
	statement:       is("%s authentication", "failing"), nextStep: afterFailedAuthentication,
}

var logCauses = map[api.Cause]phrase{}

func afterFailedAuthentication(f *api.Finding) Step {
	switch f.Cause {
	case api.CauseTokenExpired:
		return Step{Advice: "A client is not reloading its token. The audit log's 401 responses show its address."}
	case api.CauseCertificateExpired:
		return Step{"Renew the client's certificate, and check the clocks." + onServerNode, "kubeadm certs check-expiration"}
	}
	return Step{Advice: "Anyone who can reach the port can cause this. The audit log's 401 responses show who did."}
}
