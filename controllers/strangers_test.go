package controllers

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

func TestStrangersNeitherRaiseNorHideAnAlarm(t *testing.T) {
	// Long enough for two scrapes of the histograms, and for the 60 seconds that expired certificates need.
	const duration = 70 * time.Second
	f := ownCluster(t, testcluster.Options{})
	f.ownOperator()
	f.realPod()
	f.create("{probe: Auto}")
	f.expect(isTrue(api.Healthy), isTrue(api.StartupComplete), isTrue(api.EtcdHealthy))

	strangers, err := testcluster.StartStrangers(t.Context(), f.cluster.Client, f.cluster.Config, duration)
	f.must(err)
	t.Cleanup(func() { f.must(strangers.Stop()) })
	var complaints testcluster.Complaints
	// The extra time is for a verdict that the last requests would cause.
	ctx, cancel := context.WithTimeout(t.Context(), duration+5*time.Second)
	defer cancel()
	for report := range f.versions(ctx) {
		complaints.Check(report, testcluster.NoneIs(metav1.ConditionFalse), strangers.NotQuoted())
	}
	f.must(strangers.Stop())
	if err := errors.Join(strangers.CheckLog(f.serverLog()), complaints.Err()); err != nil {
		t.Error(err)
	}
	if _, err := testcluster.CheckReport(t.Context(), f.cluster.Client, f.name, isTrue(api.Healthy), strangers.Listed()); err != nil {
		t.Error(err)
	}

	shutdown := strangers.ImitateShutdown(t.Context())
	f.eventually(func() error {
		if !strings.Contains(f.serverLog(), shutdown) {
			return errors.New("the log lacks the imitated shutdown")
		}
		return nil
	})
	// Nothing in the report need change, so there is no sign that the operator has read the line.
	time.Sleep(2 * time.Second)
	etcdFails := testcluster.Labels{"type": string(api.EtcdHealthy), "status": "False"}
	if f.series("loghealth_condition").Sum("loghealth_condition", etcdFails) != 0 {
		t.Fatal("EtcdHealthy is False before etcd is frozen")
	}
	f.cluster.EtcdProxy.Freeze()
	defer f.cluster.EtcdProxy.Restore()
	frozen := time.Now()
	f.expectMetric("loghealth_condition", etcdFails, 1)
	if took := time.Since(frozen); took > 40*time.Second {
		t.Errorf("the frozen etcd showed only after %s", took)
	}
}

func (f *fixture) serverLog() string {
	f.Helper()
	log, err := f.cluster.APIServer.Log()
	f.must(err)
	return log
}
