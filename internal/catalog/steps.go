package catalog

import (
	"fmt"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// Step is what to do next about a finding.
type Step struct {
	Advice string
	// Command may be empty. Its only variable parts are DNS-style names, which are inert in a shell.
	Command string
}

// String returns the step as a finding's hint.
func (s Step) String() string {
	if s.Command == "" {
		return s.Advice
	}
	return s.Advice + " Run: " + s.Command
}

// NextStep returns the zero Step for a rule, whose hint is in the spec, and for an unknown type.
func NextStep(f *api.Finding) Step {
	if next := KindOf(f.Type).nextStep; next != nil {
		return next(f)
	}
	return Step{}
}

const (
	listWebhooks = "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations"
	etcdStatus   = "etcdctl endpoint status --cluster -w table"
)

func describePod(f *api.Finding) string {
	if f.Object.Kind != api.KindPod {
		return ""
	}
	return fmt.Sprintf("kubectl -n %s describe pod %s", f.Object.Namespace, f.Object.Name)
}

func logs(f *api.Finding, flags string) string {
	if f.Object.Kind != api.KindPod {
		return ""
	}
	return fmt.Sprintf("kubectl -n %s logs %s -c %s %s", f.Object.Namespace, f.Object.Name, f.Object.Container, flags)
}

var callAdvice = map[api.Cause]string{
	api.CauseConnectionRefused: "Nothing accepts the connection. Check that its pods are running and ready.",
	api.CauseNoEndpoints:       "No ready pod backs its Service. Check its pods, and the Service's selector and port.",
	api.CauseServiceNotFound:   "Reinstall what owned the Service, or delete the configuration left behind.",
	api.CauseTimeout:           "Check its load, and any firewall or NetworkPolicy between the control plane and its port.",
	api.CauseTLS:               "Check its serving certificate's dates and names, and that the configured CA bundle signs it.",
	api.CauseDNS:               "The control plane's host cannot resolve its name. Correct the URL, or refer to a Service.",
	api.CauseUnreachable:       "Check its pods, and the route, proxy or Konnectivity agent from the control plane to them.",
	api.CauseConnectionClosed:  "It drops the connection. Look for crashes and restarts of its pods.",
	api.CauseBadResponse:       "It answers with an error. Check the configured path, and read its own log.",
	api.CauseOther:             "Search the API server's log for its name to read the whole error.",
}

func afterFailedCall(f *api.Finding) Step {
	next := Step{Advice: callAdvice[f.Cause]}
	namespace, name, isService := f.Object.Namespace, f.Object.Name, f.Object.Kind == api.KindService
	switch {
	case isService && f.Cause == api.CauseServiceNotFound:
		next.Command = fmt.Sprintf("kubectl -n %s get service %s", namespace, name)
	case isService:
		next.Command = fmt.Sprintf("kubectl -n %s get endpointslices -l kubernetes.io/service-name=%s", namespace, name)
	case f.Type == api.WebhookFailedClosed || f.Type == api.WebhookFailedOpen:
		next.Command = listWebhooks
	}
	return next
}

func afterSlowWebhook(f *api.Finding) Step {
	next := afterFailedCall(f)
	next.Advice = "Every request that it matches waits for it. Check its load, or narrow its rules."
	if next.Command == "" {
		next.Command = listWebhooks
	}
	return next
}

func afterUnavailableAPIService(f *api.Finding) Step {
	return Step{callAdvice[f.Cause], "kubectl describe apiservice " + f.Subject}
}

func afterEtcdError(f *api.Finding) Step {
	switch f.Cause {
	case api.CauseQuotaExceeded:
		return Step{"Writes fail until you compact and defragment etcd, and disarm its alarm.", "etcdctl alarm list"}
	case api.CauseNoLeader:
		return Step{"Check that most members are up and can reach each other.", etcdStatus}
	case api.CauseTLS:
		return Step{"Check the certificates that --etcd-cafile and --etcd-certfile name, and etcd's own.", "kubeadm certs check-expiration"}
	case api.CauseUnreachable:
		return Step{"Check that etcd is running, and that --etcd-servers points to it.", etcdStatus}
	}
	return Step{"Check etcd's members, their disks and their own logs.", etcdStatus}
}

func afterSlowEtcd(*api.Finding) Step {
	return Step{"Check etcd's disk latency first, then its CPU and the network between its members.", etcdStatus}
}

var startAdvice = map[api.Cause]string{
	api.CauseEtcdTLS:              "Check the dates and the CA of the certificates that --etcd-certfile and --etcd-cafile name, and of etcd's own.",
	api.CauseEtcdUnreachable:      "Start with etcd: check that it runs, and that --etcd-servers and its certificates are right.",
	api.CauseInvalidConfiguration: "Undo the last change to the API server's flags or configuration files.",
	api.CauseMissingFile:          "Restore the file, or mount its directory into the container.",
	api.CausePortInUse:            "Another process, often an older API server, holds the port. Find it with ss -ltnp.",
	api.CausePostStartHookFailed:  "The server could not use its own API in time. Check etcd, and webhooks that match built-in objects.",
	api.CausePanic:                "Read the stack in the log, and undo the last upgrade or change of flags.",
	api.CauseOther:                "Read the last lines of its log.",
}

func afterFailedStart(f *api.Finding) Step { return Step{startAdvice[f.Cause], logs(f, "--tail=20")} }

func afterStalledStart(f *api.Finding) Step {
	return Step{"See which readiness checks it waits for, and check etcd.", describePod(f)}
}

func afterCrash(f *api.Finding) Step {
	if f.Cause == api.CauseOOMKilled {
		return Step{"Give it more memory, and look for clients that list large collections.", describePod(f)}
	}
	return Step{"Read the last lines of the dead container.", logs(f, "--previous --tail=50")}
}

func afterMissingServer(*api.Finding) Step {
	return Step{"Check its node and kubelet; if it was removed on purpose, lower spec.target.minInstances.", "kubectl get nodes"}
}

func afterNoAnswer(f *api.Finding) Step {
	if f.Cause == api.CauseTLS {
		return Step{Advice: "Check the dates, names and CA of the API server's serving certificate."}
	}
	return Step{Advice: "A lone API server is away while it restarts. Otherwise check the server, and the route to it."}
}

func afterPanic(f *api.Finding) Step {
	return Step{"Read the stack in the log, and look for a fix in a later patch release.", logs(f, "| grep -A 40 -E 'panic|fatal error'")}
}

func afterTimeout(*api.Finding) Step {
	return Step{"A timeout is a symptom. Check etcd and the webhooks first, then the API server's CPU.", "kubectl get --raw '/readyz?verbose'"}
}

func afterFailedAuthentication(f *api.Finding) Step {
	switch f.Cause {
	case api.CauseTokenExpired:
		return Step{Advice: "A client is not reloading its token. The audit log's 401 responses show its address."}
	case api.CauseCertificateExpired:
		return Step{"Renew the client's certificate, and check the clocks.", "kubeadm certs check-expiration"}
	}
	return Step{Advice: "Anyone who can reach the port can cause this. The audit log's 401 responses show who did."}
}

func afterEncryptionFailure(f *api.Finding) Step {
	switch f.Cause {
	case api.CauseKeyMissing:
		return Step{Advice: "Put the key or provider that wrote the data back into the EncryptionConfiguration."}
	case api.CauseKMSUnreachable:
		return Step{"Check that the KMS plugin runs, and that its socket is mounted.", "kubectl get --raw '/readyz?verbose'"}
	}
	return Step{Advice: "Check the EncryptionConfiguration, and the KMS plugin's own log."}
}
