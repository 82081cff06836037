package objects

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// maxBackingPods are enough to tell what is wrong with all of them.
const maxBackingPods = 16

var workloadResources = map[api.ObjectKind]string{
	api.KindDeployment: "deployments", api.KindStatefulSet: "statefulsets", api.KindDaemonSet: "daemonsets", api.KindReplicaSet: "replicasets",
}

type workload struct {
	Metadata struct{ OwnerReferences []metav1.OwnerReference }
	Spec     struct {
		Replicas *int32
		Template struct{ Metadata struct{ Labels labels.Set } }
	}
	Status struct{ Conditions []condition }
}

func workloadsOf(kind api.ObjectKind, namespace, fields string) collection[workload] {
	return collection[workload]{path: "/apis/apps/v1", namespace: namespace, resource: workloadResources[kind], fields: fields}
}

// readBacking reads the pods that a Service's selector matches, and their workloads.
func readBacking(ctx context.Context, client rest.Interface, namespace string, selector labels.Set) (*evidence.Backing, error) {
	pods, err := collection[corev1.Pod]{path: corePath, namespace: namespace, resource: "pods", labels: selector.String()}.read(ctx, client)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod *item[corev1.Pod]) bool {
		return pod.body.DeletionTimestamp != nil || pod.body.Status.Phase == corev1.PodFailed || pod.body.Status.Phase == corev1.PodSucceeded
	})
	backing := &evidence.Backing{}
	if len(pods) == 0 {
		backing.Workloads, err = readSelected(ctx, client, namespace, selector)
		return backing, err
	}

	// The newest pods show what the latest change did.
	slices.SortFunc(pods, func(a, b *item[corev1.Pod]) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	owners := map[api.ObjectReference]*evidence.Workload{}
	for _, pod := range pods[:min(len(pods), maxBackingPods)] {
		facts, controller := newBackingPod(&pod.body, time.Now()), controllerIn(namespace, pod.body.OwnerReferences)
		if _, known := owners[controller]; !known {
			if owners[controller] = readOwner(ctx, client, controller); owners[controller] != nil {
				backing.Workloads = append(backing.Workloads, *owners[controller])
			}
		}
		if owner := owners[controller]; owner != nil {
			facts.Owner = owner.ObjectReference
		}
		backing.Pods = append(backing.Pods, facts)
	}
	return backing, nil
}

// readSelected finds the workloads whose pods would match, when there is no pod to lead to them.
func readSelected(ctx context.Context, client rest.Interface, namespace string, selector labels.Set) (selected []evidence.Workload, err error) {
	for _, kind := range []api.ObjectKind{api.KindDeployment, api.KindStatefulSet, api.KindDaemonSet} {
		workloads, err := workloadsOf(kind, namespace, "").read(ctx, client)
		if err != nil {
			return nil, err
		}
		for _, w := range workloads {
			if selector.AsSelector().Matches(w.body.Spec.Template.Metadata.Labels) {
				selected = append(selected, *newWorkload(kind, w))
			}
		}
		if selected != nil {
			break
		}
	}
	slices.SortFunc(selected, func(a, b evidence.Workload) int { return cmp.Compare(a.Name, b.Name) })
	return selected, nil
}

// controllerIn returns zero unless the controller is a kind of workload that can be read.
func controllerIn(namespace string, owners []metav1.OwnerReference) api.ObjectReference {
	owner := metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: owners})
	if owner == nil || owner.APIVersion != "apps/v1" || workloadResources[api.ObjectKind(owner.Kind)] == "" || !redact.IsName(owner.Name) {
		return api.ObjectReference{}
	}
	return api.ObjectReference{Kind: api.ObjectKind(owner.Kind), Namespace: namespace, Name: owner.Name}
}

// readOwner follows a ReplicaSet to its Deployment. It returns nil if there is nothing to be read, and the pod then stands for itself.
func readOwner(ctx context.Context, client rest.Interface, owner api.ObjectReference) *evidence.Workload {
	if owner.Name == "" {
		return nil
	}
	found, err := workloadsOf(owner.Kind, owner.Namespace, byName(owner.Name)).read(ctx, client)
	if err != nil || len(found) == 0 {
		return nil
	}
	own := newWorkload(owner.Kind, found[0])
	if above := controllerIn(owner.Namespace, found[0].body.Metadata.OwnerReferences); owner.Kind == api.KindReplicaSet && above.Kind == api.KindDeployment {
		return cmp.Or(readOwner(ctx, client, above), own)
	}
	return own
}

func newWorkload(kind api.ObjectKind, object *item[workload]) *evidence.Workload {
	spec := &object.body.Spec
	w := &evidence.Workload{
		ObjectReference: api.ObjectReference{Kind: kind, Namespace: object.Namespace, Name: object.Name},
		ScaledToZero:    spec.Replicas != nil && *spec.Replicas == 0, PodLabels: spec.Template.Metadata.Labels,
	}
	for _, c := range object.body.Status.Conditions {
		if _, rest, failed := strings.Cut(c.Message, `failed calling webhook "`); failed && c.Type == "ReplicaFailure" && c.Status == string(metav1.ConditionTrue) {
			w.RefusedBy, _, _ = strings.Cut(rest, `"`)
		}
	}
	return w
}

var (
	imageName = regexp.MustCompile(`^[a-z0-9][\w.:/-]{0,160}$`)
	// schedulerComplaints are those that are safe to quote, with the most telling first.
	schedulerComplaints = []string{
		"Insufficient memory", "Insufficient cpu", "Too many pods", "unbound immediate PersistentVolumeClaims", "didn't have free ports",
		"didn't match Pod's node affinity/selector", "didn't match pod anti-affinity rules", "were unschedulable", "untolerated taint",
	}
)

func newBackingPod(pod *corev1.Pod, now time.Time) evidence.BackingPod {
	p := evidence.BackingPod{Owner: api.ObjectReference{Kind: api.KindPod, Namespace: pod.Namespace, Name: pod.Name}}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady:
			p.Ready = c.Status == corev1.ConditionTrue
		case c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable:
			p.Unschedulable = true
			if i := slices.IndexFunc(schedulerComplaints, func(known string) bool { return strings.Contains(c.Message, known) }); i >= 0 {
				p.Lacks = schedulerComplaints[i]
			}
		}
	}
	images := map[string]string{}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		image, _, _ := strings.Cut(c.Image, "@sha256:")
		images[c.Name] = imageName.FindString(image)
		for _, port := range c.Ports {
			p.Ports = append(p.Ports, strconv.Itoa(int(port.ContainerPort)), port.Name)
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		var state evidence.Pod
		readStatus(&state, &status)
		p.Containers = append(p.Containers, evidence.Container{
			Name: status.Name, Image: images[status.Name], Ready: status.Ready, Waiting: state.Waiting, LastExit: state.LastExit,
			Failing: isFailing(&state, now),
		})
	}
	return p
}

// isFailing holds through every phase of a crash loop, but not for an init container that is done, nor long after one restart.
func isFailing(container *evidence.Pod, now time.Time) bool {
	const recently = 2 * time.Minute
	exit := &container.LastExit
	failed := exit.Code != 0 || exit.OOMKilled || exit.Ordinal > 2
	return container.Waiting == "CrashLoopBackOff" || failed && !exit.Finished.IsZero() && (container.Stopped || now.Sub(exit.Finished) < recently)
}
