package render

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/engine"
	"loghealth.dev/loghealth/internal/ledger"
)

var now = time.Date(2026, 4, 10, 12, 0, 0, 0, time.UTC)

func before(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }

func condition(conditionType api.ConditionType, status metav1.ConditionStatus) metav1.Condition {
	return metav1.Condition{Type: string(conditionType), Status: status}
}

func healthyReport() api.LogHealthReport {
	return api.LogHealthReport{
		ObjectMeta: metav1.ObjectMeta{Name: "main", Generation: 1},
		Status: api.LogHealthReportStatus{
			ObservedGeneration: 1, LastEvaluatedTime: before(0), Summary: "the summary",
			Conditions: []metav1.Condition{
				condition(api.Healthy, metav1.ConditionTrue), condition(api.WebhooksHealthy, metav1.ConditionTrue),
				condition(api.EtcdHealthy, metav1.ConditionTrue), condition(api.Ready, metav1.ConditionTrue),
			},
		},
	}
}

func finding(findingType api.FindingType, subject string, age time.Duration) api.Finding {
	return api.Finding{Type: findingType, Subject: subject, Count: 1, FirstSeen: before(age), LastSeen: before(age), Hint: "Look at " + subject}
}

func stored(t *testing.T, printer Printer, report *api.LogHealthReport) string {
	t.Helper()
	return storedWith(t, printer, report, func(*api.LogHealthReport) (*engine.Analysis, error) { return nil, errors.New("no right") })
}

func storedWith(t *testing.T, printer Printer, report *api.LogHealthReport, diagnose Diagnose) string {
	t.Helper()
	var out strings.Builder
	printer.Out = &out
	if err := printer.Stored([]api.LogHealthReport{*report}, now, diagnose); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestVerdict(t *testing.T) {
	type status = api.LogHealthReportStatus
	const stale = "? No live diagnosis: no right ! STALE "
	tests := []struct {
		name string
		edit func(*status)
		// want is in the first paragraph, and starts it.
		want    string
		isGreen bool
	}{
		{"nothing found", func(*status) {}, "✓ HEALTHY no problem found", true},
		{"a renewal under way", func(s *status) { s.LastEvaluatedTime = before(130 * time.Second) }, "✓ HEALTHY", true},
		{"only a stranger's bad token", func(s *status) {
			s.Findings = []api.Finding{{Type: api.AuthenticationFailed, Cause: api.CauseTokenInvalid}}
		}, "✓ HEALTHY no problem found", true},
		{"only a muted finding", func(s *status) { s.Findings = []api.Finding{{Type: api.EtcdSlow, Muted: true}} }, "✓ HEALTHY no problem found", true},
		{"an unrecognized error", func(s *status) { s.Unrecognized = make([]api.UnrecognizedError, 1) }, "✓ HEALTHY no problem of a known kind", true},
		{"a problem that is over", func(s *status) {
			s.Findings = []api.Finding{finding(api.EtcdSlow, "pods", time.Hour)}
		}, "! HEALTHY, WITH WARNINGS 1 earlier problem etcd was slow to answer for pods (last seen 60m ago)", false},
		{"a problem that is rare, not over", func(s *status) {
			s.Findings = []api.Finding{finding(api.EtcdSlow, "pods", time.Second)}
		}, "! HEALTHY, WITH WARNINGS 1 problem below threshold", false},
		{"a failed start that has since succeeded", func(s *status) {
			s.Findings = []api.Finding{finding(api.StartupFailed, "cp1", time.Second)}
		}, "! HEALTHY, WITH WARNINGS 1 earlier problem", false},
		{"a type from a later release", func(s *status) {
			s.Findings = []api.Finding{finding("DiskOnFire", "sda", time.Hour)}
		}, "! HEALTHY, WITH WARNINGS 1 earlier problem DiskOnFire: sda", false},
		{"partly blind, with a warning", func(s *status) {
			s.Conditions[0].Status, s.Conditions[2].Status = metav1.ConditionUnknown, metav1.ConditionUnknown
			s.Findings = []api.Finding{finding(api.Panic, "main.f", time.Hour)}
		}, "? UNKNOWN no active problem, but Etcd could not be judged the summary ! WARNINGS 1 earlier problem", false},
		{"wholly blind", func(s *status) {
			for i := range 3 {
				s.Conditions[i].Status = metav1.ConditionUnknown
			}
		}, "? UNKNOWN the summary", false},
		{"an invalid spec", func(s *status) {
			s.Conditions = []metav1.Condition{{Type: string(api.Stalled), Status: metav1.ConditionTrue, Message: "bad pattern"}}
		}, "! INVALID SPEC bad pattern", false},
		{"never evaluated", func(s *status) { *s = status{ObservedGeneration: -1} }, stale + "No operator", false},
		{"a renewal overdue", func(s *status) { s.LastEvaluatedTime = before(141 * time.Second) }, stale + "This report is 2m21s old", false},
		{"from the future", func(s *status) { s.LastEvaluatedTime = before(-time.Hour) }, stale + "This report is dated 60m ahead", false},
		{"an older generation", func(s *status) { s.ObservedGeneration = 0 }, stale + "The spec has changed", false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			report := healthyReport()
			test.edit(&report.Status)
			verdict, _, _ := strings.Cut(stored(t, Printer{Colour: true}, &report), "\n\n")
			if got := strings.Join(strings.Fields(ansi.Strip(verdict)), " "); !strings.HasPrefix(got, test.want) {
				t.Errorf("got %q, want it to start with %q", got, test.want)
			}
			if isGreen := strings.Contains(verdict, green.String()); isGreen != test.isGreen {
				t.Errorf("green is %t, want %t", isGreen, test.isGreen)
			}
		})
	}
}

