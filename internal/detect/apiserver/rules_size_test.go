package apiserver

import (
	"os"
	"regexp/syntax"
	"runtime"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// measure returns the bytes that run allocates, and those that its result keeps.
func measure(run func() any) (allocated, kept int64) {
	read := func() (stats runtime.MemStats) {
		runtime.GC()
		runtime.GC() // a sync.Pool outlives one collection
		runtime.ReadMemStats(&stats)
		return stats
	}
	before := read()
	result := run()
	after := read()
	runtime.KeepAlive(result)
	return int64(after.TotalAlloc - before.TotalAlloc), int64(after.HeapAlloc) - int64(before.HeapAlloc)
}

func TestCostlyRulesStayWithinTheLimit(t *testing.T) {
	var literals []string
	for c := '0'; c <= 'z'; c++ {
		if c <= '9' || c >= 'a' {
			literals = append(literals, string(c)+"-and-its-end")
		}
	}
	for name, test := range map[string]struct {
		pattern string
		refused bool
	}{
		"long repeats":           {"(?:" + strings.Repeat("x", 500) + "){1000}", true},
		"optional repeats":       {strings.Repeat(".{0,1000}", 56), true},
		"nested repeats":         {"(?:(?:(?:" + strings.Repeat("x", 400) + "){10}){10}){10,}", true},
		"repeats that add up":    {`\w{300}`, true},
		"many groups":            {"(?:" + strings.Repeat("(x?)", 100) + "){2}", true},
		"many classes":           {strings.Repeat(`\pL`, 20), true},
		"a class that is merged": {"[" + strings.Repeat(`\pL`, 20) + "]", true},
		"many literals":          {strings.Join(literals, "|"), true},
		"an anchored class":      {`^\pL{1,40}$`, false},
	} {
		var err error
		allocated, kept := measure(func() (rules any) {
			rules, err = CompileRules(slices.Repeat([]api.Rule{{Name: "r", Pattern: test.pattern}}, MaxRules))
			return rules
		})
		t.Logf("%s: %d KiB allocated, %d KiB kept", name, allocated>>10, kept>>10)
		if refused := err != nil; refused != test.refused || refused && !strings.Contains(err.Error(), "past the limit of 512 KiB") {
			t.Errorf("%s: got %v", name, err)
		}
		if kept > maxRulesBytes || allocated > 64<<20 {
			t.Errorf("%s: %d bytes allocated and %d kept", name, allocated, kept)
		}
	}
}

func TestARuleThatIsTooLargeIsNamedAndSparesTheOthers(t *testing.T) {
	rules, err := CompileRules([]api.Rule{{Name: "a", Pattern: ".{1000}"}, {Name: "large", Pattern: "(?:abcdefgh){1000}"}, {Name: "b", Pattern: "b"}})
	if err == nil || !strings.HasPrefix(err.Error(), "spec.rules[1].pattern (large): it would take") || len(rules.rules) != 2 {
		t.Errorf("got %d rules and %v", len(rules.rules), err)
	}
}

func TestInstructionsAreNotUnderestimated(t *testing.T) {
	for _, pattern := range []string{`abc`, `(a|bc|)*`, `(?:a?)*`, `(ab){3,9}`, `(?:a*){0,}`, `(ab){4,}`, `a{0}`, `((a{2,3}b?){0,4}c+){5}`, `^\b[a-c].$`} {
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		program, err := syntax.Compile(parsed.Simplify())
		if err != nil {
			t.Fatal(err)
		}
		// Every program also has one instruction to fail and one to match.
		if got, want := instructions(parsed), len(program.Inst)-2; got < want {
			t.Errorf("%s: got %d, want at least %d", pattern, got, want)
		}
	}
}

func TestOrdinaryRulesAreFarWithinTheLimit(t *testing.T) {
	document, err := os.ReadFile("../../../hack/bench/rules.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var spec api.LogHealthReportSpec
	if err := yaml.UnmarshalStrict(document, &spec); err != nil {
		t.Fatal(err)
	}
	var used footprint
	for _, rule := range spec.Rules {
		if _, _, err := compilePattern(rule.Pattern, &used); err != nil {
			t.Fatal(err)
		}
	}
	t.Logf("%d KiB", used.bytes()>>10)
	if used.bytes() == 0 || used.bytes() > maxRulesBytes/4 {
		t.Errorf("they take %d bytes of %d", used.bytes(), maxRulesBytes)
	}
}

func TestExplainingAMistakeCostsAFewParses(t *testing.T) {
	classes := strings.Repeat(`\pL`, 80)
	once, _ := measure(func() any {
		parsed, _ := syntax.Parse(classes, syntax.Perl)
		return parsed
	})
	for _, rest := range []string{strings.Repeat("(", 250), `\q` + strings.Repeat("x", 250), "[" + strings.Repeat("x", 250)} {
		allocated, _ := measure(func() any {
			_, err := CompileRules([]api.Rule{{Name: "r", Pattern: classes + rest}})
			return err
		})
		if allocated > 12*once {
			t.Errorf("%.2s: %d bytes, where one parse takes %d", rest, allocated, once)
		}
	}
}
