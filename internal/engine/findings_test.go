package engine

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/policy"
)

func TestABurstCountsOnceTowardAThreshold(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.log(0, slices.Repeat([]string{webhookLine("open", "a.example.com", "EOF")}, 16)...)
	c.expectFindings("WebhookFailedOpen a.example.com ConnectionClosed x16")
	c.expect(api.Healthy, "True")
}

func TestAThresholdSpansInstancesAndCausesButNotWebhooks(t *testing.T) {
	c := newCluster(t, 2, api.LogHealthReportSpec{})
	c.logEachSecond(0, 2, webhookLine("open", "a.example.com", "EOF"))
	c.logEachSecond(0, 2, webhookLine("open", "b.example.com", "EOF"))
	c.expect(api.WebhooksHealthy, "True")
	c.logEachSecond(1, 1, webhookLine("open", "a.example.com", "context deadline exceeded"))
	c.expectFindings(
		"WebhookFailedOpen a.example.com Timeout x1!",
		"WebhookFailedOpen a.example.com ConnectionClosed x2",
		"WebhookFailedOpen b.example.com ConnectionClosed x2",
	)
}

func TestAFindingClearsBelowHalfItsThresholdAndExpires(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{Retention: &metav1.Duration{Duration: 10 * time.Minute}})
	for i := range 5 {
		c.expect(api.EtcdHealthy, "True")
		c.wait(10 * time.Second)
		c.log(0, etcdTrace([]string{"pods", "nodes"}[i%2], 600))
	}
	c.expect(api.EtcdHealthy, "False/EtcdSlow")
	c.wait(275 * time.Second) // three of the five are left
	c.expect(api.EtcdHealthy, "False/EtcdSlow")
	c.wait(10 * time.Second)
	c.expect(api.EtcdHealthy, "True")
	c.log(0, etcdTrace("pods", 600)) // three again, which is not five
	c.expectFindings("EtcdSlow pods x4", "EtcdSlow nodes x2")
	c.wait(10*time.Minute + time.Second)
	c.expectFindings()
}

func TestOneEventIsEnoughForTheGravestCauses(t *testing.T) {
	for line, want := range map[string]string{etcdTrace("pods", 5000): "EtcdSlow pods Stalled x1!", etcdFullLine: "EtcdError etcd QuotaExceeded x1!"} {
		c := newCluster(t, 1, api.LogHealthReportSpec{})
		c.log(0, line)
		c.expectFindings(want)
	}
}

func TestWhatAStrangerCanCauseChangesNoCondition(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.logEachSecond(0, 100, `authentication.go "Unable to authenticate the request" err="invalid bearer token"`)
	c.expect(api.Healthy, "True")
	c.logEachSecond(0, 60, `authentication.go "Unable to authenticate the request" err="[invalid bearer token, service account token has expired]"`)
	c.expectFindings("AuthenticationFailed token TokenExpired x60!", "AuthenticationFailed token TokenInvalid x100")
}

func TestTheSummaryLeadsWithTheRootCause(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.logEachSecond(0, 5, timeoutLine)
	c.log(0, webhookLine("closed", "a.example.com", "EOF"), etcdFullLine)
	if want := "etcd is failing: its database is full"; c.status.Summary != want {
		t.Errorf("the summary is %q, want %q", c.status.Summary, want)
	}
	c.expect(api.Ready, "True")
}

func TestAnEditedSpecJudgesWhatWasSeenAnew(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.logEachSecond(0, 3, webhookLine("open", "a.example.com", "EOF"))
	c.expect(api.WebhooksHealthy, "False")

	for _, step := range []struct {
		thresholds []api.Threshold
		mute       []api.Mute
		want       string
	}{
		{thresholds: []api.Threshold{{Type: api.WebhookFailedOpen, Seconds: 4}}, want: "True"},
		{thresholds: []api.Threshold{{Type: api.WebhookFailedOpen, Seconds: 9}, {Type: api.WebhookFailedOpen, Cause: api.CauseConnectionClosed, Seconds: 2}}, want: "False"},
		{mute: []api.Mute{{Subject: "?.example.*"}}, want: "True"},
		{mute: []api.Mute{{Subject: "example.com"}, {Subject: "a.example.com", Cause: api.CauseTLS}, {Type: api.Panic}}, want: "False"},
	} {
		c.editSpec(func(spec *api.LogHealthReportSpec) { spec.Thresholds, spec.Mute = step.thresholds, step.mute })
		c.expect(api.WebhooksHealthy, step.want)
		if got := c.status.Findings[0].Count; got != 3 {
			t.Fatalf("the count is %d after an edit, want 3", got)
		}
	}
}

