package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

const maxErrorGroups = 128

type errorKey struct{ location, message string }

// Unrecognized groups errors by their place in the source and their constant words.
type Unrecognized map[errorKey]*api.UnrecognizedError

// Add counts errors. When there are too many groups, the rarer half is dropped.
func (u Unrecognized) Add(location, message string, count int64, at time.Time) {
	group := u[errorKey{location, message}]
	if group == nil {
		if len(u) >= maxErrorGroups {
			for _, rare := range u.sorted()[maxErrorGroups/2:] {
				delete(u, errorKey{rare.Location, rare.Message})
			}
		}
		group = &api.UnrecognizedError{Location: strings.Clone(location), Message: strings.Clone(message)}
		u[errorKey{group.Location, group.Message}] = group
	}
	group.Count += count
	if at.After(group.LastSeen.Time) {
		group.LastSeen.Time = at
	}
}

func (u Unrecognized) sorted() []*api.UnrecognizedError {
	return slices.SortedFunc(maps.Values(u), func(a, b *api.UnrecognizedError) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Location, b.Location), cmp.Compare(a.Message, b.Message))
	})
}

// Commonest returns the groups that a status lists.
func (u Unrecognized) Commonest() []api.UnrecognizedError {
	var top []api.UnrecognizedError
	for _, group := range u.sorted()[:min(len(u), api.MaxUnrecognized)] {
		top = append(top, *group)
	}
	return top
}

// Repeating returns the commonest error that has come often and has not stopped, or nil.
func (u Unrecognized) Repeating(now time.Time) *api.UnrecognizedError {
	const often, recently = 10, 2 * time.Minute
	for _, group := range u.sorted() {
		if group.Count >= often && now.Sub(group.LastSeen.Time) < recently {
			return new(*group)
		}
	}
	return nil
}
