package probe

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"loghealth.dev/loghealth/internal/evidence"
)

const (
	maxMetricsBytes = 256 << 20
	maxKeptBytes    = 8 << 20
)

var errTooLarge = errors.New("the response is too large")

// families holds the parsed lines of a scrape by their metric's name, suffix and all.
type families map[string]*dto.MetricFamily

// histogram names one, and the times at which it is to be cut.
type histogram struct {
	name   string
	bounds []time.Duration
}

// parseNeeded cuts megabytes down to the lines that are worth parsing: those of
// the plain metrics, and of each histogram's series the count and the first bucket at or above each bound.
func parseNeeded(body io.Reader, plain []string, histograms []histogram) (families, error) {
	limited := &io.LimitedReader{R: body, N: maxMetricsBytes}
	lines := bufio.NewScanner(limited)
	lines.Buffer(make([]byte, 32<<10), 1<<20)
	var kept bytes.Buffer
	var below float64
	for lines.Scan() {
		line := lines.Bytes()
		name := line[:max(bytes.IndexAny(line, "{ "), 0)]
		base, isBucket := bytes.CutSuffix(name, []byte("_bucket"))
		if !isBucket {
			base = bytes.TrimSuffix(name, []byte("_count"))
		}
		i := slices.IndexFunc(histograms, func(h histogram) bool { return h.name == string(base) })
		switch {
		case i >= 0 && isBucket:
			from, to := below, upperBound(line)
			if below = to; !slices.ContainsFunc(histograms[i].bounds, func(b time.Duration) bool { return from < b.Seconds() && b.Seconds() <= to }) {
				continue
			}
		case i >= 0: // the count ends a series
			below = 0
		case !slices.ContainsFunc(plain, func(metric string) bool { return metric == string(name) }):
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
	if err := lines.Err(); err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(&kept)
}

func upperBound(bucket []byte) float64 {
	const key = `le="`
	value, _, _ := bytes.Cut(bucket[min(bytes.LastIndex(bucket, []byte(key))+len(key), len(bucket)):], []byte(`"`))
	bound, _ := strconv.ParseFloat(string(value), 64) // a bucket with no bound is below any
	return bound
}

// subject names what a series is about, or nothing to leave it out.
type subject func(*dto.Metric) string

// sum adds up a metric's series by subject.
func (f families) sum(metric string, of subject) map[string]int64 {
	sums := map[string]int64{}
	for _, series := range f[metric].GetMetric() {
		if name := of(series); name != "" {
			sums[name] += int64(series.GetUntyped().GetValue())
		}
	}
	return sums
}

// above counts a histogram's samples above the first bucket at or above bound, and returns that bucket.
func (f families) above(histogram string, bound time.Duration, of subject) (map[string]int64, time.Duration) {
	bucket, le := math.Inf(1), "+Inf"
	for _, series := range f[histogram+"_bucket"].GetMetric() {
		text := label(series, "le")
		if upper, err := strconv.ParseFloat(text, 64); err == nil && upper >= bound.Seconds() && upper < bucket {
			bucket, le = upper, text
		}
	}
	counts := f.sum(histogram+"_count", of)
	for name, within := range f.sum(histogram+"_bucket", where("le", le, of)) {
		counts[name] -= within
	}
	if math.IsInf(bucket, 0) {
		return counts, 0
	}
	return counts, time.Duration(bucket * float64(time.Second)).Round(time.Millisecond)
}

// requests sums up a histogram that is cut at slow, evidence.FairTime and evidence.StalledAfter.
func (f families) requests(histogram string, slow time.Duration, of subject) map[string]evidence.Requests {
	slower, bound := f.above(histogram, slow, of)
	overdue, _ := f.above(histogram, evidence.FairTime, of)
	stalled, _ := f.above(histogram, max(slow, evidence.StalledAfter), of)
	sums := map[string]evidence.Requests{}
	for name, total := range f.sum(histogram+"_count", of) {
		sums[name] = evidence.Requests{Total: total, Slow: slower[name], Overdue: overdue[name], Stalled: stalled[name], Bound: bound}
	}
	return sums
}

func where(name, value string, of subject) subject {
	return func(series *dto.Metric) string {
		if label(series, name) != value {
			return ""
		}
		return of(series)
	}
}

func label(series *dto.Metric, name string) string {
	for _, pair := range series.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}
