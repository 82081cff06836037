package controllers

import (
	"hash/maphash"
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

// How soon a change is written. The API server logs our writes when they fail
// or are slow, so nothing that they can cause is written at once.
const (
	// A change to what is listed waits for others to join it, and a flood of them is rationed.
	listingDelay  = time.Second
	listingPeriod = 30 * time.Second
	listingBurst  = 10

	countsPeriod    = 30 * time.Second
	heartbeatPeriod = api.RenewalPeriod
)

var writeRetries = wait.Backoff{Duration: time.Second, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 30 * time.Second}

// digest sums up a status in three parts, by how urgent a change to each is.
type digest struct{ verdicts, listing, counts uint64 }

var digestSeed = maphash.MakeSeed()

// add is the same in any order, since findings change places as their counts do.
func add[T comparable](sum *uint64, value T) { *sum += maphash.Comparable(digestSeed, value) }

func digestOf(status *api.LogHealthReportStatus) digest {
	var d digest
	add(&d.verdicts, status.ObservedGeneration)
	for _, c := range status.Conditions {
		add(&d.verdicts, struct {
			name, reason string
			status       metav1.ConditionStatus
			since        int64
		}{c.Type, c.Reason, c.Status, c.LastTransitionTime.Unix()})
		add(&d.listing, [2]string{c.Type, c.Message})
	}
	for i := range status.Findings {
		f := &status.Findings[i]
		key := [3]string{string(f.Type), f.Subject, string(f.Cause)}
		add(&d.listing, struct {
			key                        [3]string
			active, muted, unconfirmed bool
		}{key, f.Active, f.Muted, f.Unconfirmed})
		for _, link := range f.CausedBy {
			add(&d.listing, [4]string{f.Subject, string(link.Kind), link.Name, string(link.Reason)})
		}
		add(&d.counts, struct {
			key   [3]string
			count int64
		}{key, f.Count})
	}
	add(&d.listing, status.Servers)
	for i := range status.Instances {
		s := &status.Instances[i]
		add(&d.listing, [4]string{s.Name, s.Version, string(s.Stream), string(s.Startup.State)})
		if s.ClockOffset != nil {
			add(&d.listing, *s.ClockOffset)
		}
		add(&d.listing, [2]int64{int64(s.Restarts), s.Gaps})
	}
	for _, u := range status.Unrecognized {
		add(&d.counts, u.Count)
	}
	for _, c := range status.Coverage {
		add(&d.counts, c)
	}
	add(&d.counts, status.OmittedFindings)
	return d
}

// schedule decides when a report's status is written.
type schedule struct {
	written   digest
	writtenAt time.Time
	listings  *rate.Limiter

	// due is set from the decision to write until the write has ended.
	due bool
	// retry is nil unless the last write failed.
	retry     wait.DelayFunc
	notBefore time.Time
	failures  int64
}

func newSchedule(stored *api.LogHealthReportStatus) schedule {
	s := schedule{
		written: digestOf(stored), writtenAt: stored.LastEvaluatedTime.Time,
		listings: rate.NewLimiter(rate.Every(listingPeriod), listingBurst),
	}
	// Evidence that an earlier version stored may hold a secret. No status matches the empty digest, so it is replaced at once.
	if slices.ContainsFunc(stored.Findings, func(f api.Finding) bool { return redact.Evidence(&f) != f.Evidence }) {
		s.written = digest{}
	}
	return s
}

// consider reports whether status has just made a write due. routine is shared
// by all reports, and is asked only for a write that can wait.
func (s *schedule) consider(status *api.LogHealthReportStatus, now time.Time, routine *rate.Limiter) bool {
	if s.due || now.Before(s.notBefore) {
		return false
	}
	d, age := digestOf(status), now.Sub(s.writtenAt)
	switch {
	case d.verdicts != s.written.verdicts, s.retry != nil:
		s.due = true
	case d.listing != s.written.listing && age >= listingDelay && s.listings.AllowN(now, 1):
		s.due = true
	case d != s.written && age >= countsPeriod, age >= heartbeatPeriod:
		s.due = routine.AllowN(now, 1)
	}
	return s.due
}

func (s *schedule) succeeded(written digest, now time.Time) {
	s.due, s.written, s.writtenAt, s.retry = false, written, now, nil
}

func (s *schedule) failed(now time.Time) {
	s.failures++
	if s.retry == nil {
		s.retry = writeRetries.DelayFunc()
	}
	s.due, s.notBefore = false, now.Add(s.retry())
}
