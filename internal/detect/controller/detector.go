// Package controller reads the log of a controller manager or a scheduler, for
// how its process ended and how its leader election goes.
package controller

import (
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

const (
	// retryWithin is more than the time between two failed attempts at the Lease.
	retryWithin = 30 * time.Second
	// lastWordsWithin is for how long other goroutines may log after a fatal error.
	lastWordsWithin = 5 * time.Second
)

// Log is what one log has shown, across restarts. Its times are the log's own.
type Log struct {
	// Latest is the time of the latest record.
	Latest time.Time
	// ElectingAt is the latest sign that the process takes part in the usual leader election.
	ElectingAt time.Time
	// Exit is the latest error that ended a process.
	Exit Error
	// LeaseError is the latest failed attempt at the Lease, in a run that began at FailingSince.
	LeaseError   Error
	FailingSince time.Time
}

// Error is a logged error.
type Error struct {
	At    time.Time
	Cause api.Cause
	// Text is safe to store.
	Text string
	// NoServer is set if the error only says that no API server was there.
	NoServer bool
}

// Record takes the next record, and reports whether it ends the process.
func (l *Log) Record(record *logline.Record) bool {
	l.Latest = record.Time
	if record.File() == "leaderelection.go" {
		l.elect(record)
		return false
	}
	if record.Severity != logline.Error && record.Severity != logline.Fatal && record.Format != logline.JSON {
		return false
	}
	exit, ended := l.exitOf(record)
	if ended {
		l.Exit = exit
	}
	return ended
}

// Ended reports whether Exit is the last thing in the log.
func (l *Log) Ended() bool { return !l.Exit.At.IsZero() && l.Latest.Sub(l.Exit.At) < lastWordsWithin }

// LeaseFailing returns for how long the attempts at the Lease have been failing at the end of the log.
func (l *Log) LeaseFailing() time.Duration {
	if l.LeaseError.At.IsZero() || l.Latest.Sub(l.LeaseError.At) > retryWithin {
		return 0
	}
	return l.LeaseError.At.Sub(l.FailingSince)
}

func (l *Log) elect(record *logline.Record) {
	if leaseIn(record.Text) != "" {
		l.ElectingAt = record.Time
	}
	switch message := strings.ToLower(record.Message); {
	case strings.HasPrefix(message, "successfully acquired lease"):
		l.LeaseError = Error{}
	case strings.HasPrefix(message, "error "), strings.HasPrefix(message, "failed to update l"):
		if record.Time.Sub(l.LeaseError.At) > retryWithin {
			l.FailingSince = record.Time
		}
		l.LeaseError = newError(record, api.CauseNoLeader, errorText(record))
	}
}

func (l *Log) exitOf(record *logline.Record) (Error, bool) {
	switch message := record.Message; {
	case strings.EqualFold(message, "leaderelection lost"), message == "leaderelection lost/stopped":
		lost := Error{At: record.Time, Cause: api.CauseLeaseLost, Text: "leader election lost"}
		if record.Time.Sub(l.LeaseError.At) > retryWithin {
			return lost, !strings.HasSuffix(message, "/stopped") // with no error before it, that is a shutdown
		}
		lost.Text, lost.NoServer = l.LeaseError.Text, l.LeaseError.NoServer
		return lost, true
	case message == "command failed":
		// A scheduler returns these when it is told to stop.
		err := record.Field("err")
		return newError(record, api.CauseFatalError, err), err != "finished without leader elect" && err != "lost lease"
	case message == "Error building controller context", message == "Error starting controllers", message == "Error building controllers":
		return newError(record, api.CauseFatalError, errorText(record)), true
	case record.Severity != logline.Fatal, strings.HasPrefix(message, "Usage:"):
		return Error{}, false
	case strings.HasPrefix(message, "panic: ") && !strings.HasPrefix(message, "panic: runtime error: "):
		return newError(record, api.CauseFatalError, "panic"), true // its value may hold an object's data
	default:
		return newError(record, api.CauseFatalError, strings.TrimPrefix(message, "Error: ")), true
	}
}

func errorText(record *logline.Record) string {
	if err := record.Field("err"); err != "" {
		return record.Message + ": " + err
	}
	return record.Message
}

func newError(record *logline.Record, cause api.Cause, text string) Error {
	return Error{
		At: record.Time, Cause: cause, Text: strings.Clone(redact.Line(text, api.MaxNameLength)),
		NoServer: strings.Contains(text, "connect: connection refused"),
	}
}

// leaseIn returns the controller whose Lease a text names, if any.
func leaseIn(text string) evidence.Component {
	for _, name := range evidence.Controllers {
		if strings.Contains(text, "kube-system/"+string(name)) || strings.Contains(text, "kube-system/leases/"+string(name)) {
			return name
		}
	}
	return ""
}

// Writer returns the controller that alone can have written a record, if any.
func Writer(record *logline.Record) evidence.Component {
	switch record.File() {
	case "leaderelection.go":
		return leaseIn(record.Text)
	case "garbagecollector.go", "replica_set.go", "node_lifecycle_controller.go", "resource_quota_monitor.go":
		return evidence.ControllerManager
	case "schedule_one.go":
		return evidence.Scheduler
	}
	usage, isUsage := strings.CutPrefix(record.Message, "Usage:")
	program, _, _ := strings.Cut(strings.TrimSpace(usage), " ")
	switch {
	case isUsage && program == string(evidence.ControllerManager):
		return evidence.ControllerManager
	case isUsage && program == string(evidence.Scheduler), record.Message == "Starting Kubernetes Scheduler":
		return evidence.Scheduler
	}
	return ""
}
