package render

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// blindSpots lists what the verdict could not take into account.
func (v *view) blindSpots() {
	conditions := slices.DeleteFunc(v.areas(), func(c metav1.Condition) bool { return !isUndecided(&c) })
	if c := v.condition(api.WebhooksHealthy); c != nil && api.Reason(c.Reason) == api.ReasonNoFailedCalls {
		conditions = append(conditions, *c)
	}
	if c := v.condition(api.RiskFree); c != nil && c.Status == metav1.ConditionUnknown && !slices.ContainsFunc(conditions, func(other metav1.Condition) bool { return other.Message == c.Message }) {
		conditions = append(conditions, *c)
	}
	var messages []string
	areas := map[string][]string{}
	for _, c := range conditions {
		if areas[c.Message] == nil {
			messages = append(messages, c.Message)
		}
		areas[c.Message] = append(areas[c.Message], areaName(&c))
	}
	var notes []string
	for _, message := range messages {
		names := list(areas[message])
		if len(areas[message]) == len(v.areas()) {
			names = "Everything"
		}
		notes = append(notes, names+": "+message)
	}
	for _, signal := range v.Status.Coverage {
		if signal.State == api.CoveragePartial {
			notes = append(notes, fmt.Sprintf("%s: %s", signal.Signal, signal.Message))
		}
	}
	if slices.ContainsFunc(v.problems, func(p problem) bool { return p.standing != ignored && p.lead().Unconfirmed }) {
		notes = append(notes, "A log alone cannot tell whether the unconfirmed problems are real: a client can cause the same lines")
	}
	for _, instance := range v.Status.Instances {
		if offset := instance.ClockOffset; offset != nil {
			notes = append(notes, fmt.Sprintf("The clock of %s is off by %s; the times here are corrected for it", instance.Name, offset.Duration))
		}
		if instance.Gaps > 0 {
			notes = append(notes, fmt.Sprintf("The log of %s has %s, where lines rotated away unread", instance.Name, counted(instance.Gaps, "gap")))
		}
		if instance.Truncated > 0 {
			notes = append(notes, fmt.Sprintf("The log of %s had %s, of which only the start was read", instance.Name, counted(instance.Truncated, "overlong line")))
		}
	}
	if v.Counts.Unparsed > 0 {
		notes = append(notes, fmt.Sprintf("%s of %s belonged to no log record", number(v.Counts.Unparsed), counted(v.Counts.Lines, "line")))
	}

	if notes != nil {
		v.heading("Could not be seen")
	}
	for _, note := range notes {
		v.paragraph(unknown.on(""), span{plain, note})
	}
}
