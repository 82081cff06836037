package trace

import "strings"

// Request is what a trace says of who asked for what. It has no user.
type Request struct{ Address, Verb, Resource string }

// Request reports false for a trace that is not a request's, or whose fields a client has imitated.
func (t Trace) Request() (Request, bool) {
	root := &t[0]
	for _, key := range []string{",client:", ",resource:", ",verb:"} {
		if strings.Count(root.Fields, key) != 1 {
			return Request{}, false
		}
	}
	verb := strings.ToLower(root.lastField("verb:"))
	switch verb {
	case "post":
		verb = "create"
	case "put":
		verb = "update"
	case "apply":
		verb = "patch"
	}
	return Request{root.lastField("client:"), verb, root.lastField("resource:")}, true
}
