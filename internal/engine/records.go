package engine

import (
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

// record passes a record to the detector. If that panics, the record is lost
// and listed, and nothing else is: a restarted operator would only read it again.
func (s *server) record(record *logline.Record) {
	defer func() {
		if recover() != nil {
			s.ledger.Unrecognized.Add(redact.Printable(record.Location, api.MaxNameLength), "loghealth failed on this record, which is a bug", 1, record.Time)
		}
	}()
	s.detector.Record(record)
	s.instance.Run.Latest = record.Time
	s.log.extent.add(record.Time)
}

// maxClockLead is how far a node's clock may run ahead of ours before its
// events are dated by ours, lest they never leave the window.
const maxClockLead = time.Minute

// detectorSink is a server as its detector sees it.
type detectorSink server

func (k *detectorSink) Phase() evidence.Phase { return k.instance.Phase() }

func (k *detectorSink) Observe(o *evidence.Observation) {
	s := (*server)(k)
	if expected := s.instance.Observe(o.Key); expected {
		s.observe(o, s.list)
	} else {
		s.observe(o, s.count)
	}
}

func (s *server) observe(o *evidence.Observation, add func(*evidence.Observation)) {
	if o.Time.Before(s.log.extent.since) {
		return
	}
	if !s.saved {
		if o.Time.Sub(s.log.received) > maxClockLead {
			o.Time = s.log.received
		}
		s.probe.detector.Logged(o, s.log.received)
	}
	add(o)
}

func (k *detectorSink) Apply(event *evidence.Event) {
	s := (*server)(k)
	starts := s.instance.Starts
	s.instance.Apply(event, func(o *evidence.Observation) { s.observe(o, s.count) })
	s.log.news = true
	if s.instance.Starts != starts {
		s.detector.Restarted()
		s.log.Started(event.Time)
		if s.engine.options.Timeline {
			s.log.extent.addStart(event.Time)
		}
	}
}

func (k *detectorSink) Unrecognized(location, message string, at time.Time) {
	if !at.Before(k.log.extent.since) {
		k.ledger.Unrecognized.Add(location, message, 1, at)
	}
}
