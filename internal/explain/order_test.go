package explain

import (
	"slices"
	"testing"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

func TestSort(t *testing.T) {
	finding := func(findingType api.FindingType, subject string, cause api.Cause, root api.LinkReason) api.Finding {
		f := api.Finding{Type: findingType, Subject: subject, Cause: cause, Active: true}
		if root != "" {
			f.CausedBy = []api.Link{{ObjectReference: api.ObjectReference{Name: "member"}, Reason: root}}
		}
		return f
	}
	var (
		disk      = finding(api.EtcdSlow, "member", api.CauseSlowDisk, api.LinkSlowDisk)
		manager   = finding(api.ControllerDown, "manager", api.CauseNoLeader, "")
		scheduler = finding(api.ControllerDown, "scheduler", api.CauseNoLeader, api.LinkSlowDisk)
		scaled    = finding(api.WebhookUnavailable, "scaled", api.CauseNoEndpoints, api.LinkScaledToZero)
		waiting   = finding(api.WebhookUnavailable, "waiting", api.CauseNoEndpoints, api.LinkPodsNotReady)
		skipped   = finding(api.WebhookUnavailable, "skipped", api.CauseFailsOpen, api.LinkScaledToZero)
		timeouts  = finding(api.RequestTimeout, "timeouts", "", "")
	)
	for name, c := range map[string]struct {
		sorted []api.Finding
		leads  []string
	}{
		"a dead webhook that fails open": {[]api.Finding{scaled, manager, skipped, timeouts}, []string{"scaled", "manager", "timeouts"}},
		"pods that wait for controllers": {[]api.Finding{scaled, manager, scheduler, waiting}, []string{"scaled", "manager"}},
		"a controller's own root":        {[]api.Finding{disk, scheduler, waiting}, []string{"member", "scheduler", "waiting"}},
	} {
		findings := slices.Clone(c.sorted)
		slices.Reverse(findings)
		Sort(findings)
		var leads []string
		for i, f := range findings {
			if f.Subject != c.sorted[i].Subject {
				t.Errorf("%s: finding %d is %s, want %s", name, i, f.Subject, c.sorted[i].Subject)
			}
			if Leads(findings, i) {
				leads = append(leads, f.Subject)
			}
		}
		if !slices.Equal(leads, c.leads) {
			t.Errorf("%s: %q lead, want %q", name, leads, c.leads)
		}
	}
}
