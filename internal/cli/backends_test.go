package cli

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"loghealth.dev/loghealth/internal/testcluster"
)

func TestCheckFollowsTheObjects(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := startCluster(t, testcluster.Options{NoCRD: true, APIServerFlags: []string{testcluster.RouteToEndpoints, "--vmodule=trace=2"}})
	if _, err := cluster.APIServer.Present(ctx, testcluster.PodOptions{}); err != nil {
		t.Fatal(err)
	}
	params := clusterScripts("testdata/backends", cluster)
	params.Cmds["crash-webhook"] = func(ts *testscript.TestScript, _ bool, args []string) {
		backend, err := testcluster.CreateCrashingBackend(ctx, cluster.Client, "default", "policy")
		ts.Check(err)
		webhook, err := testcluster.StartWebhook(ctx, cluster.Client, testcluster.WebhookOptions{Name: args[0]})
		ts.Check(err)
		ts.Defer(func() { ts.Check(webhook.Remove(ctx)) })
		ts.Check(webhook.MoveTo(ctx, backend))
		ts.Check(waitForLog(ctx, cluster, "failing closed "+args[0]))
	}
	testscript.Run(t, params)
}
