//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

const (
	nextVersion = "v99.0.0"
	crdName     = "loghealthreports.loghealth.dev"
)

// TestInstall installs from the config directory, and upgrades to the files of a release.
func TestInstall(t *testing.T) {
	waitUntilUninstalled(t)
	dist := buildRelease(t)
	config := previousConfig(t)

	t.Run("plugin", func(t *testing.T) { testReleasedPlugin(t, dist) })
	t.Run("kustomize", func(t *testing.T) {
		manifests := filepath.Join(dist, "install.yaml")
		t.Cleanup(func() {
			run(t, "kubectl", "delete", "--filename", manifests, "--timeout", waitLimit.String())
			checkUninstalled(t)
		})
		testUpgrade(t,
			func() { run(t, "kubectl", "apply", "--kustomize", filepath.Join(config, "default")) },
			func() { run(t, "kubectl", "apply", "--filename", manifests) })
	})
	t.Run("helm", func(t *testing.T) {
		helm := func(command string, args ...string) {
			run(t, "helm", append([]string{command, "loghealth", "--namespace", operatorNamespace, "--wait", "--timeout", waitLimit.String()}, args...)...)
		}
		t.Cleanup(func() {
			helm("uninstall")
			checkUninstalled(t)
			run(t, "kubectl", "delete", "namespace", operatorNamespace, "--timeout", waitLimit.String())
		})
		chart := filepath.Join(dist, "loghealth-"+strings.TrimPrefix(nextVersion, "v")+".tgz")
		repository, tag, _ := strings.Cut(*image, ":")
		testUpgrade(t,
			func() {
				helm("install", filepath.Join(config, "chart"), "--create-namespace", "--set-string", "image.repository="+repository+",image.tag="+tag)
			},
			func() { helm("upgrade", chart, "--reset-values") })

		helm("upgrade", chart, "--set", "targets[0].name=other,replicas=2")
		checkOnlyReport(t, "other")
		must(t, admin.Get(t.Context(), client.ObjectKey{Namespace: operatorNamespace, Name: "loghealth"}, &coordinationv1.Lease{}))
	})
}

