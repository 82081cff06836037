package engine

import (
	"time"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/ledger"
	"loghealth.dev/loghealth/internal/logline"
)

// SavedLog takes one server's log from the past. It is judged as of its own last
// line, so its findings are kept apart until AddSavedLog. It is for one goroutine.
type SavedLog struct{ server *server }

// Identity is how sure it is that an API server wrote a log, from least to most.
type Identity uint8

// The identities.
const (
	Unidentified Identity = iota
	// HasFindings is a log with problems that other programs can have too.
	HasFindings
	// LikelyAPIServer is a log with a problem that a kubelet cannot have.
	LikelyAPIServer
	APIServer
)

// NewSavedLog returns an empty log, whose events before since make no finding.
func (e *Engine) NewSavedLog(since time.Time) *SavedLog {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.newServer(evidence.ServerID{}, ledger.New(e.policy, e.options.Timeline), time.Time{})
	s.saved, s.log.Final, s.log.extent.since = true, true, since
	return &SavedLog{s}
}

// Add takes the next record.
func (l *SavedLog) Add(record *logline.Record) { l.server.record(record) }

// Finish ends the log. It returns who wrote it, and false if no record was in range.
func (l *SavedLog) Finish() (Identity, bool) {
	s := l.server
	s.detector.Finish()
	identity := Unidentified
	switch state := &s.detector.State; {
	case state.IsAPIServer:
		identity = APIServer
	case state.MayBeAPIServer:
		identity = LikelyAPIServer
	case len(s.ledger.Findings()) > 0:
		identity = HasFindings
	}
	return identity, !s.log.extent.last.IsZero()
}

// AddSavedLog makes a finished log the server called name, and returns the time
// of its last line. shift is added to its times, for a year that was guessed wrong.
func (e *Engine) AddSavedLog(l *SavedLog, name string, counts logline.Counts, shift time.Duration) time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := l.server
	end := s.instance.Run.Latest
	s.ledger.SetOngoing(s.advance(e.timing(end)))
	s.ledger.Advance(end)
	if !s.detector.State.IsForeign() {
		e.ledger.Merge(s.ledger, name, shift)
	}

	s.id.Name, s.ledger, s.log.truncated = name, e.ledger, counts.Truncated
	s.log.extent.shift(shift)
	s.instance.Run.Began = s.instance.Run.Began.Add(shift)
	e.totals.Add(counts)
	e.present = append(e.present, s)
	return end.Add(shift)
}
