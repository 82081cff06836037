package controllers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// conditions parses "<type> <status> <reason> <message>, ...".
func conditions(text string) []metav1.Condition {
	var all []metav1.Condition
	for entry := range strings.SplitSeq(text, ",") {
		if words := strings.Fields(entry); len(words) > 0 {
			all = append(all, metav1.Condition{Type: words[0], Status: metav1.ConditionStatus(words[1]), Reason: words[2], Message: words[3]})
		}
	}
	return all
}

func TestRecordTransitions(t *testing.T) {
	for _, test := range []struct {
		name, before, after string
		want                []string
	}{
		{"a first look that is fine", "", "Ready True SpecAccepted ok, Healthy Unknown Connecting unread", nil},
		{"a first reading that is fine", "Healthy Unknown Connecting unread", "Healthy True NoProblems ok", nil},
		{"a first reading that is blind", "Healthy Unknown Connecting unread", "Healthy Unknown Forbidden no", []string{"Warning Forbidden Healthy is Unknown: no"}},
		{"a failure", "Healthy True NoProblems ok", "Healthy False EtcdSlow slow", []string{"Warning EtcdSlow Healthy is False: slow"}},
		{"a failure that goes on", "Healthy False EtcdSlow pods", "Healthy False EtcdError leases", nil},
		{"a recovery", "Healthy False EtcdSlow slow", "Healthy True NoProblems ok", []string{"Normal NoProblems Healthy is True: ok"}},
		{"a start", "StartupComplete True Started ok", "StartupComplete False Starting a", []string{"Normal Starting StartupComplete is False: a"}},
		{"a start that fails", "StartupComplete False Starting a", "StartupComplete False StartupFailed a", []string{"Warning StartupFailed StartupComplete is False: a"}},
		{
			"a bad spec", "Ready True SpecAccepted ok, Stalled False SpecAccepted ok", "Ready False InvalidSpec bad, Stalled True InvalidSpec bad",
			[]string{"Warning InvalidSpec Ready is False: bad"},
		},
		{
			"one Event for each cause of blindness",
			"Healthy True NoProblems ok, AuthHealthy True NoProblems ok, EtcdHealthy True NoProblems ok",
			"Healthy Unknown LogGap gap, AuthHealthy Unknown LogGap gap, EtcdHealthy Unknown LatencyNotLogged traces",
			[]string{"Warning LogGap Healthy is Unknown: gap", "Warning LatencyNotLogged EtcdHealthy is Unknown: traces"},
		},
		{
			"one Event for coverage regained, and one for what it reveals",
			"AuthHealthy Unknown LogGap gap, RequestsHealthy Unknown LogGap gap, EtcdHealthy Unknown LogGap gap",
			"AuthHealthy True NoProblems ok, RequestsHealthy True NoProblems ok, EtcdHealthy False EtcdSlow slow",
			[]string{"Normal NoProblems AuthHealthy is True: ok", "Warning EtcdSlow EtcdHealthy is False: slow"},
		},
		{"a message is no format", "Healthy True NoProblems ok", "Healthy False RuleMatched 100%s", []string{"Warning RuleMatched Healthy is False: 100%s"}},
	} {
		recorder := events.NewFakeRecorder(10)
		recordTransitions(recorder, &api.LogHealthReport{}, conditions(test.before), conditions(test.after))
		close(recorder.Events)
		var got []string
		for event := range recorder.Events {
			got = append(got, event)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}
