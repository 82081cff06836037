package apiserver

import (
	"strconv"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// decodingErrors are those of the protobuf and JSON decoders, the likeliest to be at the root first.
var decodingErrors = []knownError{
	{phrase: "illegal base64 data"},
	{phrase: "does not appear to be a protobuf message"},
	{phrase: "illegal wireType"},
	{phrase: "wrong wireType"},
	{phrase: "proto: "},
	{phrase: "cannot unmarshal"},
	{phrase: "invalid character"},
	{phrase: "unexpected end of JSON input"},
	{phrase: "couldn't get version/kind"},
	{phrase: "Object 'Kind' is missing"},
	{phrase: "is registered for version"},
	{phrase: "convert CR from an invalid group/version"},
	{phrase: "quantities must match"},
	{phrase: "parsing time"},
	{phrase: "error found in #"},
	{phrase: "yaml: "},
	{phrase: "unexpected EOF"},
	{phrase: "object not decodable"},
}

// undecodable handles an error in the server's own reading of what etcd has sent.
func (d *Detector) undecodable(resource, err string) bool {
	found, known := classify(err, decodingErrors)
	if !known || strings.Contains(err, "conversion webhook for ") {
		return false
	}
	d.State.MayBeAPIServer = true
	key := evidence.Key{Type: api.ObjectUndecodable, Subject: resourceSubject(resource)}
	if resource == "" { // a watch fails first, and must not rank above the list that names the resource
		key.Cause = api.CauseOther
	}
	return d.observe(evidence.Observation{
		Key: key,
		Evidence: func() string {
			return joinParts("decoding a stored object failed", strings.TrimRight(found.phrase, ": #"))
		},
	})
}

// sizeFailure returns the event in an error of etcd or gRPC that refuses a message for its size.
func sizeFailure(resource, err string) (o evidence.Observation, found bool) {
	// No write gets past the API server's own limit of 3 MiB by far, and etcd's answers may have 2 GiB.
	const largestWrite = 1 << 30
	_, sizes, exceeds := strings.Cut(err, "message larger than max (")
	digits, _, _ := strings.Cut(sizes, " ")
	size, _ := strconv.ParseInt(digits, 10, 64)
	o.Key = evidence.Key{Type: api.ObjectTooLarge, Subject: resourceSubject(resource)}
	switch {
	case size > largestWrite, strings.Contains(err, "grpc: message too large"):
		o.Cause, o.Evidence = api.CauseListTooLarge, constant("etcd's answer is larger than a gRPC message may be")
	case exceeds:
		o.Cause, o.Doubt, o.Evidence = api.CauseWriteTooLarge, evidence.SelfMade, constant("a message to etcd is larger than gRPC allows")
	case strings.Contains(err, "etcdserver: request is too large"):
		o.Cause, o.Doubt, o.Evidence = api.CauseWriteTooLarge, evidence.SelfMade, constant("etcdserver: request is too large")
	}
	return o, o.Cause != ""
}

// tooLarge reports whether an error of etcd's is about a size.
func (d *Detector) tooLarge(resource, err string) bool {
	o, found := sizeFailure(resource, err)
	if found {
		d.oversized.seeMain()
	}
	return found && d.observe(o)
}

// resourceSubject takes a resource, or the Go type that older releases give instead, as in "*core.Secret".
func resourceSubject(resource string) string {
	if strings.HasPrefix(resource, "*") {
		resource = resource[strings.LastIndexByte(resource, '.')+1:]
	}
	if !redact.IsName(resource) || resource == "Unstructured" {
		return evidence.UnknownSubject
	}
	return resource
}
