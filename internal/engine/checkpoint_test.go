package engine

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

func TestARestartedOperatorChangesNothing(t *testing.T) {
	c := newCluster(t, 2, api.LogHealthReportSpec{})
	c.logEachSecond(0, 2, webhookLine("open", "a.example.com", "EOF"))
	c.logEachSecond(0, 5, etcdTrace("pods", 700))
	c.log(0, "unknown.go something odd happened: 12")
	c.restartContainer(1, evidence.Exit{Code: 1})
	c.log(1, versionLine)
	c.wait(3 * time.Minute)
	before := c.stored()

	if err := c.restartOperator(&before); err != nil {
		t.Fatal(err)
	}
	for _, stage := range []func(){func() { c.wait(0) }, c.syncPods, c.connect} {
		stage()
		after := c.stored()
		after.Checkpoint, after.Coverage = before.Checkpoint, before.Coverage // it is rightly Pending meanwhile
		if diff := cmp.Diff(before, after); diff != "" {
			t.Fatalf("the status changed (-before +after):\n%s", diff)
		}
	}
	c.log(0, webhookLine("open", "a.example.com", "EOF"))
	c.expect(api.WebhooksHealthy, "False/WebhookFailedOpen")
}

func TestVerdictsWaitForTheBacklogAfterALongAbsence(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.log(0, webhookLine("closed", "a.example.com", "EOF"))
	stored := c.stored()
	c.now = c.now.Add(time.Hour)
	if err := c.restartOperator(&stored); err != nil {
		t.Fatal(err)
	}
	c.syncPods()
	c.wait(time.Second)
	c.expect(api.WebhooksHealthy, "False")
	c.connect()
	c.expect(api.WebhooksHealthy, "True")
}

func TestACheckpointIsSafeToDiscard(t *testing.T) {
	for checkpoint, wantError := range map[string]bool{"": false, "v1.garbage": true, "v9.AAAA": true} {
		c := newCluster(t, 1, api.LogHealthReportSpec{})
		line, first := webhookLine("closed", "a.example.com", "EOF"), c.now
		c.logEachSecond(0, 2, line)
		stored := c.stored()
		stored.Checkpoint = checkpoint
		if err := c.restartOperator(&stored); (err != nil) != wantError {
			t.Errorf("restoring from %q: %v", checkpoint, err)
		}
		c.syncPods()
		c.wait(0)
		c.expect(api.WebhooksHealthy, "False")

		c.now = first // the log is read again from its start
		c.logEachSecond(0, 3, line)
		c.connect()
		c.expectFindings("WebhookFailedClosed a.example.com ConnectionClosed x3!")
	}
}

func TestAnotherReportsCheckpointIsRefused(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	c.engine.options.Report = "one"
	c.log(0, webhookLine("closed", "a.example.com", "EOF"))
	own := c.stored()
	c.logEachSecond(0, 1, webhookLine("closed", "b.example.com", "EOF"))
	mixed := c.stored()
	mixed.Checkpoint = own.Checkpoint

	for name, test := range map[string]struct {
		report string
		status *api.LogHealthReportStatus
		ok     bool
	}{"its own": {"one", &own, true}, "under another UID": {"two", &own, false}, "beside other findings": {"one", &mixed, false}} {
		e := New(c.engine.policy, Options{Pods: true, Report: test.report}, c.now)
		if err := e.Restore(test.status, c.now); (err == nil) != test.ok {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestConditionsThatAnUpgradeAddsLeaveHealthyAlone(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	stored := c.stored()
	stored.Conditions = slices.DeleteFunc(stored.Conditions, func(c metav1.Condition) bool { return c.Type == string(api.AuditHealthy) })
	if err := c.restartOperator(&stored); err != nil {
		t.Fatal(err)
	}
	for _, step := range []func(){func() {}, c.syncPods, c.connect} {
		step()
		c.wait(time.Second)
		c.expect(api.Healthy, "True")
	}
	c.expect(api.AuditHealthy, "True")
}
