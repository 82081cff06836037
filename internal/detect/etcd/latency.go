package etcd

import (
	"fmt"
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
)

const (
	// slowAfter is the least wait that matters. A healthy member reports many of over 100 ms.
	slowAfter = time.Second
	// catchingUp is for how long a member that has just started may keep requests waiting.
	catchingUp = 15 * time.Second
	// longestSync bounds the seconds that one line can stand for.
	longestSync = time.Minute
)

// raftSteps are the steps of a trace that wait for the cluster. The others grow with what a
// client asks for, as does the time in "apply request took too long", which is why that line is not read.
var raftSteps = []string{"'agreement among raft nodes before linearized reading'", "'process raft request'"}

func (d *Detector) isSlow(took time.Duration) bool { return took >= max(slowAfter, d.SlowThreshold) }

func (d *Detector) synced(record *logline.Record) {
	if took := duration(record, "took"); d.isSlow(took) {
		d.observe(record, evidence.Observation{
			Key: evidence.Key{Type: api.EtcdSlow, Subject: d.Member, Cause: api.CauseSlowDisk}, Latency: took, Lasted: min(took, longestSync),
			Evidence: func() string { return fmt.Sprintf("slow fdatasync: %s", took.Round(time.Millisecond)) },
		})
	}
}

func (d *Detector) traced(record *logline.Record) {
	if !d.isSlow(duration(record, "duration")) || record.Time.Sub(d.State.StartedAt) < catchingUp {
		return
	}
	if waited := raftWait(record); d.isSlow(waited) {
		d.observe(record, evidence.Observation{
			Key: evidence.Key{Type: api.EtcdSlow, Subject: d.Member, Cause: api.CauseSlowConsensus}, Latency: waited,
			Evidence: func() string { return fmt.Sprintf("a request waited %s for Raft", waited.Round(time.Millisecond)) },
		})
	}
}

// raftWait reads a trace's first step, as in ["trace[1] 'process raft request'  (duration: 1.2s)", ...].
// A wait for Raft comes first, and later steps can quote keys.
func raftWait(record *logline.Record) time.Duration {
	for key, steps := range logline.JSONMembers(record.Text) {
		if key != "steps" {
			continue
		}
		_, first, _ := strings.Cut(steps, "] ")
		for _, name := range raftSteps {
			if rest, found := strings.CutPrefix(first, name); found {
				text, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(rest), "(duration: "), ")")
				waited, _ := time.ParseDuration(text) // zero is no wait
				return waited
			}
		}
	}
	return 0
}
