package engine

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/detect/apiserver"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/policy"
)

func TestALiveServerNeedsNoPod(t *testing.T) {
	c := newCluster(t, 0, api.LogHealthReportSpec{})
	c.engine = New(policy.New(&c.spec, 1), Options{}, c.now)
	c.wait(0)
	c.expect(api.Healthy, "Unknown/Connecting")

	c.engine.OpenLog(evidence.ServerID{Name: "remote"}, c.now)
	c.connect()
	c.log(0, versionLine)
	c.expect(api.StartupComplete, "False/Starting")
	c.log(0, bootstrappedLine)
	c.expect(api.Healthy, "True")
	if meta.FindStatusCondition(c.status.Conditions, string(api.ServersStable)) != nil {
		t.Error("ServersStable is judged, though nothing could show a crash")
	}

	c.interrupt(0, api.ReasonKubeletError)
	c.wait(time.Minute)
	c.expect(api.Healthy, "Unknown/KubeletError")
	c.connect()
	c.log(0, versionLine, noEtcdLine)
	c.expect(api.StartupComplete, "False/StartupFailed")
}

func TestOnlyTheLatestSinkOfALogCounts(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	replaced := c.sink(0)
	c.engine.OpenLog(c.pods[0].ServerID, c.now)
	replaced.Reconnecting()
	c.sink(0).Reconnecting()
	if got := c.engine.Totals().Reconnects; got != 1 {
		t.Errorf("%d calls were counted, want 1", got)
	}
}

// faultySink panics where a detector with a bug would.
type faultySink struct{ apiserver.Sink }

func (s faultySink) Observe(o *evidence.Observation) {
	if strings.HasPrefix(o.Subject, "bug.") {
		panic("a bug")
	}
	s.Sink.Observe(o)
}

func TestAPanicCostsOneRecord(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	s := c.engine.present[0]
	s.detector = apiserver.New(c.engine.policy.Detection, faultySink{(*detectorSink)(s)})
	good := webhookLine("closed", "a.example.com", "EOF")
	c.log(0, good, webhookLine("closed", "bug.example.com", "EOF"), good)

	c.expectFindings("WebhookFailedClosed a.example.com ConnectionClosed x2!")
	if got := c.status.Unrecognized; len(got) != 1 || got[0].Location != "dispatcher.go:1" || got[0].Count != 1 {
		t.Errorf("the lost record is listed as %+v", got)
	}
	if _, start := c.engine.OpenLog(s.id, c.now); start.Resume == nil {
		t.Error("the record would be read again")
	}
}
