package render

import (
	"fmt"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// staleAfter allows for a renewal that waits its turn among hundreds of reports, or for a slow write.
const staleAfter = api.RenewalPeriod + 20*time.Second

// staleness says why a stored report's verdict may no longer hold, or nothing. now is the API server's time.
func staleness(report *api.LogHealthReport, now time.Time) string {
	status := &report.Status
	switch age := now.Sub(status.LastEvaluatedTime.Time); {
	case status.LastEvaluatedTime.IsZero():
		return "No operator has evaluated this report. Check that one runs, and that its --watch-label-selector selects the report."
	case age > staleAfter:
		return fmt.Sprintf("This report is %s old, and should be renewed every %s. The operator is down, or cannot write because etcd is full or frozen.",
			elapsed(age), elapsed(api.RenewalPeriod))
	case age < -staleAfter:
		return fmt.Sprintf("This report is dated %s ahead of the API server's clock, so its age is unknown.", elapsed(-age))
	case status.ObservedGeneration != report.Generation:
		return fmt.Sprintf("The spec has changed since this verdict, from generation %d to %d. If that lasts, check that the operator runs.",
			status.ObservedGeneration, report.Generation)
	}
	return ""
}
