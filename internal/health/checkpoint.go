package health

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/detect"
	"loghealth.dev/loghealth/internal/redact"
)

const (
	checkpointVersion  = "v1."
	maxCheckpointBytes = 1 << 20
)

// checkpoint is what a restarted operator needs beside the rest of the status.
// It is stored as the version, then base64 of deflated JSON.
type checkpoint struct {
	Tracker   trackerMemory      `json:"tracker"`
	Servers   []serverCheckpoint `json:"servers,omitempty"`
	EvictedAt time.Time          `json:"evictedAt,omitzero"`
	// Findings is by a checksum of the key, which saves repeating the subject.
	Findings map[uint32]findingCheckpoint `json:"findings,omitempty"`
}

type serverCheckpoint struct {
	ID     serverID     `json:"id"`
	Memory memory       `json:"memory"`
	Log    detect.State `json:"log"`
}

type findingCheckpoint struct {
	// Steps gives each second as its distance from the one before.
	Steps        []int64   `json:"steps,omitempty"`
	Retired      bool      `json:"retired,omitempty"`
	CountedUntil time.Time `json:"countedUntil,omitzero"`
}

func checksum(finding *api.Finding) uint32 {
	return crc32.ChecksumIEEE(fmt.Appendf(nil, "%s\x00%s\x00%s", finding.Type, finding.Subject, finding.Cause))
}

func (t *Tracker) checkpoint(listed []api.Finding) (string, error) {
	c := checkpoint{Tracker: t.memory, EvictedAt: t.ledger.evictedAt, Findings: map[uint32]findingCheckpoint{}}
	for id, s := range t.servers {
		c.Servers = append(c.Servers, serverCheckpoint{id, s.memory, s.detector.State})
	}
	slices.SortFunc(c.Servers, func(a, b serverCheckpoint) int { return cmp.Compare(a.ID.Name, b.ID.Name) })
	first := t.memory.SettledAt.Add(-max(t.policy.window(), probeWindow)).Unix()
	for i := range listed {
		e := t.ledger.entries[keyOf(&listed[i])]
		stored, previous := findingCheckpoint{Retired: e.retired, CountedUntil: e.countedUntil}, int64(0)
		for _, second := range e.seconds.since(first) {
			stored.Steps, previous = append(stored.Steps, second-previous), second
		}
		if stored.Steps != nil || stored.Retired || !stored.CountedUntil.IsZero() {
			c.Findings[checksum(&e.Finding)] = stored
		}
	}

	plain, err := json.Marshal(c)
	if err != nil {
		return "", err
	}
	var packed bytes.Buffer
	if err := flate.StatelessDeflate(&packed, plain, true, nil); err != nil {
		return "", err
	}
	return checkpointVersion + base64.RawStdEncoding.EncodeToString(packed.Bytes()), nil
}

func decodeCheckpoint(text string) (checkpoint, error) {
	encoded, known := strings.CutPrefix(text, checkpointVersion)
	if !known {
		return checkpoint{}, errors.New("its version is unknown")
	}
	plain := flate.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(encoded)))
	var c checkpoint
	if err := json.NewDecoder(io.LimitReader(plain, maxCheckpointBytes)).Decode(&c); err != nil {
		return checkpoint{}, err
	}
	return c, nil
}

// Restore continues from a stored status. It returns an error if the status has
// a checkpoint that cannot be used; the findings are kept all the same, and the
// logs are then read again without counting what the findings already hold.
func (t *Tracker) Restore(status *api.LogHealthReportStatus) error {
	c, err := decodeCheckpoint(status.Checkpoint)
	t.previous, t.memory = status.Conditions, c.Tracker
	t.restored = &api.LogHealthReportStatus{Instances: status.Instances, Servers: cmp.Or(status.Servers, "0/0")}
	t.retargeting = t.memory.Target != "" && t.memory.Target != t.policy.TargetKey()
	t.ledger.evicted, t.ledger.evictedAt = status.OmittedFindings, c.EvictedAt
	if t.ledger.evictedAt.IsZero() {
		t.ledger.evictedAt = status.LastEvaluatedTime.Time
	}

	for i := range status.Findings {
		finding := status.Findings[i].DeepCopy()
		if rank(finding.Type) < 0 || t.ledger.entries[keyOf(finding)] != nil {
			continue
		}
		finding.Evidence = redact.Evidence(finding)
		e, stored := t.ledger.insert(finding, finding.LastSeen.Time), c.Findings[checksum(finding)]
		e.retired, e.countedUntil, e.held = stored.Retired, stored.CountedUntil, e.Active && Catalog[e.rank].Threshold == 0
		var second int64
		for _, step := range stored.Steps {
			second += step
			e.seconds.add(second, maxThresholdSeconds)
		}
		if err != nil {
			e.resumeWithoutCheckpoint()
		}
	}
	t.ledger.relink()

	for _, stored := range c.Servers {
		s := newServer(stored.ID.Name, t.ledger)
		s.memory, s.detector.State = stored.Memory, stored.Log
		s.memory.Startup = cmp.Or(s.memory.Startup, api.StartupStateUnknown)
		t.servers[stored.ID] = s
	}
	if err == nil {
		for _, u := range status.Unrecognized {
			t.ledger.unknown.add(u.Location, u.Message, u.Count, u.LastSeen.Time)
		}
	} else if status.Checkpoint != "" {
		return fmt.Errorf("discarding the checkpoint: %w", err)
	}
	return nil
}

// resumeWithoutCheckpoint errs toward keeping an active finding so, since the
// lines that made it active may have rotated away.
func (e *entry) resumeWithoutCheckpoint() {
	last := e.LastSeen.Unix()
	e.countedUntil = time.Unix(last+1, 0)
	if e.Active && e.tally != nil {
		for second := range int64(e.tally.threshold) {
			e.seconds.add(last-second, maxThresholdSeconds)
		}
	}
}
