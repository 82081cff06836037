package objects

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestNewPodReadsTheCommandLine(t *testing.T) {
	for _, test := range []struct {
		image    string
		command  []string
		version  string
		tracesOn bool
		address  string
	}{
		{"example/kube-apiserver:v1.34.3", []string{"kube-apiserver", "--secure-port=8443"}, "v1.34.3", false, "[::1]:8443"},
		{"example/hardened-kubernetes:v1.28.9-rke2r1", []string{"kube-apiserver", "-v", "2"}, "v1.28.9-rke2r1", true, "[::1]:6443"},
		{"example/runner:v1.12.0", []string{"sh", "-c", "exec hyperkube kube-apiserver --v=2 ${FLAGS}"}, "", true, "[::1]:6443"},
		{"example/kube-apiserver@sha256:0", []string{"--v=4", "--v=0", "--vmodule=httplog=3"}, "", false, "[::1]:6443"},
		{"example/kube-apiserver", []string{"--vmodule=httplog=3,trace=2", "--secure-port=$(PORT)"}, "", true, ""},
	} {
		got := NewPod(&corev1.Pod{
			Spec:   corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: test.image, Command: test.command}}},
			Status: corev1.PodStatus{PodIP: "::1"},
		}, "c")
		if !got.NamesAPIServer || got.Version != test.version || got.TracesOn != test.tracesOn || got.Address != test.address {
			t.Errorf("%s %q gave %+v", test.image, test.command, got)
		}
	}
}

func TestAPodThatLostReadinessLongAfterItStartedWasReady(t *testing.T) {
	started := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for lostAfter, want := range map[time.Duration]bool{-time.Minute: false, time.Second: false, time.Hour: true} {
		got := NewPod(&corev1.Pod{Status: corev1.PodStatus{
			Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(started.Add(lostAfter))}},
			ContainerStatuses: []corev1.ContainerStatus{{
				Name: "c", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(started)}},
			}},
		}}, "c")
		if got.WasReady != want {
			t.Errorf("not ready since %s after its start: WasReady is %t", lostAfter, got.WasReady)
		}
	}
}

func TestASidecarDoesNotNameAnAPIServer(t *testing.T) {
	for _, name := range []string{"kube-apiserver-healthcheck", "cluster-kube-apiserver-operator"} {
		container := corev1.Container{Name: "c", Image: "example/" + name + ":1", Command: []string{"/" + name, "--log=/var/log/kube-apiserver.log"}}
		if NewPod(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{container}}}, "c").NamesAPIServer {
			t.Errorf("%s passes for an API server", name)
		}
	}
}
