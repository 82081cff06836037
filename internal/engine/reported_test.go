package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	notAStatusLine = "status.go apiserver received an error that is not an metav1.Status: "
	fullAuditLine  = "metrics.go Error in audit plugin 'log' affecting 2 audit events: write /a: no space left on device"
	paramKindLine  = "policy_source.go encountered error syncing policies: failed to find resource referenced by paramKind: 'a.io/v1, Kind=A'. Rescheduling policy sync"
)

func refusedTokenLine(err string) string {
	return `authentication.go "Unable to authenticate the request" err="[invalid bearer token, ` + err + `]"`
}

func kubeletLine(path string) string {
	url := `"https://192.0.2.7:10250/containerLogs/` + path + `"`
	return notAStatusLine + `&url.Error{Op:"Get", URL:` + url + `, Err:(*net.OpError)(0xc0)}: Get ` + url + ": connection refused"
}

func TestWhatAClientBringsOnItselfIsOnlyListed(t *testing.T) {
	for line, finding := range map[string]api.FindingType{
		refusedTokenLine("invalid signature, no keys found"):                                                                  api.AuthenticationFailed,
		refusedTokenLine("oidc: verify token: oidc: current time 1 before the nbf"):                                           api.AuthenticationFailed,
		refusedTokenLine("oidc: email not verified"):                                                                          api.AuthenticationFailed,
		refusedTokenLine("oidc: verify token: failed to verify signature: fetching keys oidc: get keys failed: 429 Too Many"): api.IssuerUnavailable,
		notAStatusLine + `rpctypes.EtcdError{code:0x3, desc:"etcdserver: request is too large"}`:                              api.ObjectTooLarge,
		"metrics.go Error in audit plugin 'truncate' affecting 1 audit events: event is too large even after truncating":      api.AuditEventsLost,
		"log.go http: TLS handshake error from 127.0.0.1:4000: remote error: tls: bad certificate":                            api.CertificateRejected,
		"cache_watcher.go Forcing pods watcher close due to unresponsiveness: key":                                            api.WatchersClosed,
		kubeletLine("a/b/c"): api.KubeletUnreachable,
	} {
		c := newCluster(t, 1, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
		c.logEachSecond(0, 100, line)
		if f := c.finding(finding); f.Active || !f.Unconfirmed || f.Count != 100 {
			t.Errorf("%s gives %+v", line, f)
		}
		c.expect(api.Healthy, "True")
		c.expect(api.RiskFree, "True")
	}
}

func TestAKubeletCountsOnlyWhileItsNodeIsUp(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	c.logEachSecond(0, 10, kubeletLine("kube-system/cp1/kube-apiserver?timestamps=true"))
	if got := c.engine.UnreachableKubelets(c.now); got != nil {
		t.Fatalf("the operator's own requests have %v looked up", got)
	}
	c.logEachSecond(0, 10, kubeletLine("a/b/c"))
	want := evidence.Kubelet{Host: "192.0.2.7", Pod: api.ObjectReference{Kind: api.KindPod, Namespace: "a", Name: "b"}}
	if got := c.engine.UnreachableKubelets(c.now); len(got) != 1 || got[0] != want {
		t.Fatalf("the kubelets are %v, want %v", got, want)
	}
	setNode := func(down bool, status string) {
		t.Helper()
		c.engine.SetKubeletNode(want.Host, evidence.KubeletNode{Name: "n7", Down: down}, c.now)
		c.wait(time.Second)
		c.expect(api.RequestsHealthy, status)
	}
	setNode(false, "False/KubeletUnreachable")
	if want := "calls to the kubelet at 192.0.2.7 are failing: Node n7 is up, but cut off"; c.status.Summary != want {
		t.Errorf("the summary is %q, want %q", c.status.Summary, want)
	}
	setNode(true, "True")
	c.logEachSecond(0, 10, kubeletLine("a/b/c"))
	setNode(true, "True")
	setNode(false, "True")
	c.expectFindings("KubeletUnreachable 192.0.2.7 ConnectionRefused x20")
}

func TestAParamKindCountsOnceDiscoveryHasHadItsTime(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{Probe: api.ProbeDisabled})
	c.logEachSecond(0, 30, paramKindLine)
	c.wait(time.Minute)
	c.logEachSecond(0, 30, paramKindLine)
	c.expect(api.WebhooksHealthy, "True")
	c.logEachSecond(0, 10, paramKindLine)
	c.expect(api.WebhooksHealthy, "False/AdmissionPolicyFailing")
}

func TestAPolicysErrorsCountIfNoObjectIsToBlame(t *testing.T) {
	c := newMeasuredCluster(t, api.LogHealthReportSpec{})
	for range 4 {
		c.scrape(evidence.Latencies{Interval: 30 * time.Second, FailedPolicies: map[string]int64{"a": 5}})
	}
	c.expect(api.WebhooksHealthy, "True")
	c.scrape(evidence.Latencies{Interval: 30 * time.Second, UncompiledPolicies: map[string]int64{"b": 1}})
	c.expectFindings("AdmissionPolicyFailing b CompilationFailed x1!", "AdmissionPolicyFailing a EvaluationFailed x20")
}

func TestLostAuditEventsAreCountedOnce(t *testing.T) {
	lost := func(backend string) evidence.Latencies {
		return evidence.Latencies{Interval: 30 * time.Second, LostAuditEvents: map[string]int64{backend: 2}}
	}
	t.Run("by the log", func(t *testing.T) {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{})
		c.log(0, fullAuditLine)
		c.scrape(lost("log"))
		c.expectFindings("AuditEventsLost log DiskFull x2!")
	})
	t.Run("by the probe, while the log cannot be read", func(t *testing.T) {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{})
		c.interrupt(0, api.ReasonForbidden)
		c.scrape(lost("buffered"))
		c.log(0, "metrics.go Error in audit plugin 'buffered' affecting 2 audit events: audit buffer queue blocked")
		c.expectFindings("AuditEventsLost buffered BufferFull x2!")
	})
	t.Run("after raw text, only if the counter agrees", func(t *testing.T) {
		c := newMeasuredCluster(t, api.LogHealthReportSpec{})
		c.logWhileProbed(90*time.Second, evidence.Readiness{}, evidence.Latencies{}, echoLine, fullAuditLine)
		c.expect(api.AuditHealthy, "True")
		c.logWhileProbed(30*time.Second, evidence.Readiness{}, lost("log"), echoLine, fullAuditLine)
		c.expect(api.AuditHealthy, "False/AuditEventsLost")
	})
}

func TestThePodWhoseLogWasAskedForIsNotStored(t *testing.T) {
	c := newCluster(t, 1, api.LogHealthReportSpec{})
	const url = "https://192.0.2.7:10250/containerLogs/notebooks/jupyter-someone/notebook"
	c.log(0, `status.go apiserver received an error that is not an metav1.Status: &url.Error{Op:"Get", URL:"`+url+`", Err:(*net.OpError)(0xc000)}: Get "`+url+`": i/o timeout`)
	if stored := c.stored().Findings; len(stored) != 1 || strings.Contains(fmt.Sprint(stored), "someone") {
		t.Errorf("got %+v", stored)
	}
}