func TestABadPatternStallsTheReportButNotDetection(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{Rules: []api.Rule{{Name: "bad", Pattern: "ab(c"}, {Name: "audit", Pattern: `plugin '(?P<subject>\w+)'`, Hint: "Look."}}})
	c.expect(api.Stalled, "True/InvalidSpec")
	c.expect(api.Ready, "False/InvalidSpec")
	c.expect(api.RulesSatisfied, "Unknown/InvalidSpec")
	if message := c.condition(api.Stalled).Message; !strings.Contains(message, "spec.rules[0]") || !strings.Contains(message, "character 3") {
		t.Errorf("the message %q does not give the position", message)
	}
	c.log(0, webhookLine("closed", "a.example.com", "EOF"), "metrics.go Error in audit plugin 'webhook' affecting 1 audit events")
	c.expectFindings("WebhookFailedClosed a.example.com ConnectionClosed x1!", "RuleMatched webhook audit x1!")
	if rule := c.status.Findings[1]; rule.Hint != "Look." || rule.Evidence != "" {
		t.Errorf("the rule's finding is %+v, want its hint and no evidence", rule)
	}
	c.editSpec(func(spec *api.LogHealthReportSpec) { spec.Rules = nil })
	c.expectFindings("WebhookFailedClosed a.example.com ConnectionClosed x1!")
	c.expect(api.Stalled, "False")
}

func TestAFloodPushesOutNoActiveWorseFinding(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.logEachSecond(0, 5, apiServiceLine)
	c.logEachSecond(0, 3, webhookLine("closed", "real.example.com", "EOF"))
	for batch := range 20 {
		var lines []string
		for i := range 100 {
			lines = append(lines, webhookLine("closed", fmt.Sprintf("%s%d-%d.example.com", strings.Repeat("n", 200), batch, i), "EOF"))
		}
		c.wait(time.Second)
		c.log(0, lines...)
	}
	stored := c.stored()
	if stored.Findings[0].Subject != "real.example.com" || stored.Findings[0].Hint == "" {
		t.Errorf("the first finding is %+v", stored.Findings[0])
	}
	if last := stored.Findings[len(stored.Findings)-1]; last.Type != api.APIServiceUnavailable || !last.Active {
		t.Errorf("the last finding is %+v, want the active APIService", last)
	}
	if total := int64(len(stored.Findings)) + stored.OmittedFindings; total != 2002 {
		t.Errorf("%d findings are listed or omitted, want 2002", total)
	}
	if got := len(c.status.Findings); got > 256 {
		t.Errorf("%d findings are in memory", got)
	}
}

func TestAHintNamesTheService(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.log(0, webhookLine("closed", "a.example.com", `no endpoints available for service "hook"`))
	got := c.status.Findings[0]
	if got.Object != (api.ObjectReference{Kind: api.KindService, Namespace: "certs", Name: "hook"}) ||
		!strings.HasSuffix(got.Hint, " Run: kubectl -n certs describe service hook") {
		t.Errorf("the finding is %+v", got)
	}
}

