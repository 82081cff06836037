// Package analysis drives the engine with saved logs.
package analysis

import (
	"cmp"
	"errors"
	"io"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/engine"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/policy"
	"loghealth.dev/loghealth/internal/redact"
	"loghealth.dev/loghealth/internal/source/file"
)

// The ways in which Since and Until can fail.
var (
	ErrNothingInRange = errors.New("no log record lies in the given time range")
	ErrYearTooLate    = errors.New("it names its year too late to apply a time range in one pass; save it to a file")
)

// Analyzer judges the control plane's components in saved logs, each as of its own last line.
type Analyzer struct {
	// Since and Until, if set, narrow the findings. Earlier lines still give the
	// version and the start; later ones are not read.
	Since, Until time.Time

	engine *engine.Engine
	now    time.Time
	// end is the latest line of any server.
	end time.Time
}

// New returns an Analyzer. now only helps to guess a year that a log does not name.
func New(p *policy.Policy, now time.Time) *Analyzer {
	return &Analyzer{engine: engine.New(p, engine.Options{Timeline: true}, now), now: now}
}

// Read adds one log. modified is the time of last resort for its records.
func (a *Analyzer) Read(name string, r io.Reader, modified time.Time) error {
	log, counts, err := a.read(name, r, a.now, modified)
	// After a wrong guess at the year, a range was applied to the wrong times, and a leap day may be out of place.
	if ranged := !a.Since.IsZero() || !a.Until.IsZero(); err == nil && log.years != 0 && (ranged || log.crossesLeapDay) {
		if rewind(r) {
			log, counts, err = a.read(name, r, a.now.AddDate(log.years, 0, 0), modified)
		} else if ranged {
			return ErrYearTooLate
		}
	}
	if err != nil {
		return err
	}
	for _, w := range log.controlPlane() {
		serverName := name
		if len(log.writers) > 1 {
			serverName = cmp.Or(w.name, name)
		}
		end := a.engine.AddSavedLog(w.log, redact.Printable(serverName, api.MaxNameLength), counts, log.shift)
		if counts = (logline.Counts{}); end.After(a.end) {
			a.end = end
		}
	}
	return nil
}

func rewind(r io.Reader) bool {
	seeker, ok := r.(io.Seeker)
	if !ok {
		return false
	}
	_, err := seeker.Seek(0, io.SeekStart)
	return err == nil
}

func (a *Analyzer) read(name string, r io.Reader, now, modified time.Time) (*savedFile, logline.Counts, error) {
	log := &savedFile{open: func(writer string) *engine.SavedLog {
		return a.engine.NewSavedLog(redact.Printable(cmp.Or(writer, name), api.MaxNameLength), a.Since)
	}}
	counts, err := file.Log{
		Now: now, Modified: modified, Redate: log.redate,
		Emit: func(record *logline.Record) {
			if a.Until.IsZero() || !record.Time.After(a.Until) {
				log.add(record)
			}
		},
	}.Read(r)
	return log, counts, cmp.Or(err, log.err)
}

// Analysis returns the verdicts over all the logs that were read.
func (a *Analyzer) Analysis() (engine.Analysis, error) {
	if a.end.IsZero() {
		return engine.Analysis{}, ErrNothingInRange
	}
	return a.engine.Analysis(a.end), nil
}
