package apiserver

import (
	"cmp"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

// Healthy servers log these as errors or warnings.
var noiseMatchers = []matcher{
	{"Error removing old endpoints from kubernetes service", ignore},
	{"Resetting endpoints for master service", ignore},
	{"no RequestInfo found in the context", ignore},
	{"failed to fetch openapi paths", ignore}, // a policy's cache asks before a slow start has served them
	{"Found stale data, removed previous endpoints", ignore},
	{"unable to encode watch object", ignore},
	{"Failed to encode watch event", ignore},
	{"Error proxying data from ", ignore},
	{"Error on socket receive", ignore},
	{"The manifest file is empty, ignoring", ignore},
}

// noiseEndings are how harmless errors end, whatever logged them.
var noiseEndings = []string{
	"context canceled",
	"http2: stream closed",
	"client disconnected",
	`namespaces "kube-system" not found`, // a cluster's first boot
	"please apply your changes to the latest version and try again",
	"is not allocated; repairing",
	"may have leaked: flagging for later clean up",
	"appears to have leaked: cleaning up",
}

func ignore(*Detector, string) bool { return true }

func (d *Detector) unrecognized(message string) {
	err, structured := firstLine(message), false
	if message == d.record.Message {
		field := d.record.Field("err")
		err, structured = cmp.Or(field, err), field != "" || strings.HasPrefix(d.record.Text, `"`)
	}
	for _, ending := range noiseEndings {
		if strings.HasSuffix(err, ending) {
			return
		}
	}
	if !d.State.IsForeign() {
		constant := cmp.Or(constantPart(message, structured), constantPart(d.record.Message, true))
		d.sink.Unrecognized(redact.Printable(d.record.Location, api.MaxNameLength), constant, d.record.Time)
	}
}

// constantPart returns the words with which a message begins, up to the first
// that may be a value. So it groups like errors, and shows nobody's name.
// A structured record's message seldom holds a value, so more of it is kept.
func constantPart(message string, structured bool) string {
	const maxWords, maxWordBytes = 16, 24
	end := 0
	for range maxWords {
		start := end + min(end, 1)
		i := start
		for i < len(message) && 'a' <= message[i]|0x20 && message[i]|0x20 <= 'z' {
			i++
		}
		if i == start || i-start > maxWordBytes {
			break
		}
		rest := message[i:]
		atSpace := strings.HasPrefix(rest, " ")
		if !atSpace && rest != "" && !hasAnyPrefix(rest, ": ", ", ", ". ", "; ", "\n") {
			break
		}
		if end = i; !atSpace || precedesName(message[start:i], structured) {
			break
		}
	}
	return message[:end]
}

func precedesName(word string, structured bool) bool {
	switch strings.ToLower(word) {
	case "secret", "secrets", "user", "users", "username", "token", "bearer", "password", "account", "serviceaccount":
		return true
	case "key", "name", "named", "for", "as", "by", "of", "from":
		return !structured
	}
	return false
}
