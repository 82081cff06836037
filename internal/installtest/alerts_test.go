package installtest

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// alertDirs are the directories under config that hold a PrometheusRule.
var alertDirs = []string{"prometheus", "kube-state-metrics"}

type alert struct {
	Alert       string            `json:"alert"`
	Expr        string            `json:"expr"`
	Annotations map[string]string `json:"annotations"`
}

// alertCases is what these tests need of a promtool test file.
type alertCases struct {
	Tests []struct {
		Checks []struct {
			Name   string `json:"alertname"`
			Firing []struct {
				Annotations map[string]string `json:"exp_annotations"`
			} `json:"exp_alerts"`
		} `json:"alert_rule_test"`
	} `json:"tests"`
}

// ruleFile returns the PrometheusRule among the objects as the file that Prometheus Operator makes of it.
func ruleFile(t *testing.T, objects manifest) string {
	t.Helper()
	for _, object := range objects {
		if object.GetKind() == "PrometheusRule" {
			return encode(t, object.Object["spec"])
		}
	}
	t.Fatal("there is no PrometheusRule")
	return ""
}

func alerts(t *testing.T, objects manifest) []alert {
	t.Helper()
	var all []alert
	for _, group := range decode[struct{ Groups []struct{ Rules []alert } }](t, ruleFile(t, objects)).Groups {
		all = append(all, group.Rules...)
	}
	return all
}

func TestAlertsPassTheirCases(t *testing.T) {
	t.Parallel()
	for _, dir := range alertDirs {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			work := t.TempDir()
			write(t, work, "rules.yaml", ruleFile(t, kustomize(t, dir)))
			write(t, work, "cases.yaml", read(t, "config", dir, "alerts_test.yaml"))
			run(t, exec.CommandContext(t.Context(), "promtool", "check", "rules", path.Join(work, "rules.yaml")))
			run(t, exec.CommandContext(t.Context(), "promtool", "test", "rules", path.Join(work, "cases.yaml")))
		})
	}
}

// The links are taken from the cases, where promtool has checked them with their templates filled in.
func TestEveryAlertFiresInACaseAndLinksAHeading(t *testing.T) {
	t.Parallel()
	for _, dir := range alertDirs {
		links := map[string][]string{}
		for _, test := range decode[alertCases](t, read(t, "config", dir, "alerts_test.yaml")).Tests {
			for _, check := range test.Checks {
				for _, firing := range check.Firing {
					links[check.Name] = append(links[check.Name], firing.Annotations["runbook_url"])
				}
			}
		}
		for _, alert := range alerts(t, kustomize(t, dir)) {
			if len(links[alert.Alert]) == 0 {
				t.Errorf("%s fires in no case", alert.Alert)
			}
			for _, link := range links[alert.Alert] {
				page, anchor, _ := strings.Cut(link, "#")
				if !strings.Contains(strings.ToLower(read(t, page)), "\n### "+anchor+"\n") {
					t.Errorf("%s links %s, which is no heading", alert.Alert, link)
				}
			}
			if !strings.Contains(read(t, "docs/alerts.md"), "| `"+alert.Alert+"` |") {
				t.Errorf("docs/alerts.md does not list %s", alert.Alert)
			}
		}
	}
}

func TestAlertsCoverTheFindingTypes(t *testing.T) {
	t.Parallel()
	crd := get[apiextensionsv1.CustomResourceDefinition](t, kustomize(t, "crd"), "CustomResourceDefinition/loghealthreports.loghealth.dev")
	var want []string
	for _, value := range crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["mute"].Items.Schema.Properties["type"].Enum {
		want = append(want, decode[string](t, string(value.Raw)))
	}

	selector := regexp.MustCompile(`loghealth_finding\w+\{[^}]*type=~?"([^"]+)"`)
	var got []string
	for _, alert := range alerts(t, kustomize(t, "prometheus")) {
		for _, match := range selector.FindAllStringSubmatch(alert.Expr, -1) {
			got = append(got, strings.Split(match[1], "|")...)
		}
	}

	slices.Sort(want)
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, want) {
		t.Errorf("the alerts select\n%v\nand the API has\n%v", got, want)
	}
}

func TestRunbookLinksCanPointAnywhere(t *testing.T) {
	t.Parallel()
	const base = "https://git.example.com/platform/loghealth/docs/"
	relative := alerts(t, kustomize(t, "prometheus"))
	for installer, objects := range map[string]manifest{
		"kustomize": kustomize(t, "example"),
		"Helm":      chart(t, "loghealth", "prometheusRule: {enabled: true, docsURL: '"+base+"'}"),
	} {
		for i, alert := range alerts(t, objects) {
			want := base + strings.TrimPrefix(relative[i].Annotations["runbook_url"], "docs/")
			if got := alert.Annotations["runbook_url"]; got != want {
				t.Errorf("%s: %s links %s, want %s", installer, alert.Alert, got, want)
			}
		}
	}
}