func TestVerdictIsRepeatedOnlyIfItScrollsAway(t *testing.T) {
	report := healthyReport()
	lines := strings.Count(stored(t, Printer{}, &report), "\n")
	for height, want := range map[int]int{0: 1, lines: 2, lines + 1: 1} {
		if got := strings.Count(stored(t, Printer{Height: height}, &report), "HEALTHY"); got != want {
			t.Errorf("a terminal of %d lines has the verdict %d times, want %d", height, got, want)
		}
	}
}

func TestALiveVerdictLeadsAStaleReportAndIsTheOneRepeated(t *testing.T) {
	report, live := healthyReport(), healthyReport().Status
	report.Status.LastEvaluatedTime = before(time.Hour)
	live.Conditions[0].Status = metav1.ConditionFalse
	out := storedWith(t, Printer{Height: 5}, &report, func(*api.LogHealthReport) (*engine.Analysis, error) { return &engine.Analysis{Status: live}, nil })

	const liveVerdict = `── LIVE DIAGNOSIS.*\n✗ UNHEALTHY  the summary\n`
	if !regexp.MustCompile(`^` + liveVerdict + `(?s:.*)── STORED REPORT.*\n! STALE(?s:.*)LAST VERDICT: HEALTHY(?s:.*)` + liveVerdict + `$`).MatchString(out) {
		t.Errorf("got:\n%s", out)
	}
}

