package file

import (
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/logline"
)

// maxUndated bounds the records that wait for the first one with a time.
const maxUndated = 64

// output completes the Assembler's records and passes them to the caller.
// A record with no time of its own takes its neighbour's.
type output struct {
	log       Log
	calendar  calendar
	direction direction
	latest    time.Time
	undated   []logline.Record
}

func newOutput(log Log) *output {
	o := &output{log: log}
	o.calendar = calendar{now: log.Now, redate: o.redate}
	return o
}

func (o *output) add(record *logline.Record) {
	if record.Writer != "" && strings.TrimLeft(record.Writer, "0123456789") == "" {
		record.Writer = "" // a process id, which changes at every restart
	}
	if record.Format == logline.JSON {
		o.calendar.utc = true
	}
	if record.Time.IsZero() {
		if o.latest.IsZero() {
			if len(o.undated) < maxUndated {
				o.undated = append(o.undated, *record)
			}
			return
		}
		record.Time = o.latest
	}
	o.latest = record.Time
	if o.undated != nil {
		o.flushUndated(o.latest)
	}
	if !o.direction.decided() {
		o.direction.step(record.Time)
	}
	o.log.Emit(record)
}

func (o *output) flushUndated(at time.Time) {
	for i := range o.undated {
		o.undated[i].Time = at
		o.log.Emit(&o.undated[i])
	}
	o.undated = nil
}

func (o *output) redate(years int) {
	if !o.latest.IsZero() {
		o.latest = o.latest.AddDate(years, 0, 0)
	}
	o.log.Redate(years)
}
