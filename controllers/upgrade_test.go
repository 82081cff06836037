package controllers

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// The operator of commit b9b7805 stored testdata/running_v1.yaml after it had read testdata/running_v1.log.
func TestAReleasedOperatorsReportGoesOn(t *testing.T) {
	f := newFixture(t)
	operator := f.ownOperator()
	f.must(operator.Stop())
	stored, log := releasedReport(f)
	namespace := stored.Spec.Target.Namespace
	f.must(f.cluster.CreateNamespace(t.Context(), namespace))

	pod, err := f.cluster.CreatePod(t.Context(), testcluster.PodOptions{
		Namespace: namespace, Flags: []string{"--vmodule=trace=2"}, StartedAt: stored.Status.Instances[0].Startup.StartTime.Time,
	})
	f.must(err)
	for line := range strings.Lines(log) {
		stamp, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		f.must(err)
		f.must(pod.LogAt(at, text))
	}
	report := &api.LogHealthReport{ObjectMeta: metav1.ObjectMeta{Name: f.name, Labels: map[string]string{shardLabel: f.shard}}, Spec: stored.Spec}
	f.must(f.cluster.Client.Create(t.Context(), report))
	report.Status = stored.Status
	f.must(f.cluster.Client.Status().Update(t.Context(), report))

	// Only the checkpoint knows the two seconds that make this one the third.
	f.must(pod.Log(failedOpen("open.example.com")))
	f.must(operator.Start(t.Context()))
	open := testcluster.Findings{Subject: "open.example.com"}
	got := f.caughtUp(pod, sameVerdicts(stored), failedCalls.Total(3), open.Total(3), gaps(0), servers("1/1"),
		holds("one unrecognized error", func(s *api.LogHealthReportStatus) bool {
			return len(s.Unrecognized) == 1 && s.Unrecognized[0].Count == 1
		}))
	if !open.In(got)[0].Active || !failedCalls.In(got)[0].FirstSeen.Equal(&failedCalls.In(stored)[0].FirstSeen) {
		t.Errorf("the findings are %+v", got.Status.Findings)
	}
	// With no checkpoint the whole log would be read.
	f.expectMetric("loghealth_lines_total", nil, 2)
}

// releasedReport returns the report and its log, with every time moved so that it was stored just now.
func releasedReport(f *fixture) (*api.LogHealthReport, string) {
	text, err := os.ReadFile("testdata/running_v1.yaml")
	f.must(err)
	log, err := os.ReadFile("testdata/running_v1.log")
	f.must(err)
	var report api.LogHealthReport
	f.must(yaml.UnmarshalStrict(text, &report))

	shift := time.Since(report.Status.LastEvaluatedTime.Time).Truncate(time.Second) - 2*time.Second
	move := func(text []byte) []byte {
		return regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d|\[\d{10}`).ReplaceAllFunc(text, func(match []byte) []byte {
			if second, err := strconv.ParseInt(string(match[1:]), 10, 64); err == nil {
				return strconv.AppendInt([]byte("["), second+int64(shift/time.Second), 10)
			}
			const layout = "2006-01-02T15:04:05"
			at, err := time.Parse(layout, string(match))
			f.must(err)
			return at.Add(shift).AppendFormat(nil, layout)
		})
	}
	var packed bytes.Buffer
	deflater, err := flate.NewWriter(&packed, flate.BestSpeed)
	f.must(err)
	_, err = deflater.Write(move(unpackCheckpoint(f.T, report.Status.Checkpoint)))
	f.must(err)
	f.must(deflater.Close())

	f.must(yaml.UnmarshalStrict(move(text), &report))
	report.Status.Checkpoint = "v1." + base64.RawStdEncoding.EncodeToString(packed.Bytes())
	return &report, string(move(log))
}
