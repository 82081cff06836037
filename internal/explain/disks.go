package explain

import (
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	// diskLead is how long before a slow sync is logged its first effects can show: it is logged when it ends.
	diskLead = 30 * time.Second
	// diskLag is how long after it they can: a Lease runs out, and a histogram is scraped.
	diskLag = time.Minute
	// electionLag is the same for etcd's elections, which follow at once or have another cause.
	electionLag = 10 * time.Second
)

// Disks is the findings about etcd members whose disks were slow, worst first.
type Disks []api.Finding

// SlowDisks picks them out of findings. One that is muted explains nothing.
func SlowDisks(findings []api.Finding) Disks {
	var disks Disks
	for i := range findings {
		if f := &findings[i]; f.Type == api.EtcdSlow && f.Cause == api.CauseSlowDisk && !f.Muted && f.CausedBy != nil {
			disks = append(disks, *f)
		}
	}
	Sort(disks)
	return disks
}

// Behind returns the link to a member whose disk was slow at a finding's latest event, or nil.
func (disks Disks) Behind(f *api.Finding) []api.Link {
	switch {
	case f.Type == api.EtcdError && (f.Cause == api.CauseNoLeader || f.Cause == api.CauseLeaderChanges):
		return disks.within(electionLag, f.LastSeen.Time)
	case f.Type == api.ControllerDown && f.Cause == api.CauseNoLeader && disks.At(episodeStart(f).Add(-evidence.LeaderlessAfter)) == nil:
		return nil // the renewals had stopped before the disk was slow
	}
	return disks.At(f.LastSeen.Time)
}

// At returns the link to a member whose disk was slow at a time, or nil.
func (disks Disks) At(at time.Time) []api.Link { return disks.within(diskLag, at) }

func (disks Disks) within(lag time.Duration, at time.Time) []api.Link {
	covers := func(e api.Episode) bool { return e.FirstSeen.Sub(at) <= diskLead && at.Sub(e.LastSeen.Time) <= lag }
	for i := range disks {
		f := &disks[i]
		if slices.ContainsFunc(f.Episodes, covers) || f.Episodes == nil && covers(api.Episode{FirstSeen: f.FirstSeen, LastSeen: f.LastSeen}) {
			return f.CausedBy
		}
	}
	return nil
}

// CanFollowFromSlowDisk is false for a finding with a cause of its own, such as a full database or a wrong flag.
func CanFollowFromSlowDisk(f *api.Finding) bool {
	switch f.Type {
	case api.EtcdSlow:
		return f.Cause != api.CauseSlowDisk
	case api.EtcdError, api.ControllerDown:
		return slices.Contains([]api.Cause{
			api.CauseTimeout, api.CauseHealthCheckFailed, api.CauseNoLeader, api.CauseLeaderChanges, api.CauseLeaseLost,
		}, f.Cause)
	default:
		return false
	}
}
