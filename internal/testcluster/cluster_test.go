package testcluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const waitLimit = 30 * time.Second

// The tests that leave it as they found it share one cluster, and run one at a time.
var cluster *Cluster

func TestMain(m *testing.M) {
	var err error
	if cluster, err = Start(context.Background(), Options{SmallEtcd: true}); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	if err := cluster.Stop(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func write(ctx context.Context) error {
	return cluster.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "test-"}})
}

func TestOperatorHasOnlyItsRoles(t *testing.T) {
	ctx := t.Context()
	config, err := clientcmd.BuildConfigFromFlags("", cluster.OperatorKubeconfig)
	must(t, err)
	// The probe verifies this name.
	config.ServerName = "kubernetes.default.svc"
	operator, err := NewClient(config)
	must(t, err)

	must(t, operator.List(ctx, &corev1.PodList{}, client.InNamespace(metav1.NamespaceSystem)))
	if err := operator.List(ctx, &corev1.SecretList{}, client.InNamespace(metav1.NamespaceSystem)); !apierrors.IsForbidden(err) {
		t.Errorf("listing Secrets: got %v, want Forbidden", err)
	}
	tenant := strings.ToLower(rand.Text())
	must(t, cluster.CreateNamespace(ctx, tenant))
	watcher, err := operator.Watch(ctx, &corev1.PodList{}, client.InNamespace(tenant))
	must(t, err)
	watcher.Stop()
	must(t, cluster.RevokePods(ctx, tenant))
	_, err = operator.Watch(ctx, &corev1.PodList{}, client.InNamespace(tenant))
	wantError(t, err, "forbidden")
}

func TestAServerOfAnotherVersionIsRefused(t *testing.T) {
	t.Setenv(versionVariable, "v1.0.0")
	started, err := Start(t.Context(), Options{NoCRD: true})
	if err == nil {
		must(t, started.Stop())
	}
	wantError(t, err, "it reports "+cluster.APIServer.Version+", but")
}

func TestEtcdFaults(t *testing.T) {
	ctx := t.Context()
	const delay = 300 * time.Millisecond
	cluster.EtcdProxy.Delay(delay)
	start := time.Now()
	must(t, write(ctx))
	if took := time.Since(start); took < delay {
		t.Errorf("a write took %s, less than the delay", took)
	}
	cluster.EtcdProxy.Restore()

	cluster.EtcdProxy.Freeze()
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	wantError(t, write(brief), "deadline exceeded")
	cluster.EtcdProxy.Restore()
	must(t, write(ctx))

	must(t, cluster.Etcd.Fill(ctx))
	must(t, Eventually(ctx, waitLimit, func(ctx context.Context) error {
		if err := write(ctx); err == nil || !strings.Contains(err.Error(), "database space exceeded") {
			return fmt.Errorf("a full etcd answered a write with: %w", err)
		}
		return nil
	}))
	must(t, cluster.Etcd.Free(ctx))
	must(t, write(ctx))
}

func TestWebhookFaults(t *testing.T) {
	ctx := t.Context()
	hook, err := StartWebhook(ctx, cluster.Client, WebhookOptions{Name: "faults.example.com", TimeoutSeconds: 1})
	must(t, err)

	must(t, hook.Break())
	wantError(t, hook.Call(ctx), "connection refused")
	must(t, write(ctx))
	must(t, hook.Repair())
	hook.Deny()
	wantError(t, hook.Call(ctx), "denied the request")
	hook.Delay(time.Minute)
	wantError(t, hook.Call(ctx), "deadline exceeded")
	must(t, hook.Remove(ctx))
}

func TestPresentedAPIServerRestarts(t *testing.T) {
	ctx := t.Context()
	cluster, err := Start(ctx, Options{NoCRD: true})
	must(t, err)
	defer func() { must(t, cluster.Stop()) }()
	pod, err := cluster.APIServer.Present(ctx, PodOptions{})
	must(t, err)

	for i, end := range []struct {
		stop func() error
		exit Exit
	}{{cluster.APIServer.Stop, Completed}, {cluster.APIServer.Kill, Killed}} {
		must(t, end.stop())
		wantError(t, cluster.Client.List(ctx, &corev1.NodeList{}), "connect")
		must(t, cluster.APIServer.Start(ctx))

		status := stored(t, pod).Status.ContainerStatuses[0]
		if int(status.RestartCount) != i+1 || status.LastTerminationState.Terminated.ExitCode != end.exit.Code {
			t.Errorf("after %+v the status is %+v", end.exit, status)
		}
		previous, err := read(ctx, pod, corev1.PodLogOptions{Previous: true})
		must(t, err)
		if !strings.Contains(previous, "Version: "+cluster.APIServer.Version) || strings.Contains(previous, "Stopped listening") != (end.exit == Completed) {
			t.Errorf("after %+v the previous log ends:\n%s", end.exit, tail(previous))
		}
	}
}
