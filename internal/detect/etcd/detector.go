// Package etcd turns the records of one etcd member's own log into observations.
//
// It goes by whole messages and by fields that etcd fills itself. Keys and
// requests, which clients choose, are neither matched nor quoted.
package etcd

import (
	"fmt"
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

// fatalToPanic bounds the time from logging a fatal error to dying of it.
const fatalToPanic = 2 * time.Second

// Detector follows the log of one member, across its restarts.
type Detector struct {
	// Member is the subject of the findings.
	Member        string
	SlowThreshold time.Duration
	Observe       func(*evidence.Observation)
	State         State
}

// State is what a Detector has learned about a log.
type State struct {
	// StartedAt and FailedAt are the latest start and fatal error.
	StartedAt, FailedAt time.Time
	// Stopping is set from a signal until the next start. Closing the server does not set it: a failed start does that too.
	Stopping bool
	// LeaderlessSince is zero while the member knows a leader.
	LeaderlessSince time.Time
	// LostLeader and HandedOver say what led to the present election.
	LostLeader, HandedOver bool
}

// Wrote reports whether a record is an etcd server's. The etcd client inside an API server has the same format.
func Wrote(record *logline.Record) bool {
	if record.Format != logline.Zap {
		return false
	}
	switch directory, _, _ := strings.Cut(record.Field("caller"), "/"); directory {
	case "etcdserver", "etcdmain", "embed", "mvcc", "wal", "rafthttp", "txn", "apply", "traceutil", "osutil", "v3rpc", "membership", "backend":
		return true
	}
	return record.Field("logger") == "raft"
}

// Record takes the next record, and reports whether it is an error that is neither a known problem nor known noise.
func (d *Detector) Record(record *logline.Record) (unrecognized bool) {
	switch message := record.Message; {
	case record.Severity == logline.Fatal:
		d.died(record)
	case record.Format != logline.Zap:
	case strings.HasPrefix(message, "Running:"), message == "starting an etcd server": // an embedded etcd logs only the second
		d.State = State{StartedAt: record.Time}
	case message == "received signal; shutting down":
		d.State.Stopping = true
	case d.State.Stopping: // what fails from here on does so because it is being closed
	case strings.HasPrefix(message, "trace["):
		d.traced(record)
	case message == "slow fdatasync":
		d.synced(record)
	case message == "prober found high clock drift":
		d.drifted(record)
	case d.alarmed(record), d.elected(record):
	default:
		return record.Severity == logline.Error
	}
	return false
}

func (d *Detector) observe(record *logline.Record, o evidence.Observation) {
	o.Source, o.Time, o.Count = api.SourceLog, record.Time, 1
	d.Observe(&o)
}

func (d *Detector) failed(record *logline.Record, subject string, cause api.Cause, what string) {
	d.observe(record, evidence.Observation{
		Key: evidence.Key{Type: api.EtcdError, Subject: subject, Cause: cause}, Evidence: func() string { return what },
	})
}

func (d *Detector) died(record *logline.Record) {
	if d.State.Stopping || record.Time.Sub(d.State.FailedAt) < fatalToPanic {
		return
	}
	d.State.FailedAt = record.Time
	what := record.Message
	if err := record.Field("error"); err != "" {
		what += ": " + err
	}
	d.failed(record, d.Member, api.CauseFatalError, redact.Line(what, api.MaxTextLength))
}

// alarmed handles the two alarms, and the writes that they refuse.
func (d *Detector) alarmed(record *logline.Record) bool {
	var sign string
	switch sign = record.Message; sign {
	case "failed to apply request":
		sign = record.Field("error")
	case "alarm raised":
		sign = record.Field("alarm")
	}
	switch {
	case sign == "message exceeded backend quota; raising alarm", sign == "etcdserver: no space", sign == "NOSPACE":
		d.failed(record, d.Member, api.CauseQuotaExceeded, "etcd has no space and refuses writes")
	case sign == "found hash mismatch", sign == "found different hash values from remote peer", sign == "same compact revision then hashes must match",
		strings.HasPrefix(sign, "Detected compaction hash mismatch"), sign == "etcdserver: corrupt cluster", sign == "CORRUPT":
		// The member that notices is seldom the one whose data is wrong.
		d.failed(record, evidence.EtcdSubject, api.CauseCorrupt, "etcd found a hash mismatch")
	default:
		return false
	}
	return true
}

func (d *Detector) drifted(record *logline.Record) {
	drift, peer := duration(record, "clock-drift"), record.Field("remote-peer-id")
	// A slow answer looks like drift too.
	if drift <= 2*duration(record, "rtt") || !redact.IsName(peer) {
		return
	}
	d.observe(record, evidence.Observation{
		Key:      evidence.Key{Type: api.ClockSkew, Subject: redact.Printable(d.Member+" or its peer "+peer, api.MaxNameLength)},
		Evidence: func() string { return fmt.Sprintf("etcd found a clock drift of %s", drift.Round(time.Millisecond)) },
	})
}

// duration returns zero for a field that holds none.
func duration(record *logline.Record, key string) time.Duration {
	value, _ := time.ParseDuration(record.Field(key))
	return value
}
