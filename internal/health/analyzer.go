package health

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
	"loghealth.dev/loghealth/internal/source/file"
)

// The ways in which Since and Until can fail.
var (
	ErrNothingInRange = errors.New("no log record lies in the given time range")
	ErrYearTooLate    = errors.New("it names its year too late to apply a time range in one pass; save it to a file")
)

// Analysis is a status with what a person at a terminal wants beside it.
type Analysis struct {
	// Status lists every finding; see Fit.
	Status api.LogHealthReportStatus
	// From and To are the times of the earliest and the latest record.
	From, To time.Time
	// Bursts says when the events of each of Status.Findings happened, by index.
	Bursts [][]Burst
	// Starts are the times at which any server started, in order.
	Starts []time.Time
	Counts logline.Counts
}

// Analysis evaluates as of now.
func (t *Tracker) Analysis(now time.Time) Analysis {
	a := Analysis{Status: t.Evaluate(now)}
	for i := range a.Status.Findings {
		a.Bursts = append(a.Bursts, t.ledger.entries[keyOf(&a.Status.Findings[i])].timeline.bursts())
	}
	for _, s := range t.present {
		a.Starts = append(a.Starts, s.starts...)
		a.Counts.Add(s.counts)
		if !s.first.IsZero() && (a.From.IsZero() || s.first.Before(a.From)) {
			a.From = s.first
		}
		if s.last.After(a.To) {
			a.To = s.last
		}
	}
	slices.SortFunc(a.Starts, time.Time.Compare)
	return a
}

// Analyzer judges the API servers in saved logs, each as of its own last line.
type Analyzer struct {
	// Since and Until, if set, narrow the findings. Earlier lines still give the
	// version and the start; later ones are not read.
	Since, Until time.Time

	tracker *Tracker
	now     time.Time
	end     time.Time
}

// NewAnalyzer returns an Analyzer. now only helps to guess a year that a log does not name.
func NewAnalyzer(policy *Policy, now time.Time) *Analyzer {
	tracker := NewTracker(policy, true)
	tracker.live = false
	return &Analyzer{tracker: tracker, now: now}
}

// Read adds one log. modified is the time of last resort for its records.
func (a *Analyzer) Read(name string, r io.Reader, modified time.Time) error {
	log, err := a.read(name, r, a.now, modified)
	// The range was applied to a wrong guess at the year: apply it again.
	if err == nil && log.redated != 0 && (!a.Since.IsZero() || !a.Until.IsZero()) {
		seeker, ok := r.(io.Seeker)
		if !ok {
			return ErrYearTooLate
		}
		if _, err := seeker.Seek(0, io.SeekStart); err != nil {
			return ErrYearTooLate
		}
		log, err = a.read(name, r, a.now.AddDate(log.redated, 0, 0), modified)
	}
	if err != nil {
		return err
	}
	for _, s := range log.apiServers() {
		end := s.run().Latest
		s.judgeStartup(end)
		s.ledger.settle(end)
		if !s.detector.State.IsForeign() {
			a.tracker.ledger.absorb(s.ledger)
		}
		s.ledger = a.tracker.ledger
		a.tracker.present = append(a.tracker.present, s)
		if end.After(a.end) {
			a.end = end
		}
	}
	return nil
}

func (a *Analyzer) read(name string, r io.Reader, now, modified time.Time) (*savedLog, error) {
	log := &savedLog{name: redact.Printable(name, api.MaxNameLength), policy: a.tracker.policy, since: a.Since}
	var err error
	log.counts, err = file.Log{
		Now: now, Modified: modified, Redate: log.redate,
		Emit: func(record *logline.Record) {
			if a.Until.IsZero() || !record.Time.After(a.Until) {
				log.record(record)
			}
		},
	}.Read(r)
	return log, cmp.Or(err, log.err)
}

// Analysis returns the verdicts over all the logs that were read.
func (a *Analyzer) Analysis() (Analysis, error) {
	if len(a.tracker.present) == 0 {
		return Analysis{}, ErrNothingInRange
	}
	return a.tracker.Analysis(a.end), nil
}
