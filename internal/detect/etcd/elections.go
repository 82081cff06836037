package etcd

import (
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

// electionWithin is more than an election takes among members that can reach each other.
const electionWithin = 5 * time.Second

// elected handles Raft's messages, which start with the member's id, and reports whether the record is one that it knows.
func (d *Detector) elected(record *logline.Record) bool {
	_, event, _ := strings.Cut(strings.TrimPrefix(record.Message, "raft.node: "), " ")
	switch state := &d.State; {
	case strings.HasPrefix(event, "lost leader "), event == "stepped down to follower since quorum is not active":
		state.LostLeader = true
		d.leaderless(record)
	case strings.HasPrefix(event, "is starting a new election "):
		d.leaderless(record)
	case strings.HasPrefix(event, "[term ") && strings.Contains(event, "] received MsgTimeoutNow from "):
		state.HandedOver = true
	case strings.HasPrefix(event, "became leader at term "):
		// Every member logs the outcome of an election, so only the winner counts it.
		if state.LostLeader && !state.HandedOver {
			d.failed(record, evidence.EtcdSubject, api.CauseLeaderChanges, "the leader was lost")
		}
	case strings.HasPrefix(event, "elected leader "), strings.HasPrefix(event, "changed leader "):
		d.leaderless(record)
		state.LeaderlessSince, state.LostLeader, state.HandedOver = time.Time{}, false, false
	default:
		return false
	}
	return true
}

// leaderless notes that the member has had no leader up to this record.
func (d *Detector) leaderless(record *logline.Record) {
	if d.State.LeaderlessSince.IsZero() {
		d.State.LeaderlessSince = record.Time
	}
	if record.Time.Sub(d.State.LeaderlessSince) >= electionWithin {
		d.observe(record, evidence.Observation{
			Key: evidence.Key{Type: api.EtcdError, Subject: d.Member, Cause: api.CauseMemberLeaderless}, Lasted: electionWithin,
			Evidence: func() string { return "the member has no leader" },
		})
	}
}
