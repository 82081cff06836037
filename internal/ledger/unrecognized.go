package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

const (
	maxErrorGroups = 128
	runPause       = 2 * time.Minute
)

type errorKey struct{ location, message string }

// Unrecognized groups errors by their place in the source and their constant words.
type Unrecognized map[errorKey]*errorGroup

type errorGroup struct {
	api.UnrecognizedError
	// run counts the latest that came with no long pause.
	run int64
}

// Add counts errors. When there are too many groups, the rarer half is dropped.
func (u Unrecognized) Add(location, message string, count int64, at time.Time) {
	group := u[errorKey{location, message}]
	if group == nil {
		if len(u) >= maxErrorGroups {
			for _, rare := range u.sorted()[maxErrorGroups/2:] {
				delete(u, errorKey{rare.Location, rare.Message})
			}
		}
		group = &errorGroup{UnrecognizedError: api.UnrecognizedError{Location: strings.Clone(location), Message: strings.Clone(message)}}
		u[errorKey{group.Location, group.Message}] = group
	}
	if at.Sub(group.LastSeen.Time) >= runPause {
		group.run = 0
	}
	group.Count, group.run = group.Count+count, group.run+count
	if at.After(group.LastSeen.Time) {
		group.LastSeen.Time = at
	}
}

func (u Unrecognized) sorted() []*errorGroup {
	return slices.SortedFunc(maps.Values(u), func(a, b *errorGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Location, b.Location), cmp.Compare(a.Message, b.Message))
	})
}

// Commonest returns the groups that a status lists.
func (u Unrecognized) Commonest() []api.UnrecognizedError {
	var top []api.UnrecognizedError
	for _, group := range u.sorted()[:min(len(u), api.MaxUnrecognized)] {
		top = append(top, group.UnrecognizedError)
	}
	return top
}

// Repeating returns the commonest error that has come often and has not stopped, or nil.
func (u Unrecognized) Repeating(now time.Time) *api.UnrecognizedError {
	const often = 10
	for _, group := range u.sorted() {
		if group.run >= often && now.Sub(group.LastSeen.Time) < runPause {
			return new(group.UnrecognizedError)
		}
	}
	return nil
}
