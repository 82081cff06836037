package trace

import "strings"

// Request is what a trace says of who asked for what. It has no user.
type Request struct{ Address, Verb, Resource, Subresource string }

// verbs gives the API's word for each that a trace has, but for those of streams.
var verbs = map[string]string{
	"GET": "get", "LIST": "list", "POST": "create", "PUT": "update", "PATCH": "patch", "APPLY": "patch", "DELETE": "delete",
}

// Request reports false for the trace of a stream or of no request, and for one whose fields a client has imitated.
func (t Trace) Request() (Request, bool) {
	var r Request
	for field := range strings.SplitSeq(t[0].Fields, ",") {
		var into *string
		key, value, _ := strings.Cut(field, ":")
		switch key {
		case "client":
			into = &r.Address
		case "resource":
			into = &r.Resource
		case "subresource":
			into = &r.Subresource
		case "verb":
			into = &r.Verb
		default:
			continue
		}
		if *into != "" {
			return Request{}, false
		}
		*into = value
	}
	r.Verb = verbs[r.Verb]
	return r, r.Address != "" && r.Verb != ""
}
