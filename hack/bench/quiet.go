package main

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// measureQuiet has three pods stand for the one real API server, so each probe gets a real answer.
func measureQuiet(ctx context.Context, _ string) error {
	return withOperator(ctx, func(cluster *testcluster.Cluster, o *operator) error {
		if _, err := cluster.APIServer.Present(ctx, testcluster.PodOptions{}); err != nil {
			return err
		}
		for _, name := range []string{"second", "third"} {
			if _, err := cluster.CreatePod(ctx, testcluster.PodOptions{Name: name}); err != nil {
				return err
			}
		}
		if err := cluster.Client.Create(ctx, newReport("quiet", metav1.NamespaceSystem, api.ProbeAuto)); err != nil {
			return err
		}
		// Without traces, only a working probe can make this True.
		probed := testcluster.IsTrue(api.EtcdHealthy)
		if _, err := testcluster.WaitForReport(ctx, cluster.Client, "quiet", waitLimit, probed); err != nil {
			return err
		}
		if err := o.printCost(ctx, 4); err != nil {
			return err
		}
		_, err := testcluster.CheckReport(ctx, cluster.Client, "quiet", probed)
		return err
	})
}