func TestTwoOutagesAreTwoEpisodesAndTheEarlierExplainsNothingNow(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.logEachSecond(0, 3, webhookLine("closed", "a.example.com", "EOF"))
	if got := c.status.Findings[0].Episodes; got != nil {
		t.Errorf("one outage has the episodes %+v", got)
	}
	c.now = c.now.Add(2 * time.Hour)
	c.logEachSecond(0, 1, webhookLine("closed", "b.example.com", "EOF"))
	c.logEachSecond(0, 1, webhookLine("closed", "a.example.com", "EOF"))
	stored := c.stored()
	if err := c.restartOperator(&stored); err != nil {
		t.Fatal(err)
	}
	c.syncPods()
	c.logEachSecond(0, 1, webhookLine("closed", "a.example.com", "EOF"))

	c.expectFindings("WebhookFailedClosed b.example.com ConnectionClosed x1!", "WebhookFailedClosed a.example.com ConnectionClosed x5!")
	at := func(d time.Duration) metav1.Time { return metav1.NewTime(start.Add(d)) }
	want := []api.Episode{
		{FirstSeen: at(time.Second), LastSeen: at(3 * time.Second), Count: 3},
		{FirstSeen: at(2*time.Hour + 5*time.Second), LastSeen: at(2*time.Hour + 6*time.Second), Count: 2},
	}
	if diff := cmp.Diff(want, c.status.Findings[1].Episodes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestValidate(t *testing.T) {
	for field, spec := range map[string]api.LogHealthReportSpec{
		"spec.thresholds[0].cause": {Thresholds: []api.Threshold{{Type: api.EtcdError, Cause: "Timeuot", Seconds: 1}}},
		"spec.mute[0].cause":       {Mute: []api.Mute{{Cause: "Timeuot"}}},
		"spec.target.selector":     {Target: api.Target{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"a b": "c"}}}},
	} {
		if err := policy.New(&spec, 0).Err; err == nil || !strings.HasPrefix(err.Error(), field+":") {
			t.Errorf("the error is %v, want one about %s", err, field)
		}
	}
}

func TestTheDocumentedRuleFindsAuditErrors(t *testing.T) {
	reference, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	example := regexp.MustCompile("(?s)```yaml\n(rules:.*?)```").FindSubmatch(reference)
	var spec api.LogHealthReportSpec
	if err := yaml.UnmarshalStrict(example[1], &spec); err != nil {
		t.Fatal(err)
	}
	c := newCluster(t, 1, spec)
	c.log(0,
		"metrics.go Error in audit plugin 'log' affecting 1 audit events: disk full\nImpacted events:\nuser=alice",
		`metrics.go "Unhandled Error" err=<`+"\n\tError in audit plugin 'log' affecting 2 audit events: disk full\n\tImpacted events:\n >")
	c.expectFindings("AuditEventsLost log Other x3!", "RuleMatched log audit-backend x2!")
}

func TestTheNewestCauseOfASubjectWins(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	for _, turn := range [][2]string{{"connection refused", "connection refused"}, {"x509: certificate has expired", "TLS"}, {"no such host", "DNS"}, {"connection refused", "connection refused"}} {
		c.wait(10 * time.Second)
		c.logEachSecond(0, 20, webhookLine("closed", "a.example.com", turn[0]))
		if !strings.Contains(c.status.Summary, turn[1]) || len(c.status.Findings) > 1 && c.status.Findings[1].Active {
			t.Errorf("after %q, the summary is %q, of %+v", turn[0], c.status.Summary, c.status.Findings)
		}
	}
}

func TestTwoCausesThatTakeTurnsAreBothActive(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	for range 5 {
		c.logEachSecond(0, 1, webhookLine("closed", "a.example.com", "connection refused"))
		c.logEachSecond(0, 1, webhookLine("closed", "a.example.com", "EOF"))
	}
	c.expectFindings("WebhookFailedClosed a.example.com ConnectionRefused x5!", "WebhookFailedClosed a.example.com ConnectionClosed x5!")
}

func TestARaisedThresholdIsJudgedByTheWholeWindow(t *testing.T) {
	for threshold, want := range map[int32]string{150: "False", 251: "True"} {
		c := newCluster(t, 1, api.LogHealthReportSpec{})
		c.logEachSecond(0, 250, webhookLine("closed", "a.example.com", "EOF"))
		stored := c.stored()
		if err := c.restartOperator(&stored); err != nil {
			t.Fatal(err)
		}
		c.editSpec(func(spec *api.LogHealthReportSpec) {
			spec.Thresholds = []api.Threshold{{Type: api.WebhookFailedClosed, Seconds: threshold}}
		})
		c.connect()
		c.expect(api.WebhooksHealthy, want)
	}
}
