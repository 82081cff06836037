package checkpoint

import (
	"encoding/json"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// Replica is the state of one pod of etcd, the controller manager or the scheduler.
type Replica struct {
	ID ServerID `json:"id"`
	// Resume is in a form that only the log's source knows.
	Resume      json.RawMessage `json:"cursor,omitempty"`
	ClockOffset time.Duration   `json:"clockOffset,omitempty"`
	Departed    time.Time       `json:"departed,omitzero"`

	Member Member `json:"member,omitzero"`

	// ElectingAt is the latest sign that a controller takes part in leader election.
	ElectingAt time.Time `json:"electingAt,omitzero"`
	Exit       Exit      `json:"exit,omitzero"`
	ListedExit time.Time `json:"listedExit,omitzero"`
	// FirstCrash and LastCrash are the ordinals of a run of containers that failed early.
	FirstCrash int32 `json:"firstCrash,omitempty"`
	LastCrash  int32 `json:"lastCrash,omitempty"`
	// CrashesListed is set once that run has been counted as a finding of its own.
	CrashesListed bool `json:"crashesListed,omitempty"`
}

// Member is what an etcd member's log has shown.
type Member struct {
	StartedAt       time.Time `json:"startedAt,omitzero"`
	FailedAt        time.Time `json:"failedAt,omitzero"`
	Stopping        bool      `json:"stopping,omitempty"`
	LeaderlessSince time.Time `json:"leaderlessSince,omitzero"`
	LostLeader      bool      `json:"lostLeader,omitempty"`
	HandedOver      bool      `json:"handedOver,omitempty"`
}

// Exit is the logged error that ended a controller's process.
type Exit struct {
	At       time.Time `json:"at"`
	Cause    api.Cause `json:"cause"`
	Text     string    `json:"text"`
	NoServer bool      `json:"noServer,omitempty"`
}
