package controllers

import (
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/engine"
	"loghealth.dev/loghealth/internal/policy"
)

// The file stands for the reports in users' clusters. Change the code to suit it, never the reverse.
func storedReport(t *testing.T) *api.LogHealthReport {
	t.Helper()
	text, err := os.ReadFile("testdata/report_v1.yaml")
	must(t, err)
	var report api.LogHealthReport
	must(t, yaml.UnmarshalStrict(text, &report))
	return &report
}

func TestTheCRDKeepsAllOfAStoredReport(t *testing.T) {
	f := newFixture(t)
	want, report := storedReport(t), storedReport(t)
	report.Name = f.name
	f.must(f.cluster.Client.Create(t.Context(), report, client.FieldValidation("Strict")))
	report.Status = *want.Status.DeepCopy()
	f.must(f.cluster.Client.Status().Update(t.Context(), report))

	got := f.check()
	if diff := cmp.Diff(want.Spec, got.Spec) + cmp.Diff(want.Status, got.Status); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAStoredReportOpensWhole(t *testing.T) {
	report := storedReport(t)
	p, now := policy.New(&report.Spec, report.Status.ObservedGeneration), report.Status.LastEvaluatedTime.Time
	must(t, p.Err)
	e := engine.New(p, engine.Options{Pods: true}, now)
	must(t, e.Restore(&report.Status, now))

	_, status, err := e.Store(now)
	must(t, err)
	again := &api.LogHealthReport{Status: status}
	must(t, sameVerdicts(report)(again))

	// Messages may be reworded, but nothing that was found or remembered may be lost.
	type contents struct {
		Findings     []api.Finding
		Unrecognized []api.UnrecognizedError
		Instances    []api.Instance
		Checkpoint   map[string]any
	}
	open := func(s *api.LogHealthReportStatus) contents {
		c := contents{Findings: s.Findings, Unrecognized: s.Unrecognized, Instances: s.Instances}
		must(t, json.Unmarshal(unpackCheckpoint(t, s.Checkpoint), &c.Checkpoint))
		return c
	}
	added := cmp.FilterPath(func(path cmp.Path) bool {
		stored, _ := path.Last().Values()
		_, inMap := path.Last().(cmp.MapIndex)
		return inMap && !stored.IsValid()
	}, cmp.Ignore())
	if diff := cmp.Diff(open(&report.Status), open(&again.Status), added); diff != "" {
		t.Errorf("(-stored +opened):\n%s", diff)
	}
}

// unpackCheckpoint returns the JSON inside a version 1 checkpoint.
func unpackCheckpoint(t *testing.T, checkpoint string) []byte {
	t.Helper()
	plain, err := io.ReadAll(flate.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(strings.TrimPrefix(checkpoint, "v1.")))))
	must(t, err)
	return plain
}
