package apiserver

import (
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// lastWords is how long a process goes on logging after one of its components has ended it.
const lastWords = 5 * time.Second

// k3s and MicroK8s run all components in one process, which any of them can end.
var siblingMatchers = []matcher{
	{"leaderelection lost", siblingExit("")},
	{"Leaderelection lost", siblingExit("")},
	{"Failed to start ContainerManager", siblingExit("the kubelet")},
	{"Kubelet exited", siblingExit("the kubelet")},
	{"Proxy exited", siblingExit("kube-proxy")},
	{"Scheduler exited", siblingExit("the scheduler")},
	{"Controller Manager exited", siblingExit("the controller manager")},
}

// k3sExits begin the fatal errors of k3s.
var k3sExits = []matcher{
	{"leaderelection lost", siblingExit("")},
	{"kubelet ", siblingExit("the kubelet")},
	{"kube-proxy ", siblingExit("kube-proxy")},
	{"scheduler ", siblingExit("the scheduler")},
	{"controller-manager ", siblingExit("the controller manager")},
	{"cloud-controller-manager ", siblingExit("the cloud controller manager")},
}

func (d *Detector) k3sExited(err string) bool {
	if !containsAny(err, " exited: ", " panic: ", "leaderelection lost") {
		return false
	}
	for _, m := range k3sExits {
		if rest, found := strings.CutPrefix(err, m.prefix); found {
			return m.match(d, firstLine(rest))
		}
	}
	return false
}

// siblingExit handles the last line of a component, which has no name if the line is about a lost lease.
// One file can also hold separate processes, so the exit is believed only once the API server is seen to end with it.
func siblingExit(component string) func(*Detector, string) bool {
	return func(d *Detector, rest string) bool {
		d.State.HasOtherComponent = true
		switch now := d.record.Time; {
		case !d.State.IsAPIServer || d.Hints.Namespace != "": // a pod's status tells how its process ended
			return false
		case d.sink.Phase() == evidence.PhaseStopping, strings.HasSuffix(rest, "context canceled"), strings.HasSuffix(rest, "<nil>"):
		case d.latest.Sub(now) > lastWords: // logs that were joined, of which the API server's goes on for longer
		case d.siblingExit != nil && now.Sub(d.siblingExit.Time) < lastWords:
		case component == "" || strings.Contains(strings.ToLower(rest), "leaderelection lost"):
			d.siblingExit = &evidence.Event{
				Kind: evidence.SiblingExited, Time: now, Cause: api.CauseSiblingLostLease, Evidence: constant("leaderelection lost"),
			}
		default:
			d.siblingExit = &evidence.Event{
				Kind: evidence.SiblingExited, Time: now, Cause: api.CauseSiblingExited, Evidence: constant(component + " exited"),
			}
		}
		return true
	}
}

// outliveSibling forgets another component's exit if the API server is still at work well after it.
func (d *Detector) outliveSibling() {
	if d.record.Time.Sub(d.siblingExit.Time) > lastWords && isAPIServerFile(d.record.File()) {
		d.siblingExit = nil
	}
}

// settleSibling judges another component's exit by what the API server does next.
func (d *Detector) settleSibling(next evidence.EventKind) {
	switch exit := d.siblingExit; {
	case exit == nil:
	case next.IsOpening():
		d.endWithSibling()
	// An orderly stop gives up its leases too, but one that follows a failed component is its effect.
	case next == evidence.BeganShutdown && (exit.Cause == api.CauseSiblingLostLease || d.record.Time.Sub(exit.Time) > lastWords):
		d.siblingExit = nil
	}
}

func (d *Detector) endWithSibling() {
	if exit := d.siblingExit; exit != nil {
		d.siblingExit = nil
		d.sink.Apply(exit)
	}
}
