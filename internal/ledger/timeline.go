package ledger

import (
	"cmp"
	"slices"
	"time"
)

const maxBins = 512

// Burst is a number of events at about one time.
type Burst struct {
	Time  time.Time
	Count int64
}

type bin struct{ second, count int64 }

// timeline records when a finding's events happened. It coarsens as it fills,
// and always resolves its own span into more than a hundred parts.
type timeline struct {
	bins []bin
	// shift is the base-2 logarithm of a bin's width in seconds.
	shift uint
}

func (t *timeline) add(second, count int64) {
	if last := len(t.bins) - 1; last >= 0 && t.bins[last].second>>t.shift == second>>t.shift {
		t.bins[last].count += count
		return
	}
	t.bins = append(t.bins, bin{second, count})
	if len(t.bins) < maxBins {
		return
	}
	for t.merge(); len(t.bins) > maxBins/2; t.merge() {
		t.shift++
	}
}

// merge joins the bins of one interval, keeping the earliest time.
func (t *timeline) merge() {
	slices.SortFunc(t.bins, func(a, b bin) int { return cmp.Compare(a.second, b.second) })
	merged := t.bins[:0]
	for _, b := range t.bins {
		if last := len(merged) - 1; last >= 0 && merged[last].second>>t.shift == b.second>>t.shift {
			merged[last].count += b.count
		} else {
			merged = append(merged, b)
		}
	}
	t.bins = merged
}

func (t *timeline) bursts() []Burst {
	t.merge()
	bursts := make([]Burst, len(t.bins))
	for i, b := range t.bins {
		bursts[i] = Burst{time.Unix(b.second, 0).UTC(), b.count}
	}
	return bursts
}
