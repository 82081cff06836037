package catalog

import (
	"fmt"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

var webhookUnavailable = Kind{
	Type: api.WebhookUnavailable, Condition: api.WebhooksHealthy,
	statement: is("webhook %s", "unavailable"), nextStep: afterFailedCall,
}

var webhookCanDeadlock = Kind{
	Type: api.WebhookCanDeadlock, Condition: api.RiskFree,
	statement: timeless("%s can cause a deadlock"),
}

var backendCauses = map[api.Cause]phrase{
	api.CauseFailsOpen:        {"requests skip it", "requests skipped it"},
	api.CauseDiscoveryFailed:  {"it fails the API server's check", "it failed the API server's check"},
	api.CauseBlocksOwnPods:    timeless("while it is down, its own pods cannot be created"),
	api.CauseBlocksKubeSystem: timeless("while it is down, pods in kube-system cannot be created"),
	api.CauseBlocksNodes:      timeless("while it is down, nodes cannot join or be updated"),
	api.CauseBlocksLeases:     timeless("while it is down, the control plane's leases cannot be renewed"),
}

// In the phrases and the advice, {object} stands for the link's object and {detail} for its message.
// A command's {object} is the same for kubectl, and its {namespace} the flag alone.
var backendLinks = map[api.LinkReason]link{
	api.LinkNotAvailable: {nextStep: advises("Its Available condition says how the check fails. Check its pods, and the route to them.", describeIt)},
	api.LinkCABundleExpired: worded(timeless("the CA bundle of {object} expired on {detail}"),
		"Renew the CA and the serving certificate, and put the new CA into caBundle. Check whatever should have done so.", showIt),
	api.LinkCABundleExpiring: {nextStep: advises("It expires on {detail}. Renew the CA and the serving certificate, and put the new CA into caBundle.", showIt)},
	api.LinkCABundleInvalid: worded(phrase{"the CA bundle of {object} holds no certificate", "the CA bundle of {object} held no certificate"},
		"Put the CA into caBundle, or check whatever should inject it.", showIt),
	api.LinkCABundleMismatch: worded(
		phrase{"the CA bundle of {object} does not sign the server's certificate", "the CA bundle of {object} did not sign the server's certificate"},
		"Put the CA of the serving certificate into caBundle. If the CA was replaced, restart the pods that still serve the old certificate.", showIt),
	api.LinkFailsClosed: {nextStep: advises(
		"Exempt its own namespace, kube-system and kube-node-lease with a namespaceSelector and leave nodes out of its rules, or set failurePolicy to Ignore.", editIt)},
	api.LinkDeadlocked: worded(
		phrase{"deadlock: {detail} cannot create the pods that serve it, because {object} refuses them", "deadlock: {detail} could not create the pods that serve it, because {object} refused them"},
		"This will not mend itself. Set failurePolicy to Ignore until the pods run, and then exempt their namespace for good.", editIt),

	api.LinkNotFound: {
		describe: says(phrase{"{object} is gone, but {detail} still calls it", "{object} was gone, but {detail} still called it"}),
		nextStep: func(f *api.Finding, _ *api.Link) Step {
			return advises("Reinstall what owned the Service. If that was removed on purpose, {object} was left behind, and must no longer refer to it.", showIt)(f, &f.CausedBy[0])
		},
	},
	api.LinkPortNotFound: worded(has("no port {detail}"), "Correct the port that is called, or add it to the Service.", describeIt),
	api.LinkTargetPortNotFound: worded(phrase{"{object} leads to port {detail}, which its pods do not declare", "{object} led to port {detail}, which its pods did not declare"},
		"Set the Service's targetPort to the port on which the pods listen.", describeIt),
	api.LinkNoReadyEndpoints: worded(has("no ready endpoints"), "Check its pods, and the Service's selector.", describeIt),
	api.LinkSelectorMatchesNothing: worded(phrase{"the selector of {object} matches no pod or workload ({detail})", "the selector of {object} matched no pod or workload ({detail})"},
		"Correct the selector, or restore the workload if it was deleted.", "kubectl {namespace} get pods --show-labels"),

	api.LinkScaledToZero: worded(is("{object}", "scaled to zero"), "Scale it up, or remove the configuration that calls it.", "kubectl {namespace} scale {object} --replicas=1"),
	api.LinkPodsMissing:  worded(has("no pods"), "Its conditions and events say why, such as a quota or an admission webhook.", describeIt),
	api.LinkOOMKilled: worded(phrase{"{object} crash-loops (out of memory)", "{object} crash-looped (out of memory)"},
		"Raise the memory limit of {detail}.", describeIt),
	api.LinkCrashLoop: worded(phrase{"{object} crash-loops ({detail})", "{object} crash-looped ({detail})"},
		"Read the last lines of its log, and undo the last change to it.", "kubectl {namespace} logs {object} --all-containers --tail=20"),
	api.LinkImagePullFailed: worded(phrase{"{object} cannot pull its image ({detail})", "{object} could not pull its image ({detail})"},
		"Check the image's name and tag, the registry, and the pull secret.", podEvents),
	api.LinkCannotStart: worded(phrase{"{object} cannot start its container ({detail})", "{object} could not start its container ({detail})"},
		"Look for a missing Secret or ConfigMap, or a wrong command.", podEvents),
	api.LinkUnschedulable: worded(phrase{"{object} cannot be scheduled ({detail})", "{object} could not be scheduled ({detail})"},
		"Make room on a node, or relax its requests, node selector and affinity.", podEvents),
	api.LinkPodsNotReady: worded(is("{object}", "not ready"), "Check its readiness probe, its volumes and its node.", podEvents),
	api.LinkNotReachable: worded(phrase{"{object} is ready, but the control plane cannot reach it", "{object} was ready, but the control plane could not reach it"},
		"Check the route, firewall, NetworkPolicy or Konnectivity agent between the control plane and the pods' port {detail}.", podAddresses),
	api.LinkNoAnswer: worded(phrase{"{object} is ready, but the control plane gets no answer from it in time", "{object} was ready, but the control plane got no answer from it in time"},
		"Check for a firewall or NetworkPolicy between the control plane and the pods' port {detail}, and then the pods' load.", podAddresses),
	api.LinkRefuses: worded(phrase{"{object} is ready, but connections to its port {detail} are refused", "{object} was ready, but connections to its port {detail} were refused"},
		"Check that it listens on that port, and that no firewall rejects the control plane's connections.", podAddresses),
	api.LinkWrongCertificate: worded(phrase{"{object} serves a certificate that is not valid ({detail})", "{object} served a certificate that was not valid ({detail})"},
		"Issue it a certificate for <service>.<namespace>.svc, and restart its pods if they do not reload it.", describeIt),
}

const (
	describeIt   = "kubectl {namespace} describe {object}"
	showIt       = "kubectl get {object} -o yaml"
	editIt       = "kubectl edit {object}"
	podEvents    = "kubectl {namespace} get events --field-selector involvedObject.kind=Pod,type=Warning"
	podAddresses = "kubectl {namespace} get pods,networkpolicies -o wide"
)

func has(what string) phrase { return phrase{"{object} has " + what, "{object} had " + what} }

func worded(p phrase, advice, command string) link { return link{says(p), advises(advice, command)} }

func says(p phrase) func(*api.Link, Tense) string {
	return func(root *api.Link, tense Tense) string { return fillIn(p[tense], root) }
}

func fillIn(text string, l *api.Link) string {
	if l.Message == "" {
		text = strings.ReplaceAll(text, " ({detail})", "")
	}
	return strings.NewReplacer("{object}", Name(l.ObjectReference), "{detail}", l.Message).Replace(text)
}

func advises(advice, command string) func(*api.Finding, *api.Link) Step {
	return func(f *api.Finding, root *api.Link) Step {
		return Step{fillIn(advice, root) + heldUp(&f.CausedBy[0]), commandFor(command, root.ObjectReference)}
	}
}

// heldUp says what waits for an APIService that is not available, if a chain begins with one.
func heldUp(first *api.Link) string {
	switch {
	case first.Reason != api.LinkNotAvailable:
		return ""
	case first.Message != "":
		return " Meanwhile " + first.Message + "."
	}
	return " Meanwhile discovery is incomplete, and no namespace can finish terminating."
}

// commandFor returns none for an object whose name is not inert in a shell.
func commandFor(command string, object api.ObjectReference) string {
	var namespace string
	if object.Namespace != "" {
		namespace = "-n " + object.Namespace + " "
	}
	if !redact.IsName(string(object.Kind)) || !redact.IsName(object.Name) || namespace != "" && !redact.IsName(object.Namespace) {
		return ""
	}
	return strings.NewReplacer("{namespace} ", namespace, "{object}", fmt.Sprintf("%s/%s", strings.ToLower(string(object.Kind)), object.Name)).Replace(command)
}
