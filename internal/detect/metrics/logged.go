package metrics

import "strings"

const (
	// etcdCallee cannot be a webhook's name.
	etcdCallee = ""
	maxCallees = 128
)

// loggedCalls counts, by callee, the slow calls that the log has reported and a histogram will too.
type loggedCalls struct {
	// previous is what the last scrape left over, since a scrape can fall between a call's line and its sample.
	current, previous map[string]int64
}

func (l *loggedCalls) add(callee string) {
	if l.current == nil {
		l.current = map[string]int64{}
	}
	if _, known := l.current[callee]; known {
		l.current[callee]++
	} else if len(l.current) < maxCallees {
		l.current[strings.Clone(callee)] = 1
	}
}

// subtract returns how many of a histogram's slow calls the log has not reported.
func (l *loggedCalls) subtract(callee string, slow int64) int64 {
	for _, logged := range []map[string]int64{l.previous, l.current} {
		if both := min(logged[callee], slow); both > 0 {
			logged[callee] -= both
			slow -= both
		}
	}
	return slow
}

// endInterval follows each scrape that succeeds. One that fails leaves its calls to the next.
func (l *loggedCalls) endInterval() { l.current, l.previous = nil, l.current }
