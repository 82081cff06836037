//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// Where kubeadm puts things.
const (
	manifestDir = "/etc/kubernetes/manifests"
	etcdPKI     = "/etc/kubernetes/pki/etcd"
	etcdPort    = "2379"
	etcdAddress = "127.0.0.1:" + etcdPort
)

// proxyEtcd puts a proxy between the API server and etcd until the test ends,
// without a restart or a changed flag.
func proxyEtcd(t *testing.T) *testcluster.Proxy {
	t.Helper()
	// etcd also listens on the node's address, which the rule leaves alone.
	proxy, err := testcluster.StartProxy(net.JoinHostPort(controlPlanePod(t, "etcd").Status.PodIP, etcdPort))
	must(t, err)
	t.Cleanup(func() { must(t, proxy.Close()) })
	divertEtcd(t, proxy.Address())
	// A write that meets a cut connection fails, whereas a read is retried on a new one.
	run(t, "kubectl", "get", "configmaps,validatingwebhookconfigurations")
	return proxy
}

// refuseEtcd has the API server find nothing at etcd's address, and returns the function that ends this.
// A stopped etcd looks the same, but a kubelet with no API server is slow to start it again.
func refuseEtcd(t *testing.T) func() {
	t.Helper()
	unused, err := testcluster.FreeAddress()
	must(t, err)
	return divertEtcd(t, unused)
}

// divertEtcd cuts the connections to etcd, and sends new ones to another loopback
// address until the test ends or the returned function is called.
func divertEtcd(t *testing.T, address string) func() {
	t.Helper()
	rule := func(operation string) {
		run(t, "iptables", "--wait", "--table", "nat", operation, "OUTPUT", "--protocol", "tcp",
			"--destination", "127.0.0.1", "--dport", etcdPort, "--jump", "DNAT", "--to-destination", address)
	}
	rule("--insert")
	restore := sync.OnceFunc(func() { rule("--delete") })
	t.Cleanup(restore)
	run(t, "ss", "--kill", "--tcp", "state", "established", "dst", etcdAddress)
	return restore
}

func etcdMember(t *testing.T) *testcluster.Etcd {
	t.Helper()
	config, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAFile:   filepath.Join(etcdPKI, "ca.crt"),
		CertFile: filepath.Join(etcdPKI, "healthcheck-client.crt"),
		KeyFile:  filepath.Join(etcdPKI, "healthcheck-client.key"),
	}})
	must(t, err)
	return &testcluster.Etcd{URL: "https://" + etcdAddress, Client: &http.Client{Transport: &http.Transport{TLSClientConfig: config}}}
}

// addAPIServer runs a second API server with further flags until the test ends, and returns its pod's name.
func addAPIServer(t *testing.T, flags ...string) string {
	t.Helper()
	const name, port = "second-apiserver", 6444
	text, err := os.ReadFile(filepath.Join(manifestDir, "kube-apiserver.yaml"))
	must(t, err)
	var second corev1.Pod
	must(t, yaml.Unmarshal([]byte(strings.ReplaceAll(string(text), "6443", strconv.Itoa(port))), &second))
	second.Name = name
	second.Spec.Containers[0].Command = append(second.Spec.Containers[0].Command, flags...)
	text, err = yaml.Marshal(&second)
	must(t, err)

	manifest := filepath.Join(manifestDir, name+".yaml")
	must(t, os.WriteFile(manifest, text, 0o600))
	t.Cleanup(func() {
		must(t, os.Remove(manifest))
		controlPlanePod(t, "kube-apiserver")
	})
	return name + "-" + node.Name
}

// rotateLog calls grow until the API server's log is due for rotation, and waits for the kubelet to rotate it.
// It does not write during the rotation, when the kubelet's own reader can miss a line.
func rotateLog(t *testing.T, grow func()) {
	t.Helper()
	var configz struct {
		Config struct {
			MaxSize resource.Quantity `json:"containerLogMaxSize"`
		} `json:"kubeletconfig"`
	}
	must(t, json.Unmarshal([]byte(run(t, "kubectl", "get", "--raw", "/api/v1/nodes/"+node.Name+"/proxy/configz")), &configz))

	server := controlPlanePod(t, "kube-apiserver")
	path := fmt.Sprintf("/var/log/pods/%s_%s_%s/kube-apiserver/%d.log",
		server.Namespace, server.Name, server.Annotations[corev1.MirrorPodAnnotationKey], server.container().RestartCount)
	before, err := os.Stat(path)
	must(t, err)
	for now := before; os.SameFile(before, now) && now.Size() < configz.Config.MaxSize.Value(); {
		grow()
		now, err = os.Stat(path)
		must(t, err)
	}
	eventually(t, waitLimit, func(context.Context) error {
		now, err := os.Stat(path)
		if err == nil && os.SameFile(before, now) {
			return fmt.Errorf("%s has not been rotated", path)
		}
		return err
	})
}

// failingWebhook is a broken, fail-closed webhook that knows how often it has failed.
type failingWebhook struct {
	*testcluster.Webhook
	failures int64
}

func startFailingWebhook(tb testing.TB, name string) *failingWebhook {
	tb.Helper()
	hook := startWebhook(tb, name)
	must(tb, hook.Break())
	return &failingWebhook{Webhook: hook}
}

func (w *failingWebhook) fail(tb testing.TB, times int) {
	tb.Helper()
	for range times {
		if err := w.Call(tb.Context()); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			tb.Fatalf("calling a broken webhook: got %v", err)
		}
		w.failures++
	}
}

func (w *failingWebhook) findings() testcluster.Findings {
	return testcluster.Findings{Type: v1alpha1.WebhookFailedClosed, Subject: w.Name, Cause: v1alpha1.CauseConnectionRefused, Source: v1alpha1.SourceLog}
}

func (w *failingWebhook) countedExactly() testcluster.Expectation {
	return w.findings().Total(w.failures)
}
