package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
)

var errMatched = errors.New("--fail-on matched")

// gate is one item of --fail-on.
type gate struct {
	name, help string
	// match returns what trips the gate, if anything does.
	match func(*api.LogHealthReportStatus) (string, bool)
}

func knownGates() []gate {
	known := []gate{findingGate("any", "any problem, active or not", catalog.IsProblem)}
	conditions := []api.ConditionType{api.Healthy}
	for _, kind := range catalog.Kinds {
		known = append(known, findingGate(string(kind.Type), "a finding under "+string(kind.Condition),
			func(f *api.Finding) bool { return f.Type == kind.Type && !f.Muted }))
		if !slices.Contains(conditions, kind.Condition) {
			conditions = append(conditions, kind.Condition)
		}
	}
	for _, condition := range conditions {
		known = append(known, conditionGate(condition, metav1.ConditionFalse), conditionGate(condition, metav1.ConditionUnknown))
	}
	return known
}

func findingGate(name, help string, selects func(*api.Finding) bool) gate {
	return gate{name, help, func(status *api.LogHealthReportStatus) (string, bool) {
		for i := range status.Findings {
			if f := &status.Findings[i]; selects(f) {
				return catalog.Describe(f, catalog.Present), true
			}
		}
		return "", false
	}}
}

func conditionGate(conditionType api.ConditionType, want metav1.ConditionStatus) gate {
	return gate{fmt.Sprintf("%s=%s", conditionType, want), "the verdict at the end", func(status *api.LogHealthReportStatus) (string, bool) {
		if c := meta.FindStatusCondition(status.Conditions, string(conditionType)); c != nil && c.Status == want {
			return c.Message, true
		}
		return "", false
	}}
}

// gates is the --fail-on flag.
type gates []gate

func (g *gates) Set(list string) error {
	known := knownGates()
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(known, func(k gate) bool { return strings.EqualFold(k.name, strings.TrimSpace(name)) })
		if i < 0 {
			return fmt.Errorf("%q is not any, a finding type, or a condition with its status as in EtcdHealthy=False", name)
		}
		*g = append(*g, known[i])
	}
	return nil
}

func (g *gates) String() string {
	var names []string
	for _, gate := range *g {
		names = append(names, gate.name)
	}
	return strings.Join(names, ",")
}

func (*gates) Type() string { return "list" }

// check returns errMatched if any gate trips.
func (g *gates) check(status *api.LogHealthReportStatus) error {
	for _, gate := range *g {
		if what, matched := gate.match(status); matched {
			return fmt.Errorf("%w %s: %s", errMatched, gate.name, what)
		}
	}
	return nil
}

// completeGates completes the last item of the list.
func completeGates(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	earlier := typed[:strings.LastIndex(typed, ",")+1]
	var completions []cobra.Completion
	for _, gate := range knownGates() {
		if strings.HasPrefix(earlier+gate.name, typed) {
			completions = append(completions, cobra.CompletionWithDesc(earlier+gate.name, gate.help))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}

func failOnHelp() string {
	var types []string
	for _, kind := range catalog.Kinds {
		types = append(types, string(kind.Type))
	}
	return `A finding type in --fail-on matches anywhere in the log, active or not, unless
the finding is muted. So does "any", except for bad credentials that any
stranger can send. A condition, as in Healthy=False, is judged at the end alone.
The finding types are:

  ` + strings.ReplaceAll(ansi.Wordwrap(strings.Join(types, ", "), 76, ""), "\n", "\n  ")
}
