package apiserver

import (
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

// panicToExit bounds the time from a goroutine's logging its panic to its dying of it.
const panicToExit = 2 * time.Second

var panicMatchers = []matcher{
	{"Observed a panic", (*Detector).panicRecovered},
	{"panic: ", (*Detector).crashed},
	{"fatal error: ", (*Detector).crashed},
	{"apiserver panic'd", ignore}, // follows "Observed a panic" in a handler
}

func (d *Detector) panicRecovered(rest string) bool {
	value, stack := strings.TrimPrefix(rest, ": "), rest
	if rest == "" {
		// A handler's panic is thrown again with the first stack in its value.
		value = d.record.Field("panic")
		stack = value + "\n" + d.record.Field("stacktrace")
	}
	if strings.Contains(firstLine(value), "killing connection/stream because serving request timed out") {
		return d.timeoutCompanion("") // how older releases end a response that has begun
	}
	d.State.PanicAt = d.record.Time
	return d.panicked(describePanic(value), stack)
}

func (d *Detector) crashed(rest string) bool {
	if d.record.Format != logline.Headerless {
		return false
	}
	what := describePanic(rest)
	if strings.HasPrefix(d.record.Message, "fatal error: ") { // the runtime's own words
		what = redact.Line(d.record.Message, api.MaxTextLength)
	}
	switch d.sink.Phase() {
	case evidence.PhaseListening:
		d.fatal(evidence.FailedStart, api.CausePanic, what)
	case evidence.PhaseInitializing: // no request has been read, so the value holds none's data
		d.fatal(evidence.FailedStart, api.CausePanic, d.record.Message)
	default:
	}
	// A goroutine logs its panic and then dies of it.
	if strings.Contains(firstLine(rest), "[recovered") && d.record.Time.Sub(d.State.PanicAt) < panicToExit {
		return true
	}
	return d.panicked(what, rest)
}

func (d *Detector) panicked(what, stack string) bool {
	return d.observe(evidence.Observation{Key: evidence.Key{Type: api.Panic, Subject: firstFrame(stack)}, Evidence: constant(what)})
}

// describePanic quotes only the Go runtime: any other value may hold a request's data.
func describePanic(value string) string {
	for _, kind := range []string{
		"invalid memory address or nil pointer dereference", "index out of range", "slice bounds out of range",
		"integer divide by zero", "interface conversion", "assignment to entry in nil map",
		"close of closed channel", "send on closed channel",
	} {
		if strings.Contains(firstLine(value), kind) {
			return "panic: " + kind
		}
	}
	return "panic, with a value that is not shown"
}

// firstFrame returns the function that panicked: the first after the innermost
// call to panic that is not the runtime's. It reads words, not lines, since a
// log's newlines may have been collapsed.
func firstFrame(text string) string {
	_, stack, _ := strings.Cut(text, "running]:")
	frame := evidence.UnknownSubject
	for word := range strings.FieldsSeq(stack) {
		if word == "goroutine" && frame != evidence.UnknownSubject {
			break
		}
		switch function := word[:max(strings.LastIndexByte(word, '('), 0)]; {
		case function == "panic":
			frame = evidence.UnknownSubject
		case frame == evidence.UnknownSubject && isFunction(function) && !hasAnyPrefix(function, "runtime.", "runtime/", "internal/"):
			frame = function[strings.LastIndexByte(function, '/')+1:]
		}
	}
	return frame
}

func isFunction(name string) bool {
	return strings.Contains(name, ".") && !strings.HasSuffix(name, ".") && !strings.ContainsAny(name, "\"':;$`&|<>\\")
}
