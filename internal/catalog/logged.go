package catalog

import (
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

var admissionPolicyFailing = Kind{
	Type: api.AdmissionPolicyFailing, Condition: api.WebhooksHealthy, Threshold: 3, PerSubject: true,
	CauseThresholds: map[api.Cause]int{api.CauseCompilationFailed: 1},
	statement:       is("admission policy %s", "failing"), anonymous: is("an admission policy", "failing"), nextStep: afterFailedPolicy,
}

var kubeletUnreachable = Kind{
	Type: api.KubeletUnreachable, Condition: api.RequestsHealthy, Threshold: 5, PerSubject: true,
	statement: phrase{"calls to the kubelet at %s are failing", "calls to the kubelet at %s were failing"},
	anonymous: phrase{"calls to a kubelet are failing", "calls to a kubelet were failing"}, nextStep: afterUnreachableKubelet,
}

var issuerUnavailable = Kind{
	Type: api.IssuerUnavailable, Condition: api.AuthHealthy, Threshold: 3, PerSubject: true,
	statement: is("the OIDC issuer %s", "unavailable"), anonymous: is("the OIDC issuer", "unavailable"), nextStep: afterUnavailableIssuer,
}

var objectUndecodable = Kind{
	Type: api.ObjectUndecodable, Condition: api.StorageHealthy, Threshold: 3,
	statement: phrase{"a stored object of %s cannot be decoded", "a stored object of %s could not be decoded"},
	anonymous: phrase{"a stored object cannot be decoded", "a stored object could not be decoded"}, nextStep: afterUndecodableObject,
}

var objectTooLarge = Kind{
	Type: api.ObjectTooLarge, Condition: api.StorageHealthy, Threshold: 5, CauseThresholds: map[api.Cause]int{api.CauseListTooLarge: 3},
	statement: phrase{"requests for %s are too large for etcd", "requests for %s were too large for etcd"},
	anonymous: phrase{"requests are too large for etcd", "requests were too large for etcd"}, nextStep: afterOversizedObject,
}

var auditEventsLost = Kind{
	Type: api.AuditEventsLost, Condition: api.AuditHealthy, Threshold: 1,
	statement: is("the audit backend %s", "losing events"), nextStep: afterLostAuditEvents,
}

var certificateRejected = Kind{
	Type: api.CertificateRejected, Condition: api.RiskFree, Threshold: 10, PerSubject: true,
	statement: is("a client at %s", "rejecting the server's certificate"),
	nextStep:  advise("Give the client the CA that signs the serving certificate, and check that certificate's names and dates."),
}

var serviceAddressInvalid = Kind{
	Type: api.ServiceAddressInvalid, Condition: api.RiskFree, Threshold: 1,
	statement: phrase{"Service %s has an invalid address", "Service %s had an invalid address"}, nextStep: afterInvalidAddress,
}

var watchersClosed = Kind{
	Type: api.WatchersClosed, Condition: api.RiskFree, Threshold: 10,
	statement: phrase{"slow watchers of %s are being cut off", "slow watchers of %s were being cut off"},
	anonymous: phrase{"slow watchers are being cut off", "slow watchers were being cut off"},
	nextStep:  advise("Each will watch or list again. Look for a client that is short of CPU, and for objects that change very often."),
}

var authenticationFailed = Kind{
	Type: api.AuthenticationFailed, Condition: api.AuthHealthy, Threshold: 60,
	CauseThresholds: map[api.Cause]int{
		api.CauseTokenInvalid: 0, api.CauseTokenSignatureInvalid: 0, api.CauseCertificateUntrusted: 0,
		api.CauseTokenNotYetValid: 10, api.CauseCertificateExpired: 15,
	},
	statement: is("%s authentication", "failing"), nextStep: afterFailedAuthentication,
}

var logCauses = map[api.Cause]phrase{
	api.CauseTokenNotYetValid:      timeless("tokens from the future, as when clocks disagree"),
	api.CauseTokenSignatureInvalid: timeless("signed with an unknown key"),
	api.CauseTokenClaimRejected:    is("a claim", "rejected"),
	api.CauseDatastoreDisk:         timeless("a disk error in the SQL datastore"),
	api.CauseDatastoreFailed:       timeless("an error of the SQL datastore"),
	api.CauseSiblingExited:         timeless("another component ended the process that they share"),
	api.CauseSiblingLostLease:      timeless("another component of its process lost its lease"),
	api.CauseDiskFull:              is("its disk", "full"),
	api.CauseNotWritable:           {"its file cannot be written", "its file could not be written"},
	api.CauseBufferFull:            is("its buffer", "full"),
	api.CauseEventRejected:         is("an event", "too large or malformed"),
	api.CauseWriteTooLarge:         is("an object", "over the size limit"),
	api.CauseListTooLarge:          is("a list", "over the size limit"),
	api.CauseParamKindMissing:      is("the kind of its parameters", "unknown"),
	api.CauseCompilationFailed:     {"an expression does not compile", "an expression did not compile"},
	api.CauseEvaluationFailed:      {"an expression ends in an error", "an expression ended in an error"},
	api.CauseOutOfRange:            timeless("outside the configured range"),
	api.CauseDuplicateAddress:      timeless("shared with another Service"),
}

var logLinks = map[api.LinkReason]link{
	api.LinkNodeUp: {
		describe: func(node *api.Link, tense Tense) string {
			return is(Name(node.ObjectReference), "up, but cut off")[tense]
		},
	},
	api.LinkNodeDown: {
		describe: func(node *api.Link, tense Tense) string { return is(Name(node.ObjectReference), "not ready")[tense] },
		nextStep: func(_ *api.Finding, node *api.Link) Step {
			return Step{"The fault is the node's, and not the control plane's.", "kubectl describe node " + node.Name}
		},
	},
}

func advise(advice string) func(*api.Finding) Step {
	return func(*api.Finding) Step { return Step{Advice: advice} }
}

func afterFailedAuthentication(f *api.Finding) Step {
	switch f.Cause {
	case api.CauseTokenExpired:
		return Step{Advice: "A client is not reloading its token. The audit log's 401 responses show its address."}
	case api.CauseCertificateExpired:
		return Step{"Renew the client's certificate, and check the clocks." + onServerNode, "kubeadm certs check-expiration"}
	case api.CauseTokenNotYetValid:
		return Step{"This server's clock is behind that of the token's issuer. Compare them on each control plane node.", "timedatectl"}
	case api.CauseTokenSignatureInvalid:
		return Step{Advice: "If pods get 401, give every API server the same --service-account-key-file, with the old key too. Anyone can forge such a token."}
	case api.CauseTokenClaimRejected:
		return Step{Advice: "Compare the token's claims with the --oidc flags, or with the rules in --authentication-config."}
	}
	return Step{Advice: "Anyone who can reach the port can cause this. The audit log's 401 responses show who did."}
}

func afterUnavailableIssuer(f *api.Finding) Step {
	const effect = "Its tokens are refused. "
	switch f.Cause {
	case api.CauseTLS:
		return Step{Advice: effect + "Check its certificate's names and dates, and the CA in --oidc-ca-file or --authentication-config."}
	case api.CauseBadResponse:
		return Step{Advice: effect + "Check that its URL is exactly the issuer in its discovery document, and that its jwks_uri answers."}
	}
	return Step{Advice: effect + "Check that it runs, and that the control plane's nodes can resolve and reach it."}
}

func afterLostAuditEvents(f *api.Finding) Step {
	switch f.Cause {
	case api.CauseDiskFull:
		return Step{Advice: "Free the disk of --audit-log-path, and set --audit-log-maxsize and --audit-log-maxbackup."}
	case api.CauseNotWritable:
		return Step{Advice: "Check that the directory of --audit-log-path is mounted, and that the server may write to it."}
	case api.CauseBufferFull:
		return Step{Advice: "The backend is slower than the events come. Check it, narrow the audit policy, or raise its batch buffer size."}
	case api.CauseEventRejected:
		return Step{Advice: "A client can cause this. Log large resources at the Metadata level, or raise the backend's size limits."}
	}
	return Step{Advice: "Check the backend that --audit-webhook-config-file or --audit-log-path names. The log has the whole error."}
}

func afterUnreachableKubelet(f *api.Finding) Step {
	const effect = "Logs, exec and port-forward fail for its pods. "
	if f.Cause == api.CauseTLS {
		return Step{effect + "Check its serving certificate, whose request may await approval.", "kubectl get csr"}
	}
	return Step{effect + "Check the kubelet, and the firewall, tunnel or Konnectivity agent on the way to its port.", "kubectl get nodes -o wide"}
}

func afterUndecodableObject(*api.Finding) Step {
	return Step{Advice: "Lists of its resource fail. Back etcd up, then restore the version that wrote the object, or delete its key with etcdctl."}
}

func afterOversizedObject(f *api.Finding) Step {
	if f.Cause == api.CauseListTooLarge {
		return Step{"Delete objects of the largest resource, and have clients list in pages.", "kubectl get --raw /metrics | grep -E '^apiserver_(storage|resource)_objects'"}
	}
	return Step{Advice: "etcd is sound, but takes 1.5 MiB at most by default. The audit log's 500 responses show the object and its writer."}
}

func afterFailedPolicy(f *api.Finding) Step {
	switch {
	case f.Cause != api.CauseParamKindMissing:
		return Step{"Correct its expressions. Its failurePolicy decides whether requests are denied meanwhile.", "kubectl describe validatingadmissionpolicy " + f.Subject}
	case strings.HasPrefix(f.Subject, "paramKind="):
		return Step{
			"Install the kind's CRD, or correct the paramKind of the validating or mutating policy that names it.",
			"kubectl get validatingadmissionpolicies -o custom-columns=NAME:metadata.name,PARAMS:spec.paramKind.kind",
		}
	}
	return Step{Advice: "Install the kind's CRD, or correct the policy's paramKind."}
}

func afterInvalidAddress(f *api.Finding) Step {
	next := Step{Advice: "Recreate the Service, or restore the range that --service-cluster-ip-range or --service-node-port-range had."}
	if f.Object.Kind == api.KindService {
		next.Command = describeService(f)
	}
	return next
}
