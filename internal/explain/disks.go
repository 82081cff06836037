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

var electionCauses = []api.Cause{api.CauseNoLeader, api.CauseMemberLeaderless, api.CauseLeaderChanges}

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

// Behind returns the link to a member whose disk was slow both when a finding's episode began and at its latest event, or nil.
func (disks Disks) Behind(f *api.Finding) []api.Link {
	lag, began := diskLag, episodeStart(f)
	switch {
	case f.Type == api.EtcdError && slices.Contains(electionCauses, f.Cause):
		lag = electionLag
	case f.Type == api.ControllerDown && f.Cause == api.CauseNoLeader:
		began = began.Add(-evidence.LeaderlessAfter) // when the renewals stopped
	}
	for i := range disks {
		if disk := &disks[i]; wasSlow(disk, began, lag) && wasSlow(disk, f.LastSeen.Time, lag) {
			return disk.CausedBy
		}
	}
	return nil
}

// At returns the link to a member whose disk was slow at a time, or nil.
func (disks Disks) At(at time.Time) []api.Link {
	for i := range disks {
		if wasSlow(&disks[i], at, diskLag) {
			return disks[i].CausedBy
		}
	}
	return nil
}

func wasSlow(disk *api.Finding, at time.Time, lag time.Duration) bool {
	covers := func(e api.Episode) bool { return e.FirstSeen.Sub(at) <= diskLead && at.Sub(e.LastSeen.Time) <= lag }
	return slices.ContainsFunc(disk.Episodes, covers) || disk.Episodes == nil && covers(api.Episode{FirstSeen: disk.FirstSeen, LastSeen: disk.LastSeen})
}

// CanFollowFromSlowDisk is false for a finding with a cause of its own, such as a full database or a wrong flag.
func CanFollowFromSlowDisk(f *api.Finding) bool {
	switch f.Type {
	case api.EtcdSlow:
		return f.Cause != api.CauseSlowDisk
	case api.EtcdError, api.ControllerDown:
		return slices.Contains(electionCauses, f.Cause) ||
			slices.Contains([]api.Cause{api.CauseTimeout, api.CauseHealthCheckFailed, api.CauseLeaseLost}, f.Cause)
	default:
		return false
	}
}
