package metrics

import "strings"

const maxCallees = 256

// loggedCalls counts the slow calls that the log has reported and a histogram will too.
type loggedCalls struct {
	// previous is what the last scrape left over, since a scrape can fall between a call's line and its sample.
	current, previous map[callee]int64
}

func (l *loggedCalls) add(c callee, count int64) {
	if l.current == nil {
		l.current = map[callee]int64{}
	}
	if _, known := l.current[c]; known || len(l.current) < maxCallees {
		l.current[callee{strings.Clone(c.webhook), strings.Clone(c.resource)}] += count
	}
}

// subtract returns how many of a histogram's slow calls the log has not reported for any of the callees.
func (l *loggedCalls) subtract(slow int64, callees ...callee) int64 {
	for _, c := range callees {
		for _, logged := range []map[callee]int64{l.previous, l.current} {
			if both := min(logged[c], slow); both > 0 {
				logged[c] -= both
				slow -= both
			}
		}
	}
	return slow
}

// endInterval follows each scrape that succeeds. One that fails leaves its calls to the next.
func (l *loggedCalls) endInterval() { l.current, l.previous = nil, l.current }
