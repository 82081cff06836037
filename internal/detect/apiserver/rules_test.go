package apiserver_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/detect/apiserver"
	"loghealth.dev/loghealth/internal/logline"
)

func TestRulesMatchInEveryFormat(t *testing.T) {
	for pattern, s := range map[string]story{
		`^Error in audit plugin '(?P<subject>\w+)'`: tell("a subject", "RuleMatched webhook r", handled("E a.go", "Error in audit plugin 'webhook' affecting 1 audit events")),
		`plugin (?P<subject>\d*)`:                   tell("an empty subject", "RuleMatched r r", printf("I a.go", "plugin a")),
		`service "a" not found`:                     tell("quotes that a format escapes", "RuleMatched r r", handled("E a.go", `service "a" not found`)),
		"one line\nthe next":                        tell("two lines", "RuleMatched r r", handled("E a.go", "one line\nthe next")),
		`too many open files`:                       tell("a field", "RuleMatched r r", structured("E a.go", "Failed", "err", "too many open files")),
		`Version: v1`:                               tell("a line that a detector knows too", "RuleMatched r r", begun),
		`to (?P<subject>.+)!`:                       tell("a subject stays text", "RuleMatched ?[2J r", printf("I a.go", "to \x1b[2J!")),
		`audit plugin`:                              tell("no match", "? audit backend", printf("E a.go", "audit backend")),
	} {
		rules, err := apiserver.CompileRules([]api.Rule{{Name: "r", Pattern: pattern}})
		if err != nil {
			t.Fatal(err)
		}
		for name, f := range formats {
			if found, _ := f.detect(rules, s.lines...); strings.Join(found.reports, "; ") != s.want {
				t.Errorf("%s, as %s: got %q, want %q", s.name, name, found.reports, s.want)
			}
		}
	}
}

func TestABadPatternIsExplainedAndSparesTheOthers(t *testing.T) {
	for pattern, want := range map[string]string{
		`audit (plugin`:    "missing closing ) at character 7",
		`audit plugin)`:    "unexpected ) at character 13",
		`é[a-`:             "missing closing ] at character 2",
		`(a|[z-a])`:        "invalid character class range at character 5",
		`*audit`:           "missing argument to repetition operator at character 1",
		`a*b**`:            "invalid nested repetition operator at character 4",
		`(audit\q)`:        "invalid escape sequence at character 7",
		`audit(?!x)`:       "invalid or unsupported Perl syntax at character 6",
		`a{2}(b{1001})`:    "invalid repeat count at character 7",
		`audit\`:           "trailing backslash at end of expression at character 6",
		`a(?P<sub ject>b)`: "invalid named capture at character 2",
		`(a)[(]\((b(c)`:    "missing closing ) at character 9",
		`\Q)\E[])])`:       "unexpected ) at character 10",
		`[[:alpha:])](`:    "missing closing ) at character 13",
		`[a]bcdefg[a`:      "missing closing ] at character 10",
		`(a{100}){100}b`:   "invalid repeat count at character 9",
		`\\q\qq`:           "invalid escape sequence at character 4",
	} {
		rules, err := apiserver.CompileRules([]api.Rule{{Name: "good", Pattern: "hello"}, {Name: "bad", Pattern: pattern}})
		if want = "spec.rules[1].pattern (bad): " + want; err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", pattern, err, want)
		}
		if found, _ := formats["text"].detect(rules, printf("I a.go", "hello")); len(found.reports) != 1 {
			t.Errorf("%s: the good rule gives %q", pattern, found.reports)
		}
	}
}

func TestTooManyRulesAreRefused(t *testing.T) {
	rule := []api.Rule{{Name: "r", Pattern: "a"}}
	_, atLimit := apiserver.CompileRules(slices.Repeat(rule, apiserver.MaxRules))
	if _, beyond := apiserver.CompileRules(slices.Repeat(rule, apiserver.MaxRules+1)); atLimit != nil || beyond == nil {
		t.Errorf("got %v at the limit and %v beyond it", atLimit, beyond)
	}
}

func TestThePrefilterNeverHidesAMatch(t *testing.T) {
	word := rapid.SampledFrom([]string{"ab", "kiss", "etcd ", "Webhook", "timed out: 5", "é", "[_@]"})
	var pattern *rapid.Generator[string]
	pattern = rapid.Custom(func(t *rapid.T) string {
		shape := rapid.SampledFrom([]string{"W", "W", "W", "W", "WW", "W.W", `W\d`, "PP", "(P|P)", "(P)?", "(P)+", "(P){0,2}", "(P){2}", "(?i:P)"}).Draw(t, "shape")
		return regexp.MustCompile("[WP]").ReplaceAllStringFunc(shape, func(part string) string {
			if part == "W" {
				return regexp.QuoteMeta(word.Draw(t, "word"))
			}
			return pattern.Draw(t, "part")
		})
	})
	rapid.Check(t, func(t *rapid.T) {
		var specs []api.Rule
		for i, p := range rapid.SliceOfN(pattern, 1, 4).Draw(t, "patterns") {
			specs = append(specs, api.Rule{Name: strconv.Itoa(i), Pattern: p})
		}
		rules, err := apiserver.CompileRules(specs)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range specs {
			text := strings.Repeat("-", rapid.IntRange(0, 9).Draw(t, "offset")) + rapid.StringMatching(spec.Pattern).Draw(t, "match")
			if rapid.Bool().Draw(t, "other cases") {
				text = strings.NewReplacer("k", "\u212a", "S", "\u017f", "e", "E").Replace(text)
			}
			var found sink
			apiserver.New(apiserver.Config{Rules: rules}, &found).Record(&logline.Record{Message: text, Text: text})
			if got := slices.Contains(found.reports, "RuleMatched "+spec.Name+" "+spec.Name); got != regexp.MustCompile(spec.Pattern).MatchString(text) {
				t.Fatalf("%s on %q: got %t", spec.Pattern, text, got)
			}
		}
	})
}

func BenchmarkRules(b *testing.B) {
	var specs []api.Rule
	for i := range 20 {
		specs = append(specs, api.Rule{Name: "r", Pattern: "problem number " + strconv.Itoa(i) + `: (?P<subject>\w+)`})
	}
	rules, err := apiserver.CompileRules(specs)
	if err != nil {
		b.Fatal(err)
	}
	const text = "Adding GroupVersion flowcontrol.apiserver.k8s.io v1 to ResourceManager"
	d, record := apiserver.New(apiserver.Config{Rules: rules}, &sink{}), &logline.Record{Message: text, Text: text}
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		d.Record(record)
	}
}
