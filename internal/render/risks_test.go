package render

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

func TestARiskIsOnlyAWarning(t *testing.T) {
	risk, outage := finding(api.ClockSkew, "cp1", 0), finding(api.EtcdError, "etcd", 0)
	risk.Active, outage.Active = true, true
	for _, c := range []struct {
		healthy, riskFree metav1.ConditionStatus
		findings          []api.Finding
		want              string
	}{
		{metav1.ConditionTrue, metav1.ConditionFalse, []api.Finding{risk}, "! HEALTHY, BUT AT RISK the clock of cp1 disagrees"},
		{metav1.ConditionTrue, metav1.ConditionUnknown, nil, "✓ HEALTHY no problem found"},
		{metav1.ConditionFalse, metav1.ConditionFalse, []api.Finding{outage, risk}, "✗ UNHEALTHY the summary with 1 warning"},
	} {
		report := healthyReport()
		status := &report.Status
		status.Conditions[0].Status, status.Findings = c.healthy, c.findings
		status.Conditions = append(status.Conditions, condition(api.RiskFree, c.riskFree))
		got := strings.Join(strings.Fields(stored(t, Printer{}, &report)), " ")
		if !strings.HasPrefix(got, c.want) || c.healthy == metav1.ConditionTrue && strings.Contains(got, "✗") {
			t.Errorf("got %q, want it to start with %q", got, c.want)
		}
	}
}
