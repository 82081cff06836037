package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
)

// mark tells one state from another, with or without colour.
type mark struct {
	style  ansi.Style
	symbol string
}

var (
	good    = mark{green, "✓"}
	bad     = mark{red, "✗"}
	warning = mark{yellow, "!"}
	unknown = mark{purple, "?"}
	aside   = mark{faint, "-"}
)

func (m mark) on(text string) span { return span{m.style, m.symbol + " " + text} }

// unlessStale withholds the colour of good news that may be out of date.
func (v *view) unlessStale(m mark) mark {
	if v.stale != "" {
		m.style = faint
	}
	return m
}

func (v *view) verdict() {
	if v.stale != "" {
		v.paragraph(warning.on("STALE  "), span{bold, v.stale})
	}
	if stalled := v.condition(api.Stalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		v.paragraph(warning.on("INVALID SPEC  "), span{bold, stalled.Message})
	}
	healthy := v.condition(api.Healthy)
	if healthy == nil {
		return
	}
	switch warnings, risks := v.count(inactive), v.risks(); {
	case healthy.Status == metav1.ConditionFalse:
		v.headline(bad, "UNHEALTHY", v.Status.Summary, besideWorst(v.count(active)-len(risks)-1, warnings+len(risks)))
	case healthy.Status != metav1.ConditionTrue:
		v.undecidedHeadline()
		v.risksHeadline("AT RISK")
		v.warningsHeadline("WARNINGS")
	case len(risks) > 0:
		v.risksHeadline("HEALTHY, BUT AT RISK")
		v.warningsHeadline("WARNINGS")
	case warnings > 0:
		v.warningsHeadline("HEALTHY, WITH WARNINGS")
	case len(v.Status.Instances) == 0 && v.origin != storedReport:
		v.headline(good, "HEALTHY", v.nothingFound(), "No API server's own log was read.")
	default:
		v.headline(v.unlessStale(good), "HEALTHY", v.nothingFound(), "")
	}
}

func (v *view) label(m mark, verdict string) span {
	if v.stale != "" {
		verdict = "LAST VERDICT: " + verdict
	}
	return m.on(verdict + "  ")
}

func (v *view) headline(m mark, verdict, summary, detail string) {
	label := v.label(m, verdict)
	v.paragraph(label, span{bold, cmp.Or(summary, "no summary")})
	v.paragraph(indent(label.width()), span{plain, detail})
}

// undecidedHeadline tells a partial view, in which nothing is wrong, from none at all.
func (v *view) undecidedHeadline() {
	var names []string
	for _, c := range v.areas() {
		if isUndecided(&c) {
			names = append(names, areaName(&c))
		}
	}
	if len(names) == 0 || len(names) == len(v.areas()) {
		v.headline(unknown, "UNKNOWN", v.Status.Summary, "")
		return
	}
	v.headline(unknown, "UNKNOWN", fmt.Sprintf("%s, but %s could not be judged", v.nothingFound(), list(names)), v.Status.Summary)
}

func (v *view) nothingFound() string {
	switch {
	case slices.ContainsFunc(v.Status.Coverage, func(c api.SignalCoverage) bool { return c.State == api.CoveragePartial }):
		return "no active problem in what is left of the log"
	case v.count(inactive) > 0, len(v.risks()) > 0:
		return "no active problem"
	case len(v.Status.Unrecognized) > 0:
		return "no problem of a known kind"
	}
	return "no problem found"
}

// risks returns the active problems with which nothing is failing yet.
func (v *view) risks() []problem {
	return slices.DeleteFunc(slices.Clone(v.problems), func(p problem) bool { return p.standing != active || !p.isRisk() })
}

func (p *problem) isRisk() bool { return catalog.KindOf(p.lead().Type).Condition == api.RiskFree }

func (v *view) risksHeadline(verdict string) {
	risks := v.risks()
	if len(risks) == 0 {
		return
	}
	var detail string
	if len(risks) > 1 {
		detail = "with " + counted(len(risks)-1, "more risk")
	}
	v.headline(warning, verdict, risks[0].title(), detail)
}