// buildRelease builds the release files for this machine, loads their image, and returns their directory.
func buildRelease(t *testing.T) string {
	t.Helper()
	dist := t.TempDir()
	run(t, "env", "VERSION="+nextVersion, "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dist, testcluster.RepoPath("hack/dist.sh"))
	run(t, "env", "--chdir", dist, "sha256sum", "--check", "checksums.txt")
	run(t, "ctr", "--namespace", "k8s.io", "images", "import", filepath.Join(dist, releaseName("loghealth-image")+".tar"))
	return dist
}

func releaseName(content string) string {
	return strings.Join([]string{content, nextVersion, "linux", runtime.GOARCH}, "_")
}

// previousConfig copies the config directory, with the image under test and a CRD that has another short name.
func previousConfig(t *testing.T) string {
	t.Helper()
	config := t.TempDir()
	must(t, os.CopyFS(config, os.DirFS(testcluster.RepoPath("config"))))
	run(t, "sed", "--in-place", "s|image: loghealth:.*|image: "+*image+"|", filepath.Join(config, "manager/deployment.yaml"))
	run(t, "sed", "--in-place", "s|- lhr$|- previous|",
		filepath.Join(config, "crd/bases/loghealth.dev_loghealthreports.yaml"), filepath.Join(config, "chart/files/crd.yaml"))
	return config
}

func testReleasedPlugin(t *testing.T, dist string) {
	text, err := os.ReadFile(filepath.Join(dist, "loghealth.krew.yaml"))
	must(t, err)
	var krew struct {
		Spec struct {
			Platforms []struct{ URI, SHA256, Bin string }
		}
	}
	must(t, yaml.Unmarshal(text, &krew))
	platform := krew.Spec.Platforms[0]
	archive := filepath.Join(dist, platform.URI)
	if sum := run(t, "sha256sum", archive); strings.Fields(sum)[0] != platform.SHA256 {
		t.Errorf("the krew manifest has the checksum %s, not %s", platform.SHA256, sum)
	}

	bin := t.TempDir()
	for command, archive := range map[string]string{platform.Bin: archive, "loghealth-operator": filepath.Join(dist, releaseName("loghealth-operator")+".tar.gz")} {
		run(t, "tar", "--extract", "--file", archive, "--directory", bin)
		if got := run(t, filepath.Join(bin, command), "--version"); !strings.Contains(got, nextVersion) {
			t.Errorf("%s gives its version as %q", command, got)
		}
	}

	hook := startFailingWebhook(t, "checked.example.com")
	hook.fail(t, 1)
	if got := run(t, "env", "PATH="+bin+":"+os.Getenv("PATH"), "kubectl", "loghealth", "check"); !strings.Contains(got, hook.Name) {
		t.Errorf("the plugin does not name %s:\n%s", hook.Name, got)
	}
}

// testUpgrade installs while the API server is unhealthy, and upgrades once only the stored report tells of it.
func testUpgrade(t *testing.T, install, upgrade func()) {
	hook := startFailingWebhook(t, "before."+filepath.Base(t.Name())+".example.com")
	hook.fail(t, 3)
	install()
	before := waitForReport(t, defaultReport, waitLimit, testcluster.IsTrue(v1alpha1.Ready),
		testcluster.IsFalse(v1alpha1.WebhooksHealthy, v1alpha1.WebhookFailedClosed), hook.countedExactly())
	checkShortName(t, "previous")
	filler := startFailingWebhook(t, "filler.example.com")
	rotateLog(t, func() { filler.fail(t, 1) })

	upgrade()
	checkShortName(t, "lhr")
	run(t, "kubectl", "rollout", "status", "deployment/loghealth", "--namespace", operatorNamespace, "--timeout", waitLimit.String())
	operator := operatorPod(t)
	eventually(t, waitLimit, func(ctx context.Context) error {
		metrics, err := testcluster.Scrape(ctx, operator.address("metrics"))
		if err != nil {
			return err
		}
		if metrics.Sum("loghealth_build_info", testcluster.Labels{"version": nextVersion}) != 1 {
			return errors.New("the operator is not the new one")
		}
		if got := metrics.Sum("loghealth_findings_total", testcluster.Labels{"subject": hook.Name}); got != float64(hook.failures) {
			return fmt.Errorf("the new operator knows of %v failed calls, not %d", got, hook.failures)
		}
		return nil
	})
	if after := waitForReport(t, defaultReport, waitLimit, hook.countedExactly()); after.UID != before.UID {
		t.Error("the upgrade replaced the report")
	}
}

func checkShortName(t *testing.T, want string) {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	must(t, admin.Get(t.Context(), client.ObjectKey{Name: crdName}, &crd))
	if got := crd.Spec.Names.ShortNames; !slices.Equal(got, []string{want}) {
		t.Errorf("the CRD has the short names %q, want %q", got, want)
	}
}

func checkOnlyReport(t *testing.T, name string) {
	t.Helper()
	waitForReport(t, name, waitLimit, testcluster.IsTrue(v1alpha1.Ready))
	eventually(t, waitLimit, func(ctx context.Context) error {
		var reports v1alpha1.LogHealthReportList
		if err := admin.List(ctx, &reports); err != nil || len(reports.Items) == 1 {
			return err
		}
		return fmt.Errorf("there are %d reports", len(reports.Items))
	})
}

func checkUninstalled(t *testing.T) {
	t.Helper()
	eventually(t, waitLimit, func(ctx context.Context) error {
		left, err := testcluster.Run(ctx, "kubectl", "get", "--all-namespaces", "--output=name", "--selector=app.kubernetes.io/name=loghealth",
			"crds,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,configmaps,services,networkpolicies,deployments,pods")
		if left != "" {
			return fmt.Errorf("the uninstall left:\n%s", left)
		}
		return err
	})
}
