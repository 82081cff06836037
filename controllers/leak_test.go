package controllers

import (
	"testing"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// leakedEvidence is as an earlier version stored it: part of the key is hidden, and the end is cut off.
const leakedEvidence = `resources[0].providers[0]: Invalid value: {"AESCBC":{"Keys":[{"Name":"key1","Secret":"Zq8Xw/J4vQz+.../7KxYq="},{"Secret":"/Wv3...`

func TestStoredEvidenceIsCleanedWhenTheOperatorStarts(t *testing.T) {
	const cleaned = "resources[0].providers[0]: Invalid value: ..."
	f := newFixture(t)
	f.shard = f.name // so that no operator serves the report yet
	f.create("")
	report := f.object()
	f.must(f.cluster.Client.Patch(t.Context(), report, f.mergePatch("{}")))

	now := metav1.Now()
	report.Status = api.LogHealthReportStatus{ObservedGeneration: report.Generation, LastEvaluatedTime: now}
	var expectations []testcluster.Expectation
	for _, test := range []struct {
		findingType           api.FindingType
		subject, stored, want string
	}{
		{api.StartupFailed, "cp1", leakedEvidence, cleaned},
		{api.EtcdError, "etcd", leakedEvidence, cleaned},
		{api.Panic, "main.main", leakedEvidence, cleaned},
		{api.EtcdError, "etcd-1", "gRPC could not connect: i/o timeout", "gRPC could not connect: i/o timeout"},
		{api.WebhookSlow, "a.example.com", `Trace: "Call webhook" took 1.234s`, `Trace: "Call webhook" took 1.234s`},
	} {
		report.Status.Findings = append(report.Status.Findings, api.Finding{
			Type: test.findingType, Subject: test.subject, Source: api.SourceLog, Count: 1, FirstSeen: now, LastSeen: now, Evidence: test.stored,
		})
		expectations = append(expectations, holds("the evidence "+test.want, func(s *api.LogHealthReportStatus) bool {
			found := testcluster.Findings{Type: test.findingType, Subject: test.subject}.In(&api.LogHealthReport{Status: *s})
			return len(found) == 1 && found[0].Evidence == test.want
		}))
	}
	f.must(f.cluster.Client.Status().Update(t.Context(), report))

	f.ownOperator()
	f.expect(append(expectations, isUnknown(api.Healthy, api.ReasonNoMatchingPods))...)
}

func TestOnlyEvidenceThatNeedsCleaningIsWrittenAtOnce(t *testing.T) {
	const clean = "unknown flag: --insecure-port"
	for evidence, want := range map[string]bool{leakedEvidence: true, clean: false} {
		status := storedStatus()
		status.Findings[0] = api.Finding{Type: api.StartupFailed, Evidence: evidence}
		s := newSchedule(status)
		status.Findings[0].Evidence = clean
		if got := s.consider(status, epoch.Add(time.Millisecond), rate.NewLimiter(0, 0)); got != want {
			t.Errorf("%q: a write is due: %t, want %t", evidence, got, want)
		}
	}
}
