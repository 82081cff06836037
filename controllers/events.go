package controllers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// recordTransitions emits an Event for each condition that changed between two
// stored statuses. Going by what is stored means that a restart repeats none.
func recordTransitions(recorder events.EventRecorder, report *api.LogHealthReport, before, after []metav1.Condition) {
	var causes []string
	for _, now := range after {
		was := meta.FindStatusCondition(before, now.Type)
		if !isTransition(was, &now) {
			continue
		}
		// Losing coverage changes every condition at once, and is one event. So is regaining it.
		if cause := coverageChange(was, &now); cause != "" {
			if slices.Contains(causes, cause) {
				continue
			}
			causes = append(causes, cause)
		}
		eventType := corev1.EventTypeWarning
		if now.Status == metav1.ConditionTrue || now.Reason == string(api.ReasonStarting) {
			eventType = corev1.EventTypeNormal
		}
		recorder.Eventf(report, nil, eventType, now.Reason, now.Type, "%s is %s: %s", now.Type, now.Status, now.Message)
	}
}

func isTransition(before, now *metav1.Condition) bool {
	// Stalled only mirrors Ready, and a first look at the logs is no news unless it is bad.
	unseen := before == nil || before.Reason == string(api.ReasonConnecting)
	switch {
	case now.Type == string(api.Stalled), now.Reason == string(api.ReasonConnecting):
		return false
	case unseen:
		return now.Status != metav1.ConditionTrue
	}
	// A start that turns from ordinary to failed is False throughout.
	return before.Status != now.Status || before.Reason == string(api.ReasonStarting) && now.Reason != before.Reason
}

// coverageChange returns the message of the Unknown that a transition enters, or leaves for True.
func coverageChange(before, now *metav1.Condition) string {
	switch {
	case now.Status == metav1.ConditionUnknown:
		return now.Message
	case now.Status == metav1.ConditionTrue && before.Status == metav1.ConditionUnknown:
		return before.Message
	}
	return ""
}
