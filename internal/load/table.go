// Package load adds up who takes an API server's time, in bounded memory.
package load

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

// Usage sums up some requests.
type Usage struct {
	Time time.Duration
	// Errors includes Unauthenticated, but not Rejected.
	Requests, Rejected, Errors, Unauthenticated int64
}

// UsageOf returns that of one request.
func UsageOf(r *evidence.ServedRequest) Usage {
	u := Usage{Time: r.Took, Requests: 1}
	switch r.Outcome {
	case evidence.Rejected:
		u.Rejected = 1
	case evidence.Unauthenticated:
		u.Errors, u.Unauthenticated = 1, 1
	case evidence.Failed:
		u.Errors = 1
	case evidence.Succeeded, evidence.UnknownOutcome:
	}
	return u
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Time += other.Time
	u.Requests += other.Requests
	u.Rejected += other.Rejected
	u.Errors += other.Errors
	u.Unauthenticated += other.Unauthenticated
}

func heavierFirst(a, b *Usage) int {
	return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(b.Requests, a.Requests))
}

// Key is one kind of request by one client.
type Key struct {
	// Name is what is ranked: a client, or whatever else the requests are grouped by.
	Name           string
	Verb, Resource string
	PriorityLevel  string
}

// Table holds the usage of each key. At twice its limit it forgets all but the
// heaviest, so that a client which comes late has time to earn its place.
type Table struct {
	// Forgotten is the usage that is no longer under any key.
	Forgotten Usage

	limit int
	usage map[Key]*Usage
}

// NewTable returns an empty Table.
func NewTable(limit int) *Table { return &Table{limit: limit, usage: map[Key]*Usage{}} }

// Add counts usage under a key.
func (t *Table) Add(key Key, usage Usage) {
	if sum := t.usage[key]; sum != nil {
		sum.Add(usage)
		return
	}
	if len(t.usage) >= 2*t.limit {
		t.shrink(t.limit)
	}
	// The key is part of a block of the log, which must not stay in memory for its sake.
	t.usage[Key{strings.Clone(key.Name), strings.Clone(key.Verb), strings.Clone(key.Resource), strings.Clone(key.PriorityLevel)}] = new(usage)
}

// shrink sets the limit, and forgets what lies beyond it.
func (t *Table) shrink(limit int) {
	if t.limit = limit; len(t.usage) <= limit {
		return
	}
	kept := make(map[Key]*Usage, limit)
	for i, key := range t.sortedKeys() {
		if i < limit {
			kept[key] = t.usage[key]
		} else {
			t.Forgotten.Add(*t.usage[key])
		}
	}
	t.usage = kept
}

func (t *Table) sortedKeys() []Key {
	return slices.SortedFunc(maps.Keys(t.usage), func(a, b Key) int {
		if order := heavierFirst(t.usage[a], t.usage[b]); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Verb, b.Verb), cmp.Compare(a.Resource, b.Resource))
	})
}

// Row is all the usage under one name. Its Key is the one that took the most time, of those that have a verb.
type Row struct {
	Key
	Usage
}

// Ranking lists names by their time, the most first.
type Ranking struct {
	Rows []Row
	// Total includes what a Table has forgotten.
	Total Usage
}

// Rank sums up the keys of each name.
func (t *Table) Rank() Ranking {
	r, rowOf := Ranking{Total: t.Forgotten}, map[string]int{}
	for _, key := range t.sortedKeys() {
		i, seen := rowOf[key.Name]
		if !seen {
			i = len(r.Rows)
			rowOf[key.Name], r.Rows = i, append(r.Rows, Row{Key: key})
		}
		if r.Rows[i].Verb == "" {
			r.Rows[i].Key = key
		}
		r.Rows[i].Add(*t.usage[key])
		r.Total.Add(*t.usage[key])
	}
	slices.SortStableFunc(r.Rows, func(a, b Row) int { return heavierFirst(&a.Usage, &b.Usage) })
	return r
}

// Leader returns the row that stands out: it has a third of all the time, and twice that of the next.
func (r Ranking) Leader() (Row, bool) {
	if len(r.Rows) == 0 {
		return Row{}, false
	}
	first := r.Rows[0]
	return first, first.Time > 0 && 3*first.Time >= r.Total.Time && (len(r.Rows) == 1 || first.Time >= 2*r.Rows[1].Time)
}
