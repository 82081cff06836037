package load

import (
	"net/netip"
	"slices"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

// systemUsers are known to be no person. The prefix alone proves nothing, since a certificate can have any name.
var systemUsers = []string{
	"system:anonymous", "system:apiserver", "system:kube-controller-manager", "system:kube-scheduler", "system:kube-proxy",
	"system:cloud-controller-manager", "system:konnectivity-server", "system:kube-aggregator",
}

// User returns a user in a form that is safe to store: it names a service account, a node or a system component, and no one else.
func User(username string) api.ObjectReference {
	account, isAccount := strings.CutPrefix(username, "system:serviceaccount:")
	namespace, name, _ := strings.Cut(account, ":")
	node, isNode := strings.CutPrefix(username, "system:node:")
	switch {
	case isAccount && redact.IsName(namespace) && redact.IsName(name):
		return api.ObjectReference{Kind: api.KindServiceAccount, Namespace: namespace, Name: name}
	case isNode && redact.IsName(node):
		return api.ObjectReference{Kind: api.KindNode, Name: node}
	case slices.Contains(systemUsers, username):
		return api.ObjectReference{Kind: api.KindUser, Name: username}
	}
	return api.ObjectReference{Kind: api.KindUser, Name: api.UnnamedUser}
}

// Address is User for a client that is known only by its IP address. A public one may be a person's.
func Address(text string) api.ObjectReference {
	address, err := netip.ParseAddr(text)
	if err != nil || !address.IsPrivate() && !address.IsLoopback() && !sharedAddresses.Contains(address) {
		return api.ObjectReference{Kind: api.KindUser, Name: api.UnnamedUser}
	}
	return api.ObjectReference{Kind: api.KindAddress, Name: address.WithZone("").String()}
}

// sharedAddresses are not routed on the internet either, and many clusters give them to pods.
var sharedAddresses = netip.MustParsePrefix("100.64.0.0/10")
