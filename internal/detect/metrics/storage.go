package metrics

import (
	"fmt"
	"maps"
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	// A database is nearly full from the first share of its quota, until it is below the second.
	nearlyFull, roomAgain = 0.8, 0.75
	// A database is growing only if it grew in each of so many periods. An install or a migration fills one or two.
	growthPeriods = 4
	growthPeriod  = 15 * time.Minute
	growthHorizon = 24 * time.Hour
)

// Storage follows the size of etcd's database. The zero value is ready for use.
type Storage struct {
	latest evidence.Storage
	// sizes has one for each growthPeriod, oldest first.
	sizes []size
}

type size struct {
	at    time.Time
	bytes int64
}

// Add takes a scrape.
func (s *Storage) Add(storage evidence.Storage, at time.Time) {
	if storage.Bytes == 0 {
		return
	}
	s.latest = storage
	if n := len(s.sizes); n == 0 || at.Sub(s.sizes[n-1].at) >= growthPeriod {
		s.sizes = append(s.sizes[max(n-growthPeriods, 0):], size{at, storage.Bytes})
	}
}

// Bytes returns the latest size, or zero if no scrape has given one.
func (s *Storage) Bytes() int64 { return s.latest.Bytes }

// Risk returns the finding that a quota gives rise to, if any. was is the cause of the one that is active.
func (s *Storage) Risk(quota int64, was api.Cause) (o evidence.Observation, found bool) {
	bytes := s.latest.Bytes
	o.Key, o.Source = evidence.Key{Type: api.EtcdNearQuota, Subject: evidence.EtcdSubject}, api.SourceProbe
	switch share := float64(bytes) / float64(quota); {
	case share >= nearlyFull, share >= roomAgain && was == api.CauseNearlyFull:
		o.Cause = api.CauseNearlyFull
	case s.fillsWithin(growthHorizon, quota), was == api.CauseGrowing && (len(s.sizes) <= growthPeriods || s.fillsWithin(2*growthHorizon, quota)):
		o.Cause = api.CauseGrowing
	default:
		return o, false
	}
	o.Evidence = func() string {
		return fmt.Sprintf("/metrics: the database takes %d of %d MiB, or %d%%", bytes>>20, quota>>20, 100*bytes/quota)
	}
	return o, true
}

// fillsWithin goes by the slowest of the latest periods.
func (s *Storage) fillsWithin(horizon time.Duration, quota int64) bool {
	for i := 1; i < len(s.sizes); i++ {
		from, to := s.sizes[i-1], s.sizes[i]
		if float64(to.bytes-from.bytes)*horizon.Seconds()/to.at.Sub(from.at).Seconds() < float64(quota-s.latest.Bytes) {
			return false
		}
	}
	return len(s.sizes) > growthPeriods && s.latest.Bytes >= s.sizes[growthPeriods].bytes
}

// Filler names the resource that fills the database, if one stands out. Old revisions and free pages belong to none.
func (s *Storage) Filler() []api.Link {
	weights, reason, enough := s.latest.ObjectBytes, api.LinkTakesMostSpace, s.latest.Bytes/4
	if len(weights) == 0 {
		weights, reason, enough = s.latest.Objects, api.LinkHasMostObjects, 0
		for count := range maps.Values(weights) {
			enough += max(count, 0)
		}
		enough /= 2
	}
	var largest string
	for _, resource := range slices.Sorted(maps.Keys(weights)) {
		if weights[resource] > max(enough, weights[largest]) {
			largest = resource
		}
	}
	if largest == "" {
		return nil
	}
	return []api.Link{{ObjectReference: api.ObjectReference{Kind: api.KindResource, Name: largest}, Reason: reason}}
}
