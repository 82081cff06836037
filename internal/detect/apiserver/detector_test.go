package apiserver_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"loghealth.dev/loghealth/internal/detect/apiserver"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/instance"
	"loghealth.dev/loghealth/internal/logline"
)

// line is one call to the logger: its severity and caller, as in "E status.go", and what it logs.
type line struct {
	origin, message string
	// fields holds keys and values in turn. A line with none is printf text.
	fields []string
	// handled marks an error passed to HandleError, which 1.31 began to wrap.
	handled bool
	// raw is written as it is in every format.
	raw string
	// after is the time since the line before.
	after time.Duration
}

func printf(origin, message string) line { return line{origin: origin, message: message} }
func handled(origin, message string) line {
	return line{origin: origin, message: message, handled: true}
}
func raw(text string) line { return line{raw: text} }

func structured(origin, message string, fields ...string) line {
	return line{origin: origin, message: message, fields: fields}
}

func (l line) later(by time.Duration) line {
	l.after = by
	return l
}

type format struct{ json, wrapsErrors bool }

var formats = map[string]format{"text": {}, "text since 1.31": {wrapsErrors: true}, "JSON": {json: true}, "JSON since 1.31": {true, true}}

func quoteJSON(text string) string {
	quoted, _ := json.Marshal(text) //nolint:errchkjson // a string always encodes
	return string(quoted)
}

func (f format) write(l line, at time.Time) string {
	if l.raw != "" {
		return l.raw
	}
	if l.handled && f.wrapsErrors {
		l = structured(l.origin, "Unhandled Error", "err", l.message, "logger", "UnhandledError")
	}
	severity, file, _ := strings.Cut(l.origin, " ")
	if f.json {
		members := []string{fmt.Sprintf(`"ts":%d.5,"caller":"pkg/%s:10","msg":%s`, at.UnixMilli(), file, quoteJSON(l.message))}
		if severity != "E" {
			members = append(members, `"v":0`)
		}
		for field := range slices.Chunk(l.fields, 2) {
			members = append(members, fmt.Sprintf("%q:%s", field[0], quoteJSON(field[1])))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	parts := []string{l.message}
	if l.fields != nil {
		parts[0] = strconv.Quote(l.message)
	}
	for field := range slices.Chunk(l.fields, 2) {
		value := strconv.Quote(field[1])
		if strings.Contains(field[1], "\n") {
			value = "<\n\t" + strings.ReplaceAll(field[1], "\n", "\n\t") + "\n >"
		}
		parts = append(parts, field[0]+"="+value)
	}
	return fmt.Sprintf("%s%s       1 %s:10] %s", severity, at.Format("0102 15:04:05.000000"), file, strings.Join(parts, " "))
}

// sink lists what a Detector reports: "type subject cause", or "? message" for an unrecognized error.
// A real Instance tells the Detector the phase, and says what a fatal error comes to.
type sink struct {
	reports, evidence []string
	instance          instance.Instance
	detector          *apiserver.Detector
}

func (s *sink) Phase() evidence.Phase { return s.instance.Phase() }

func (s *sink) Apply(event *evidence.Event) {
	starts := s.instance.Starts
	s.instance.Apply(event, func(o *evidence.Observation) {
		o.Subject = cmp.Or(o.Subject, "cp1")
		s.report(o, false)
	})
	if s.instance.Starts != starts {
		s.detector.Restarted()
	}
}

func (s *sink) Observe(o *evidence.Observation) { s.report(o, s.instance.Observe(o.Key)) }

func (s *sink) report(o *evidence.Observation, expected bool) {
	report := strings.TrimSpace(fmt.Sprintf("%s %s %s", o.Type, o.Subject, o.Cause))
	if o.Latency > 0 {
		report += " " + o.Latency.String()
	}
	if expected {
		report += " (expected)"
	}
	s.reports, s.evidence = append(s.reports, report), append(s.evidence, o.Evidence())
}

func (s *sink) Unrecognized(_, message string, _ time.Time) {
	s.reports = append(s.reports, "? "+message)
}

func (f format) detect(rules *apiserver.Rules, lines ...line) (*sink, *apiserver.State) {
	var s sink
	d := apiserver.New(apiserver.Config{SlowThreshold: 500 * time.Millisecond, Rules: rules}, &s)
	s.detector, d.Hints.OneEtcdEndpoint = d, true
	assembler := logline.NewAssembler(func(record *logline.Record) {
		d.Record(record)
		s.instance.Run.Latest = record.Time
	})
	at := time.Date(2027, time.January, 2, 5, 0, 0, 0, time.UTC)
	for _, l := range lines {
		at = at.Add(cmp.Or(l.after, time.Millisecond))
		for text := range strings.SplitSeq(f.write(l, at), "\n") {
			assembler.Add(&logline.Line{Text: text, Time: at})
		}
	}
	assembler.Flush()
	d.Finish()
	return &s, &d.State
}

// story is a few lines, and what must be made of them in every format. want is joined by "; ".
type story struct {
	name  string
	lines []line
	want  string
}

func tell(name, want string, lines ...line) story { return story{name, lines, want} }

func check(t *testing.T, stories ...story) {
	t.Helper()
	for _, s := range stories {
		t.Run(s.name, func(t *testing.T) {
			for name, f := range formats {
				found, _ := f.detect(nil, s.lines...)
				if got := strings.Join(found.reports, "; "); got != s.want {
					t.Errorf("as %s: got %q, want %q", name, got, s.want)
				}
			}
		})
	}
}

func TestUnknownErrorsAreGroupedByTheirConstantWords(t *testing.T) {
	check(t,
		tell("up to a value", "? Error in gizmo", printf("E a.go", "Error in gizmo 'blue' affecting 1 widget: EOF")),
		tell("up to a name", "? could not renew lease for", handled("E a.go", "could not renew lease for alice")),
		tell("a structured message is whole", "? Gizmo is out of order", structured("E a.go", "Gizmo is out of order", "err", "no")),
		tell("a warning", "", printf("W genericapiserver.go", "Skipping API apps/v1beta1 because it has no resources.")),
		tell("a client that left", "", handled("E a.go", "anything: context canceled"), structured("E a.go", "Anything", "err", "http2: stream closed")),
		tell("a first boot", "", structured("E controller.go", "Failed to ensure lease exists, will retry", "err", `namespaces "kube-system" not found`)),
		tell("a repair", "", handled("E repair.go", "the cluster IP [IPv4]:192.0.2.1 for service a/b is not allocated; repairing")),
	)
	found, _ := formats["text since 1.31"].detect(nil, handled("E repairip.go", `ipaddresses.networking.k8s.io "192.0.2.1" is forbidden`))
	if want := []string{"? Unhandled Error"}; !slices.Equal(found.reports, want) {
		t.Errorf("an error with no constant words: got %q, want %q", found.reports, want)
	}
}
