package metrics

import (
	"fmt"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// sustained is how many scrapes in a row must find a level throttled. One burst can fall into two.
const sustained = 3

// Throttling follows the priority levels of one process. The zero value is ready for use.
type Throttling struct {
	levels map[string]streak
	// measured is the time of the latest scrape that succeeded.
	measured time.Time
}

// streak is the latest scrapes in a row that found a level throttled.
type streak struct {
	scrapes int
	// lasted is the time after the first of them that has not been counted yet.
	lasted time.Duration
}

// Ongoing reports whether the latest scrape found any level throttled.
func (t *Throttling) Ongoing() bool { return len(t.levels) > 0 }

// WantsLatencies reports whether an early scrape would tell a flood from a burst.
func (t *Throttling) WantsLatencies() bool {
	for _, s := range t.levels {
		if s.scrapes < sustained {
			return true
		}
	}
	return false
}

// Latencies takes the result of a scrape. What may be a burst goes to list, and what is sustained to count.
func (t *Throttling) Latencies(l *evidence.Latencies, list, count Emit) {
	if l.Err != nil {
		if l.Time.Sub(t.measured) > recent { // or the dump would be sampled for as long as scrapes fail
			t.levels = nil
		}
		return
	}
	t.measured = l.Time
	before := t.levels
	t.levels = map[string]streak{}
	for level, requests := range throttledLevels(l) {
		s := before[level]
		if s.scrapes++; s.scrapes > 1 {
			// A counter has no times, but each request shows one second at most.
			s.lasted += min(l.Interval.Round(time.Second), time.Duration(requests)*time.Second)
		}
		o := evidence.Observation{
			Key: evidence.Key{Type: api.RequestsThrottled, Subject: level}, Source: api.SourceProbe, Time: l.Time, Count: requests,
			Evidence: func() string { return describeThrottling(l.Rejected[level], l.Queued[level]) },
		}
		if s.scrapes < sustained {
			list(&o)
		} else {
			o.Lasted, s.lasted = min(s.lasted, recent), 0
			count(&o)
		}
		t.levels[level] = s
	}
}

// throttledLevels counts the requests that were rejected or, if those are more, that waited long. A request can be both.
func throttledLevels(l *evidence.Latencies) map[string]int64 {
	levels := map[string]int64{}
	for level, queued := range l.Queued {
		if queued.HasSlowShare() {
			levels[level] = queued.Slow
		}
	}
	for level, rejected := range l.Rejected {
		levels[level] = max(levels[level], rejected)
	}
	return levels
}

func describeThrottling(rejected int64, queued evidence.Requests) string {
	if queued.Slow == 0 {
		return fmt.Sprintf("/metrics: priority and fairness rejected %d requests", rejected)
	}
	return fmt.Sprintf("/metrics: priority and fairness rejected %d requests, and %d of %d waited over %s", rejected, queued.Slow, queued.Total, queued.Bound)
}
