// The demo breaks a real control plane in three ways, and shows what the report says of each.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

const (
	reportName = "kube-apiserver"
	etcdDelay  = 700 * time.Millisecond
	waitLimit  = time.Minute

	chainTemplate = `jsonpath={range .status.findings[0].causedBy[*]}{"  "}{.kind} {.name}: {.reason}{"\n"}{end}`
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Println("Starting etcd, kube-apiserver and the operator, which reads that API server's log.")
	cluster, err := testcluster.Start(ctx, testcluster.Options{APIServerFlags: []string{"--vmodule=trace=2", testcluster.RouteToEndpoints}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	d := demo{cluster}
	for _, step := range []func(context.Context) error{d.watchAPIServer, d.breakWebhook, d.heal, d.flood, d.slowEtcd} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

type demo struct {
	*testcluster.Cluster
}

func (d demo) watchAPIServer(ctx context.Context) error {
	if _, err := d.APIServer.Present(ctx, testcluster.PodOptions{}); err != nil {
		return err
	}
	if _, err := d.StartOperator(ctx); err != nil {
		return err
	}
	err := d.Client.Create(ctx, &v1alpha1.LogHealthReport{ObjectMeta: metav1.ObjectMeta{Name: reportName}})
	if err != nil {
		return err
	}
	return d.show(ctx, testcluster.IsTrue(v1alpha1.Healthy), testcluster.IsTrue(v1alpha1.StartupComplete))
}

func (d demo) breakWebhook(ctx context.Context) (err error) {
	fmt.Println("Pointing an admission webhook at a Deployment that runs out of memory, and sending a request that needs it.")
	hook, err := testcluster.StartWebhook(ctx, d.Client, testcluster.WebhookOptions{Name: "policy.example.com"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hook.Remove(ctx)) }()
	backend, err := testcluster.CreateCrashingBackend(ctx, d.Client, metav1.NamespaceDefault, "policy")
	if err != nil {
		return err
	}
	if err := hook.MoveTo(ctx, backend); err != nil {
		return err
	}
	err = d.show(ctx, testcluster.IsFalse(v1alpha1.WebhooksHealthy, v1alpha1.WebhookFailedClosed), blames(v1alpha1.KindDeployment), testcluster.IsTrue(v1alpha1.EtcdHealthy))
	if err != nil {
		return err
	}
	chain, err := d.Kubectl(ctx, "get", v1alpha1.Resource, reportName, "-o", chainTemplate)
	fmt.Printf("The finding's causedBy leads there:\n\n%s\n", chain)
	return err
}

// blames expects the worst finding's chain to end in an object of some kind.
func blames(kind v1alpha1.ObjectKind) testcluster.Expectation {
	return func(report *v1alpha1.LogHealthReport) error {
		if findings := report.Status.Findings; len(findings) > 0 {
			if chain := findings[0].CausedBy; len(chain) > 0 && chain[len(chain)-1].Kind == kind {
				return nil
			}
		}
		return fmt.Errorf("no %s is blamed", kind)
	}
}

func (d demo) slowEtcd(ctx context.Context) error {
	fmt.Printf("Ending the flood, and delaying etcd's answers by %s.\n", etcdDelay)
	d.EtcdProxy.Delay(etcdDelay)
	defer d.EtcdProxy.Restore()

	// The writer finishes its request before it stops, or the API server would log a timeout.
	var writer sync.WaitGroup
	var done atomic.Bool
	var writeErr error
	writer.Go(func() {
		for writeErr == nil && !done.Load() {
			writeErr = d.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "demo-"}})
		}
	})
	err := d.show(ctx, testcluster.IsFalse(v1alpha1.EtcdHealthy, v1alpha1.EtcdSlow), testcluster.IsTrue(v1alpha1.WebhooksHealthy))
	done.Store(true)
	writer.Wait()
	return errors.Join(err, writeErr)
}

func (d demo) heal(ctx context.Context) error {
	fmt.Println("Removing the webhook. The report sees that it is gone, and clears.")
	return d.show(ctx, testcluster.IsTrue(v1alpha1.Healthy))
}

func (d demo) flood(ctx context.Context) error {
	fmt.Println("Having a service account list configmaps faster than its priority level allows. One burst is no problem, so this takes 40 seconds.")
	if err := d.CreateNamespace(ctx, "team-a"); err != nil {
		return err
	}
	flood, err := testcluster.StartFlood(ctx, d.Client, d.Config, "team-a", "exporter")
	if err != nil {
		return err
	}
	return errors.Join(d.show(ctx, testcluster.IsFalse(v1alpha1.RequestsHealthy, v1alpha1.RequestsThrottled), blames(v1alpha1.KindServiceAccount)), flood.Stop())
}

// show waits for the expected verdicts, and then asks kubectl.
func (d demo) show(ctx context.Context, expectations ...testcluster.Expectation) error {
	if _, err := testcluster.WaitForReport(ctx, d.Client, reportName, waitLimit, expectations...); err != nil {
		return err
	}
	table, err := d.Kubectl(ctx, "get", v1alpha1.Resource)
	if err != nil {
		return err
	}
	fmt.Printf("\n$ kubectl get %s\n%s\n", v1alpha1.Resource, table)
	return nil
}
