package objects

import (
	"fmt"
	"slices"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
	"loghealth.dev/loghealth/internal/evidence"
)

// whyNoneIsReady continues a chain from a Service with no ready endpoint. It returns nil if that is not known.
func whyNoneIsReady(o *evidence.Objects, service api.ObjectReference) []api.Link {
	backing := o.Backing[service]
	if backing == nil || backing.Unreadable {
		return nil
	}
	wanted := slices.DeleteFunc(slices.Clone(backing.Workloads), func(w evidence.Workload) bool { return w.ScaledToZero })
	if len(wanted) == 0 && len(backing.Workloads) > 0 {
		return []api.Link{link(backing.Workloads[0].ObjectReference, api.LinkScaledToZero, "")}
	}
	for i := range wanted {
		if blocker := blockerOf(o, service, &wanted[i], len(backing.Pods) == 0); blocker != nil {
			return []api.Link{
				link(wanted[i].ObjectReference, api.LinkPodsMissing, ""),
				link(blocker.Configuration, api.LinkDeadlocked, catalog.Name(wanted[i].ObjectReference)),
			}
		}
	}
	if len(backing.Pods) == 0 {
		return []api.Link{link(wanted[0].ObjectReference, api.LinkPodsMissing, "")}
	}
	for _, rule := range podRules {
		for i := range backing.Pods {
			if pod := &backing.Pods[i]; !pod.Ready {
				if reason, message := rule(pod); reason != "" {
					return []api.Link{link(pod.Owner, reason, message)}
				}
			}
		}
	}
	return nil
}

// blockerOf returns a webhook behind service that refuses the very pods which would serve it. A Deployment's
// status says so. Other workloads' do not, and for them it follows from having no pod and being matched.
func blockerOf(o *evidence.Objects, service api.ObjectReference, w *evidence.Workload, hasNoPod bool) *evidence.Backend {
	for i := range o.Backends {
		b := &o.Backends[i]
		if b.Service != service || b.FailsOpen {
			continue
		}
		matched := b.Admits.Pods && selectsNamespace(o, b, service.Namespace) && b.Admits.Objects.Matches(w.PodLabels)
		if matched && hasNoPod || w.RefusedBy == b.Name && (matched || !b.Admits.Pods && !b.Idle) {
			return b
		}
	}
	return nil
}

// podRule says why a pod is not ready, or returns no reason.
type podRule func(*evidence.BackingPod) (reason api.LinkReason, message string)

// podRules has the most telling first.
var podRules = []podRule{
	ofContainers(cannotPull), ofContainers(ranOutOfMemory), ofContainers(cannotStart), ofContainers(crashed), unschedulable, notReady,
}

func ofContainers(rule func(*evidence.Container) (api.LinkReason, string)) podRule {
	return func(pod *evidence.BackingPod) (api.LinkReason, string) {
		for i := range pod.Containers {
			if reason, message := rule(&pod.Containers[i]); reason != "" && !pod.Containers[i].Ready {
				return reason, message
			}
		}
		return "", ""
	}
}

func cannotPull(c *evidence.Container) (api.LinkReason, string) {
	if slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}, c.Waiting) {
		return api.LinkImagePullFailed, c.Image
	}
	return "", ""
}

func cannotStart(c *evidence.Container) (api.LinkReason, string) {
	if slices.Contains([]string{"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}, c.Waiting) {
		return api.LinkCannotStart, c.Waiting
	}
	return "", ""
}

func ranOutOfMemory(c *evidence.Container) (api.LinkReason, string) {
	if c.Failing && c.LastExit.OOMKilled {
		return api.LinkOOMKilled, "container " + c.Name
	}
	return "", ""
}

func crashed(c *evidence.Container) (api.LinkReason, string) {
	if c.Failing {
		return api.LinkCrashLoop, fmt.Sprintf("container %s exits with code %d", c.Name, c.LastExit.Code)
	}
	return "", ""
}

func unschedulable(pod *evidence.BackingPod) (api.LinkReason, string) {
	if pod.Unschedulable {
		return api.LinkUnschedulable, pod.Lacks
	}
	return "", ""
}

func notReady(*evidence.BackingPod) (api.LinkReason, string) { return api.LinkPodsNotReady, "" }