// warningsHeadline keeps the problems that are not active from hiding behind the verdict.
func (v *view) warningsHeadline(verdict string) {
	warnings := slices.DeleteFunc(slices.Clone(v.problems), func(p problem) bool { return p.standing != inactive })
	if len(warnings) == 0 {
		return
	}
	over := len(slices.DeleteFunc(slices.Clone(warnings), func(p problem) bool { return !v.isOver(&p) }))
	var parts []string
	if over > 0 {
		parts = append(parts, counted(over, "earlier problem"))
	}
	if recent := len(warnings) - over; recent > 0 {
		parts = append(parts, counted(recent, "problem")+" below threshold")
	}
	v.paragraph(v.label(warning, verdict), span{bold, strings.Join(parts, ", ")})
	worst := &warnings[0]
	v.paragraph(indent(2), span{plain, fmt.Sprintf("%s (last seen %s)", worst.title(), v.ago(worst.last))})
}

func besideWorst(active, warnings int) string {
	var others []string
	if active > 0 {
		others = append(others, counted(active, "more active problem"))
	}
	if warnings > 0 {
		others = append(others, counted(warnings, "warning"))
	}
	if others == nil {
		return ""
	}
	return "with " + list(others)
}

func (v *view) condition(conditionType api.ConditionType) *metav1.Condition {
	return meta.FindStatusCondition(v.Status.Conditions, string(conditionType))
}

// areas returns the conditions that Healthy sums up.
func (v *view) areas() []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(v.Status.Conditions), func(c metav1.Condition) bool {
		return slices.Contains([]api.ConditionType{api.Healthy, api.RiskFree, api.Ready, api.Stalled}, api.ConditionType(c.Type))
	})
}

// areaName shortens EtcdHealthy to Etcd, since a mark says the rest.
func areaName(c *metav1.Condition) string {
	name := c.Type
	for _, suffix := range []string{"Healthy", "Complete", "Stable", "Satisfied"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return ansi.Truncate(span{text: name}.printable(), width/2, "…")
}

// isUndecided is also true of a start that is under way, which is False but no problem.
func isUndecided(c *metav1.Condition) bool {
	return c.Status != metav1.ConditionTrue && (c.Status != metav1.ConditionFalse || api.Reason(c.Reason) == api.ReasonStarting)
}

func (v *view) conditions() {
	var items []span
	for _, c := range v.areas() {
		m := v.unlessStale(good)
		switch {
		case isUndecided(&c):
			m = unknown
		case c.Status == metav1.ConditionFalse:
			m = bad
		case slices.ContainsFunc(v.problems, func(p problem) bool {
			return p.standing == inactive && string(catalog.KindOf(p.lead().Type).Condition) == c.Type
		}):
			m = warning
		}
		items = append(items, m.on(areaName(&c)))
	}
	if risk := v.condition(api.RiskFree); risk != nil && risk.Status == metav1.ConditionFalse {
		items = append(items, warning.on("Risks"))
	}
	if items != nil {
		v.line()
		v.flow(0, "  ", items)
	}
}

// scope says what the verdict covers.
func (v *view) scope() {
	var scope string
	switch evaluated := v.Status.LastEvaluatedTime.Time; {
	case v.origin == storedReport && evaluated.IsZero():
		scope = "Report " + v.name
	case v.origin == storedReport:
		scope = fmt.Sprintf("Report %s, evaluated %s (%s UTC)", v.name, v.ago(evaluated), timestamp(evaluated))
	case v.From.IsZero():
	case v.origin == livePods:
		scope = fmt.Sprintf("Read %s from %s UTC until now (%s)", counted(v.Counts.Lines, "line"), timestamp(v.From), between(v.From, v.now))
	case v.From.Unix() == v.To.Unix():
		scope = "The log covers one second, " + timestamp(v.From)
	default:
		end := strings.TrimPrefix(timestamp(v.To), v.From.UTC().Format(time.DateOnly)+" ")
		scope = fmt.Sprintf("Judged at the end of the log: %s to %s (%s)", timestamp(v.From), end, between(v.From, v.To))
	}
	v.paragraph(indent(0), span{faint, scope})
}
