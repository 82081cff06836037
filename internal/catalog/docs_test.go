package catalog

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

func readFiles(t *testing.T, paths ...string) string {
	t.Helper()
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	return all.String()
}

func TestEveryTypeCauseAndReasonIsExplained(t *testing.T) {
	runbook := readFiles(t, "docs/runbook.md")
	types, err := fs.Glob(os.DirFS("../.."), "api/v1alpha1/*_types.go")
	if err != nil {
		t.Fatal(err)
	}
	source := readFiles(t, types...)
	constants := regexp.MustCompile(` (FindingType|Cause|Reason|LinkReason) = "(\w+)"`).FindAllStringSubmatch(source, -1)
	if len(constants) < len(Kinds)+len(causePhrases) {
		t.Fatalf("found only %d constants", len(constants))
	}
	for _, constant := range constants {
		kind, name := constant[1], constant[2]
		if !strings.Contains(runbook, "\n### "+name+"\n") {
			t.Errorf("the runbook has no entry for the %s %s", kind, name)
		}
		if kind == "FindingType" && Rank(api.FindingType(name)) < 0 {
			t.Errorf("%s is not in the catalog", name)
		}
		if cause := api.Cause(name); kind == "Cause" && !IsCause(cause) {
			t.Errorf("the cause %s has no phrase", name)
		}
	}
}

func TestTheAPIReferenceFollowsTheCatalog(t *testing.T) {
	reference := readFiles(t, "docs/api.md")
	for _, kind := range Kinds {
		threshold, counted := fmt.Sprint(kind.Threshold), "together"
		for _, cause := range slices.Sorted(maps.Keys(kind.CauseThresholds)) {
			threshold += strings.Replace(fmt.Sprintf("; `%s` %d", cause, kind.CauseThresholds[cause]), " 0", " never", 1)
		}
		if kind.PerSubject {
			counted = "per subject"
		}
		row := fmt.Sprintf("| `%s` | `%s` | %s | %s |", kind.Condition, kind.Type, threshold, counted)
		if kind.Threshold == 0 {
			row = fmt.Sprintf("| `%s` | `%s` | a state |", kind.Condition, kind.Type)
		}
		if !strings.Contains(reference, row) {
			t.Errorf("docs/api.md lacks the row %s", row)
		}
	}
}
