package probe

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

const (
	etcdFamily    = "etcd_request_duration_seconds"
	webhookFamily = "apiserver_admission_webhook_admission_duration_seconds"
	startFamily   = "process_start_time_seconds"
	buildFamily   = "kubernetes_build_info"

	maxMetricsBytes = 256 << 20
	maxKeptBytes    = 8 << 20
)

var (
	errTooLarge    = errors.New("the response is too large")
	errNoHistogram = errors.New("the response has no " + etcdFamily)
)

// snapshot is the totals of one scrape.
type snapshot struct {
	at             time.Time
	processStart   float64
	version        string
	etcd, webhooks map[string]evidence.Requests
}

func readSnapshot(body io.Reader, slow time.Duration, at time.Time) (*snapshot, error) {
	kept, err := keepNeeded(body, slow)
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(kept)
	if err != nil {
		return nil, err
	}
	s := &snapshot{
		at: at, etcd: sumHistogram(families, etcdFamily, etcdSubject), webhooks: sumHistogram(families, webhookFamily, webhookSubject),
	}
	for _, metric := range families[startFamily].GetMetric() {
		s.processStart = metric.GetUntyped().GetValue()
	}
	for _, metric := range families[buildFamily].GetMetric() {
		s.version = redact.Printable(label(metric, "git_version"), 64)
	}
	if len(s.etcd) == 0 {
		return nil, errNoHistogram
	}
	return s, nil
}

// keepNeeded cuts megabytes down to the lines that are worth parsing: of each
// series, its count and its first bucket at or above slow.
func keepNeeded(body io.Reader, slow time.Duration) (*bytes.Buffer, error) {
	limited := &io.LimitedReader{R: body, N: maxMetricsBytes}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, 32<<10), 1<<20)
	var kept bytes.Buffer
	wantBucket := true
	for lines.Scan() {
		line := lines.Bytes()
		suffix, isNeeded := bytes.CutPrefix(line, []byte(etcdFamily))
		if !isNeeded {
			suffix, isNeeded = bytes.CutPrefix(line, []byte(webhookFamily))
		}
		switch {
		case bytes.HasPrefix(line, []byte(startFamily+" ")), bytes.HasPrefix(line, []byte(buildFamily+"{")):
		case isNeeded && bytes.HasPrefix(suffix, []byte("_count")): // it ends a series
			wantBucket = true
		case isNeeded && wantBucket && bytes.HasPrefix(suffix, []byte("_bucket")) && upperBound(suffix) >= slow.Seconds():
			wantBucket = false
		default:
			continue
		}
		kept.Write(line)
		if kept.WriteByte('\n'); kept.Len() > maxKeptBytes {
			return nil, errTooLarge
		}
	}
	if limited.N == 0 {
		return nil, errTooLarge
	}
	return &kept, lines.Err()
}

func upperBound(bucket []byte) float64 {
	const key = `le="`
	value, _, _ := bytes.Cut(bucket[bytes.LastIndex(bucket, []byte(key))+len(key):], []byte(`"`))
	bound, _ := strconv.ParseFloat(string(value), 64) // a bucket with no bound is below any
	return bound
}

// sumHistogram adds up the series of each subject. Series with no subject are left out.
func sumHistogram(families map[string]*dto.MetricFamily, family string, subject func(*dto.Metric) string) map[string]evidence.Requests {
	sums := map[string]evidence.Requests{}
	for _, metric := range families[family+"_count"].GetMetric() {
		if name := subject(metric); name != "" {
			count, sum := int64(metric.GetUntyped().GetValue()), sums[name]
			sums[name] = evidence.Requests{Total: sum.Total + count, Slow: sum.Slow + count}
		}
	}
	for _, metric := range families[family+"_bucket"].GetMetric() {
		if name := subject(metric); name != "" {
			sum := sums[name]
			sum.Slow -= int64(metric.GetUntyped().GetValue())
			if bound, err := strconv.ParseFloat(label(metric, "le"), 64); err == nil && !math.IsInf(bound, 0) {
				sum.Bound = time.Duration(bound * float64(time.Second)).Round(time.Millisecond)
			}
			sums[name] = sum
		}
	}
	return sums
}

// etcdSubject leaves out lists, which are slow on a healthy etcd when they are
// large, and our own status writes, which must not feed the report.
func etcdSubject(metric *dto.Metric) string {
	// Up to 1.33 the label is "type", and holds "<resource>.<group>" or a Go type.
	resource := strings.TrimLeft(cmp.Or(label(metric, "resource"), label(metric, "type")), "/")
	if strings.HasPrefix(resource, "*") {
		resource = resource[strings.LastIndexByte(resource, '.')+1:]
	}
	resource, _, _ = strings.Cut(resource, ".")
	switch {
	case strings.Contains(strings.ToLower(label(metric, "operation")), "list"), resource == api.Resource:
		return ""
	case resource == "apiServerIPInfo":
		return "masterleases"
	case !redact.IsName(resource):
		return evidence.EtcdSubject
	}
	return resource
}

func webhookSubject(metric *dto.Metric) string {
	if name := label(metric, "name"); redact.IsName(name) {
		return name
	}
	return ""
}

func label(metric *dto.Metric, name string) string {
	for _, pair := range metric.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

// since returns the increase over an earlier snapshot. Where the two cannot be
// compared, s is a baseline: a server's whole history is not an incident.
func (s *snapshot) since(before *snapshot) evidence.Latencies {
	baseline := evidence.Latencies{Time: s.at, Version: s.version}
	if before == nil || math.Abs(before.processStart-s.processStart) > 1 {
		return baseline
	}
	etcd, etcdGrew := increase(before.etcd, s.etcd)
	webhooks, webhooksGrew := increase(before.webhooks, s.webhooks)
	if !etcdGrew || !webhooksGrew {
		return baseline
	}
	return evidence.Latencies{Time: s.at, Version: s.version, Interval: s.at.Sub(before.at), Etcd: etcd, Webhooks: webhooks}
}

// increase reports false if a counter was reset.
func increase(before, now map[string]evidence.Requests) (map[string]evidence.Requests, bool) {
	gained := map[string]evidence.Requests{}
	for name, total := range now {
		total.Total -= before[name].Total
		total.Slow -= before[name].Slow
		if total.Total < 0 || total.Slow < 0 {
			return nil, false
		}
		if total.Total > 0 {
			gained[name] = total
		}
	}
	return gained, true
}
