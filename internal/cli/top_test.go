package cli

import (
	"fmt"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"loghealth.dev/loghealth/internal/testcluster"
)

func TestTopLive(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := startCluster(t, testcluster.Options{NoCRD: true})
	params := clusterScripts("testdata/top", cluster)
	// flood NAMESPACE ACCOUNT lasts until the script ends.
	params.Cmds["flood"] = func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(cluster.CreateNamespace(ctx, args[0]))
		flood, err := testcluster.StartFlood(ctx, cluster.Client, cluster.Config, args[0], args[1])
		ts.Check(err)
		ts.Defer(func() { ts.Check(flood.Stop()) })
	}
	// auditing-pod NAMESPACE NAME has just logged a list of pods that took alice two seconds.
	params.Cmds["auditing-pod"] = func(ts *testscript.TestScript, _ bool, args []string) {
		now := time.Now()
		event := fmt.Sprintf(`{"kind":"Event","apiVersion":"audit.k8s.io/v1","stage":"ResponseComplete","verb":"list","user":{"username":"alice"},`+
			`"objectRef":{"resource":"pods"},"requestReceivedTimestamp":%q,"stageTimestamp":%q}`, now.Add(-2*time.Second).Format(time.RFC3339), now.Format(time.RFC3339))
		ts.Check(createPod(ctx, cluster, args[0], args[1], event, ""))
	}
	testscript.Run(t, params)
}
