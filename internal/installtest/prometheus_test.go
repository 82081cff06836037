package installtest

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

type prometheus struct{ *testcluster.Prometheus }

// startPrometheus scrapes one target, and evaluates the rules of a directory under config as they are shipped.
func startPrometheus(t *testing.T, job, target, rulesDir string) prometheus {
	t.Helper()
	server, err := testcluster.StartPrometheus(t.Context(), t.TempDir(), job, target, ruleFile(t, kustomize(t, rulesDir)))
	must(t, err)
	t.Cleanup(func() {
		if output := server.Stop(); t.Failed() {
			t.Log(output)
		}
	})
	return prometheus{server}
}

// waitFor waits until a query returns data.
func (p prometheus) waitFor(t *testing.T, query string) testcluster.Metrics {
	t.Helper()
	series, err := p.WaitFor(t.Context(), waitLimit, query)
	must(t, err)
	return series
}

func TestPrometheusWatchesTheOperator(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	cluster := startCluster(t, testcluster.Options{SmallEtcd: true})
	operator, err := cluster.StartOperator(ctx)
	must(t, err)
	server := startPrometheus(t, "loghealth", operator.MetricsAddress, "prometheus")
	server.waitFor(t, `ALERTS{alertname="LogHealthNoReports", alertstate="pending"}`)

	_, err = cluster.APIServer.Present(ctx, testcluster.PodOptions{})
	must(t, err)
	createReport(t, cluster, "prod", v1alpha1.LogHealthReportSpec{Window: &metav1.Duration{Duration: 10 * time.Second}, EtcdQuota: "100k"})
	waitForReport(t, cluster, "prod", testcluster.IsTrue(v1alpha1.StartupComplete))
	leaveWebhookBehind(t, cluster)
	hook := failWebhook(t, cluster)
	server.waitFor(t, `ALERTS{alertname="LogHealthWebhookFailingClosed", alertstate="pending", report="prod", subject="`+hook.Name+`", cause="ConnectionRefused"}`)

	// This is the page that has no delay, and the fault during which status cannot be written.
	const full = `ALERTS{alertname="LogHealthEtcdFull", alertstate="firing", severity="critical", report="prod"}`
	must(t, cluster.Etcd.Fill(ctx))
	server.waitFor(t, full)
	t.Run("every dashboard query returns data", func(t *testing.T) { testDashboard(t, server) })
	t.Run("the metrics are the documented ones", func(t *testing.T) { testMetricNames(t, server) })

	must(t, cluster.Etcd.Free(ctx))
	server.waitFor(t, `absent(ALERTS{severity="critical"}) and on () up == 1`)

	crashLoop(t, cluster)
	server.waitFor(t, `ALERTS{alertname="LogHealthAPIServerCrashLooping", alertstate="firing", report="prod", subject="crashing", cause="OOMKilled"}`)

	must(t, operator.Stop())
	server.waitFor(t, `ALERTS{alertname="LogHealthOperatorDown", alertstate="pending"}`)
}

// leaveWebhookBehind registers a webhook whose Service does not exist, and which would block nodes.
func leaveWebhookBehind(t *testing.T, cluster *testcluster.Cluster) {
	t.Helper()
	must(t, cluster.Client.Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "left-behind"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "left.example.com", SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "default", Name: "gone"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
			}},
		}},
	}))
}

// crashLoop adds an API server that runs out of memory three times.
func crashLoop(t *testing.T, cluster *testcluster.Cluster) {
	t.Helper()
	pod, err := cluster.CreatePod(t.Context(), testcluster.PodOptions{Name: "crashing"})
	must(t, err)
	must(t, pod.Restart(t.Context(), testcluster.OOMKilled))
	waitForReport(t, cluster, "prod", testcluster.Findings{Type: v1alpha1.ServerCrashed}.Listed())
	for range 2 {
		must(t, pod.Restart(t.Context(), testcluster.OOMKilled))
	}
}

func testDashboard(t *testing.T, server prometheus) {
	dashboard := decode[struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct {
			List []struct{ Name, Query, AllValue string }
		}
	}](t, read(t, "config/grafana/loghealth.json"))

	report := dashboard.Templating.List[1]
	values := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(report.Query)
	if got := server.waitFor(t, values[1])[0].Metric[model.LabelName(values[2])]; got != "prod" {
		t.Errorf("%s offers %q", report.Query, got)
	}
	for _, selected := range []string{"prod", report.AllValue} {
		variables := strings.NewReplacer("$"+report.Name, selected, "$__rate_interval", "1m")
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				server.waitFor(t, variables.Replace(target.Expr))
			}
		}
	}
}

func testMetricNames(t *testing.T, server prometheus) {
	docs := read(t, "docs/alerts.md")
	for _, name := range regexp.MustCompile(`\bloghealth_\w+`).FindAllString(docs+read(t, "config/prometheus/alerts.yaml"), -1) {
		server.waitFor(t, name)
	}
	for _, sample := range server.waitFor(t, `count by (__name__) ({__name__=~"loghealth_.+"})`) {
		if name := string(sample.Metric[model.MetricNameLabel]); !strings.Contains(docs, "| `"+name+"` |") {
			t.Errorf("docs/alerts.md does not list %s", name)
		}
	}
}
