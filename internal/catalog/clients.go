package catalog

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

const rankClients = "kubectl loghealth top"

var requestsThrottled = Kind{
	Type: api.RequestsThrottled, Condition: api.RequestsHealthy, Threshold: 10,
	anonymous: phrase{"requests are being throttled", "requests were throttled"},
	nextStep: func(*api.Finding) Step {
		return Step{"Priority and fairness rejects or delays requests. See who takes the server's time.", rankClients}
	},
}

var clientLinks = map[api.LinkReason]link{
	api.LinkTakesMostTime: {describe: describeClient, nextStep: afterHeavyClient},
	api.LinkTakesMostTimeSince: {
		describe: func(root *api.Link, tense Tense) string { return "since then, " + describeClient(root, tense) },
		nextStep: afterHeavyClient,
	},
	api.LinkNoClientStandsOut: {
		describe: func(_ *api.Link, tense Tense) string {
			return phrase{"no client stands out", "no client stood out"}[tense]
		},
		nextStep: afterEvenLoad,
	},
}

var verbPhrases = map[string]phrase{
	"get": {"gets", "got"}, "list": {"lists", "listed"}, "watch": {"starts watches of", "started watches of"},
	"create": {"creates", "created"}, "update": {"updates", "updated"}, "patch": {"patches", "patched"},
	"delete": {"deletes", "deleted"}, "deletecollection": {"deletes", "deleted"},
}

// IsVerb reports whether a verb is one of the API's. A client can make up others.
func IsVerb(verb string) bool {
	_, known := verbPhrases[verb]
	return known
}

// IsBuiltInResource reports whether every cluster has a resource.
func IsBuiltInResource(resource string) bool { return slices.Contains(builtInResources, resource) }

// IsAboutClients reports whether a link says who takes the server's time.
func IsAboutClients(l *api.Link) bool {
	_, is := clientLinks[l.Reason]
	return is
}

func describeClient(root *api.Link, tense Tense) string {
	who := Name(root.ObjectReference)
	switch {
	case root.Kind == api.KindAddress:
		who = "the client at " + root.Name
	case root.Name == anonymousUser:
		who = "an anonymous client"
	case root.Kind == api.KindUser:
		who = root.Name
	}
	verb, resource, _ := strings.Cut(root.Message, " ")
	if resource == "" || !IsVerb(verb) {
		return who + phrase{" takes", " took"}[tense] + " the most server time"
	}
	return fmt.Sprintf("%s %s %s", who, verbPhrases[verb][tense], resource)
}

const anonymousUser = "system:anonymous"

func afterHeavyClient(f *api.Finding, root *api.Link) Step {
	remedy := "slow it down"
	if strings.HasPrefix(root.Message, "list") {
		remedy = "make it watch or page its lists"
	}
	advice := fmt.Sprintf("This client takes the most server time. Stop it, %s, or give it a small priority level of its own.", remedy)
	if f.Cause == api.CauseOOMKilled {
		advice += " The API server may also need more memory."
	}
	switch {
	case root.Kind == api.KindServiceAccount:
		return Step{advice, fmt.Sprintf("kubectl -n %s get pods --field-selector spec.serviceAccountName=%s", root.Namespace, root.Name)}
	case root.Kind == api.KindNode:
		return Step{advice, "kubectl describe node " + root.Name}
	case root.Name == anonymousUser:
		return Step{"Clients with no credential take the most server time. Limit who can reach the API server.", rankClients + " --by address"}
	case root.Kind == api.KindAddress:
		advice += " Its address comes from traces, and may be a node's or a proxy's, or one that it claims."
		if _, err := netip.ParseAddr(root.Name); err == nil {
			return Step{advice, "kubectl get pods -A --field-selector status.podIP=" + root.Name}
		}
	}
	return Step{advice, rankClients}
}

func afterEvenLoad(f *api.Finding, _ *api.Link) Step {
	switch {
	case f.Type == api.RequestsThrottled:
		return Step{"The load is spread over many clients. Give the priority level more shares, or the API server more capacity.", "kubectl get prioritylevelconfigurations"}
	case f.Cause == api.CauseOOMKilled:
		return Step{"Give it more memory: no one client was seen to take its time.", describePod(f)}
	}
	return afterTimeout(f)
}