func TestFloodOfOneTypeHidesNoOther(t *testing.T) {
	report := healthyReport()
	for i := range 50 {
		report.Status.Findings = append(report.Status.Findings, finding(api.WebhookFailedClosed, fmt.Sprintf("h%d.example.com", i), time.Hour))
	}
	report.Status.Findings = append(report.Status.Findings, finding(api.Panic, "main.f", time.Hour))

	out := stored(t, Printer{}, &report)
	for _, want := range []string{"51 earlier problems", "6. the API server panicked", "and 45 more"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
	if out := stored(t, Printer{All: true}, &report); !strings.Contains(out, "51. the API server panicked") {
		t.Errorf("not every finding is in:\n%s", out)
	}
}

func TestTimeline(t *testing.T) {
	// One column is one minute.
	from := now.Add(-trackColumns*time.Minute + time.Second)
	minute := func(n int) time.Time { return from.Add(time.Duration(n) * time.Minute) }
	report := healthyReport()
	report.Status.Findings = []api.Finding{{Type: api.EtcdSlow, Count: 1032, FirstSeen: metav1.NewTime(minute(2)), LastSeen: before(0)}}

	var saved strings.Builder
	err := Printer{Out: &saved}.Saved(&engine.Analysis{
		Status: report.Status, From: from, To: now, Starts: []time.Time{from, minute(10)},
		Bursts: [][]ledger.Burst{{{Time: minute(2), Count: 1}, {Time: minute(5), Count: 31}, {Time: now, Count: 1000}}},
	}, &report.Spec)
	if err != nil {
		t.Fatal(err)
	}
	for out, want := range map[string]string{
		saved.String(): `
Timeline                        11:12:01 ──────────── 47m ───────────── 12:00:00
  2 starts                      ▲·········▲·····································
! 1. EtcdSlow                   ··▁··▄·········································█
`,
		stored(t, Printer{}, &report): `
! 1. EtcdSlow                   ●──────────────────────────────────────────────●
`,
	} {
		if !strings.Contains(out, want) {
			t.Errorf("got:\n%s\nwant in it:%s", out, want)
		}
	}
}

func TestWrappedCommandMeansTheSameToAShell(t *testing.T) {
	words := func(command string) []string {
		out, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s\n' `+strings.TrimSpace(command)).Output()
		if err != nil {
			t.Fatalf("%s: %v", command, err)
		}
		return strings.Split(string(out), "\n")
	}
	for _, tail := range []string{`-l a=b --flag`, `-E 'panic|fatal  error' end`, `"a \" b" c\ d`, strings.Repeat("long", 30) + " end"} {
		for padding := 40; padding < width; padding++ {
			command := fmt.Sprintf("kubectl %s %s", strings.Repeat("x", padding), tail)
			var p page
			p.command(indent(11), command)
			if diff := cmp.Diff(words(command), words(p.out.String())); diff != "" {
				t.Fatalf("%s\n%s", p.out.String(), diff)
			}
		}
	}
}

// A stored report is anyone's text, in every field.
func TestAnyReportStaysTextInEightyColumns(t *testing.T) {
	pieces := []string{"\x1b[2J", "\x1b]0;x\a", "\u009b", "\r", "\n", "\t", "\u202e", "\xff", "漢字", "e\u0301", " ", "word", strings.Repeat("long", 30)}
	text := func(c randfill.Continue) string {
		var s strings.Builder
		for range c.Intn(8) {
			s.WriteString(pieces[c.Intn(len(pieces))])
		}
		return s.String()
	}
	for seed := range int64(300) {
		var report api.LogHealthReport
		randfill.NewWithSeed(seed).NilChance(0.1).NumElements(0, 6).Funcs(
			func(s *string, c randfill.Continue) { *s = text(c) },
			func(s *api.FindingType, c randfill.Continue) { *s = api.FindingType(text(c)) },
			func(s *api.Cause, c randfill.Continue) { *s = api.Cause(text(c)) },
			func(s *api.StreamState, c randfill.Continue) { *s = api.StreamState(text(c)) },
			func(s *api.MilestoneName, c randfill.Continue) { *s = api.MilestoneName(text(c)) },
		).Fill(&report.Status)
		statuses := []metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown}
		report.Status.Conditions = append(report.Status.Conditions, condition(api.Healthy, statuses[seed%3]))

		out := stored(t, Printer{}, &report)
		for line := range strings.SplitSeq(out, "\n") {
			if ansi.StringWidth(line) > width || slices.ContainsFunc([]rune(line), func(r rune) bool { return !unicode.IsGraphic(r) }) {
				t.Fatalf("seed %d: %q", seed, line)
			}
		}
		if diff := cmp.Diff(out, ansi.Strip(stored(t, Printer{Colour: true}, &report))); diff != "" {
			t.Fatalf("seed %d: colour changes the text:\n%s", seed, diff)
		}
	}
}
