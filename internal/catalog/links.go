package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

// link words a finding whose causedBy ends in some reason. Where a function is nil, the finding's type and cause decide.
type link struct {
	describe func(root *api.Link, tense Tense) string
	nextStep func(f *api.Finding, root *api.Link) Step
}

var links = merged(backendLinks, clientLinks, componentLinks, riskLinks, logLinks)

func rootOf(f *api.Finding) (*api.Link, link) {
	if len(f.CausedBy) == 0 {
		return nil, link{}
	}
	root := &f.CausedBy[len(f.CausedBy)-1]
	return root, links[root.Reason]
}

// Name gives an object as in "Deployment policy-system/policy".
func Name(object api.ObjectReference) string {
	if object.Namespace == "" {
		return string(object.Kind) + " " + object.Name
	}
	return string(object.Kind) + " " + object.Namespace + "/" + object.Name
}
