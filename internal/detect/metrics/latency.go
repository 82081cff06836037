package metrics

import (
	"fmt"
	"maps"
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// slowShare is the part of all requests that must be slow, so that the few
// slow ones of a large, healthy cluster do not count.
const slowShare = 0.05

// Latencies takes the result of a scrape.
func (d *Detector) Latencies(l *evidence.Latencies, emit Emit) {
	if l.Err != nil {
		return
	}
	defer d.logged.endInterval()
	for name, requests := range l.Webhooks {
		if requests.Slow = d.logged.subtract(name, requests.Slow); isSlowShare(requests) {
			observeSlow(evidence.Key{Type: api.WebhookSlow, Subject: name}, requests, l.Time, l.Interval, emit)
		}
	}
	var all evidence.Requests
	for _, requests := range l.Etcd {
		all.Total, all.Slow = all.Total+requests.Total, all.Slow+requests.Slow
	}
	if !isSlowShare(all) {
		return
	}
	// The resources share one threshold, so each takes seconds of its own.
	at := l.Time
	for _, resource := range slices.Sorted(maps.Keys(l.Etcd)) {
		requests := l.Etcd[resource]
		if requests.Slow = d.logged.subtract(etcdCallee, requests.Slow); requests.Slow > 0 {
			at = observeSlow(evidence.Key{Type: api.EtcdSlow, Subject: resource}, requests, at, l.Interval-l.Time.Sub(at), emit)
		}
	}
}

func isSlowShare(r evidence.Requests) bool {
	return r.Slow > 0 && float64(r.Slow) >= slowShare*float64(r.Total)
}

// observeSlow spreads slow requests one to a second, back from end, since a
// histogram does not say when they were. It returns the next free second.
func observeSlow(key evidence.Key, r evidence.Requests, end time.Time, room time.Duration, emit Emit) time.Time {
	lasted := max(min(time.Duration(r.Slow)*time.Second, room, recent)-time.Second, 0)
	emit(&evidence.Observation{
		Key: key, Source: api.SourceProbe, Time: end, Count: r.Slow, Lasted: lasted, Latency: r.Bound,
		Evidence: func() string {
			return fmt.Sprintf("/metrics: %d of %d requests took over %s", r.Slow, r.Total, r.Bound)
		},
	})
	if room <= lasted+time.Second {
		return end.Add(-lasted)
	}
	return end.Add(-lasted - time.Second)
}
