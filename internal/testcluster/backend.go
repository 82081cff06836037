package testcluster

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// RouteToEndpoints is the API server's flag with which a call to a Service that has no ready endpoint fails at once, and dials nothing.
const RouteToEndpoints = "--enable-aggregator-routing=true"

// Backend is a Service and a Deployment, with the objects that controllers would make for them. Nothing runs behind it.
type Backend struct {
	Namespace, Name string

	client client.Client
	slice  *discoveryv1.EndpointSlice
}

// CreateCrashingBackend makes a Backend whose one pod keeps running out of memory.
func CreateCrashingBackend(ctx context.Context, c client.Client, namespace, name string) (*Backend, error) {
	labels := map[string]string{"app": name}
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "server", Image: "example.com/" + name}}},
	}
	b := &Backend{Namespace: namespace, Name: name, client: c, slice: &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name}},
		AddressType: discoveryv1.AddressTypeIPv4, Ports: []discoveryv1.EndpointPort{{Port: new(int32(443))}},
		Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.1"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}}},
	}}
	deployment := &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Selector: labels, Ports: []corev1.ServicePort{{Port: 443}}}}
	if err := errors.Join(c.Create(ctx, deployment), c.Create(ctx, service), c.Create(ctx, b.slice)); err != nil {
		return nil, err
	}

	ownedBy := func(owner metav1.Object, kind string) metav1.ObjectMeta {
		reference := metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))
		return metav1.ObjectMeta{Namespace: namespace, GenerateName: owner.GetName() + "-", Labels: labels, OwnerReferences: []metav1.OwnerReference{*reference}}
	}
	replicas := &appsv1.ReplicaSet{ObjectMeta: ownedBy(deployment, "Deployment"), Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
	if err := c.Create(ctx, replicas); err != nil {
		return nil, err
	}
	pod := &corev1.Pod{ObjectMeta: ownedBy(replicas, "ReplicaSet"), Spec: template.Spec}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}
	if err := errors.Join(client.IgnoreAlreadyExists(c.Create(ctx, account)), c.Create(ctx, pod)); err != nil {
		return nil, err
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "server", RestartCount: 3,
		State:                corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.Now()}},
	}}
	return b, c.Status().Update(ctx, pod)
}

// MarkReady makes its endpoint ready. The address leads nowhere, so it must not be called afterwards.
func (b *Backend) MarkReady(ctx context.Context) error {
	b.slice.Endpoints[0].Conditions.Ready = new(true)
	return b.client.Update(ctx, b.slice)
}
