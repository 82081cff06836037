//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

func adminConfig(tb testing.TB) *rest.Config {
	tb.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	must(tb, err)
	return config
}

var errThrottled = errors.New("throttled")

// get makes a call that reads a path once, without the retries of a Kubernetes client.
func get(config *rest.Config, path string) func(context.Context) error {
	return getAs(config, path, "application/json")
}

func getAs(config *rest.Config, path, mediaType string) func(context.Context) error {
	connect := sync.OnceValues(func() (*http.Client, error) { return rest.HTTPClientFor(config) })
	return func(ctx context.Context) error {
		httpClient, err := connect()
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host+path, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Accept", mediaType)
		response, err := httpClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		switch response.StatusCode {
		case http.StatusOK:
			_, err = io.Copy(io.Discard, response.Body)
			return err
		case http.StatusTooManyRequests:
			return errThrottled
		default:
			body, err := io.ReadAll(response.Body)
			return errors.Join(fmt.Errorf("%s: %s", response.Status, body), err)
		}
	}
}

// tenant is a namespace full of ConfigMaps, which its service accounts may list.
type tenant struct {
	*trial
	namespace         string
	served, throttled atomic.Int64
}

func (t *trial) newTenant(name string, configMaps int) *tenant {
	t.Helper()
	t.create(namespace(name), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "view"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts:" + name}},
	})
	for i := range configMaps {
		must(t, admin.Create(t.Context(), &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: "settings-" + strconv.Itoa(i)},
			Data:       map[string]string{"text": strings.Repeat(rand.Text(), 2000)}, // about 50 kB
		}))
	}
	return &tenant{trial: t, namespace: name}
}

// list has a new service account list the ConfigMaps without pause. Each replica has a token and an agent of its own.
func (n *tenant) list(name string, replicas, workers int, mediaType string) (stop func()) {
	n.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: n.namespace, Name: name}}
	n.create(account)
	var calls []func(context.Context) error
	for i := range replicas {
		var token authenticationv1.TokenRequest
		must(n, admin.SubResource("token").Create(n.Context(), account, &token))
		config := rest.AnonymousClientConfig(adminConfig(n))
		config.BearerToken, config.UserAgent, config.DisableCompression = token.Status.Token, "replica-"+strconv.Itoa(i), true
		calls = append(calls, getAs(config, "/api/v1/namespaces/"+n.namespace+"/configmaps", mediaType))
	}
	return n.inBackground(func(ctx context.Context) {
		var all sync.WaitGroup
		for i := range replicas * workers {
			all.Go(func() { n.repeat(ctx, calls[i%replicas]) })
		}
		all.Wait()
	})
}

func (n *tenant) repeat(ctx context.Context, call func(context.Context) error) {
	for ctx.Err() == nil {
		err := call(ctx)
		if err == nil {
			n.served.Add(1)
			continue
		}
		if errors.Is(err, errThrottled) {
			n.throttled.Add(1)
		}
		_ = testcluster.Sleep(ctx, pace/4)
	}
}

func reaches(count *atomic.Int64, want int64, what string) func(context.Context) error {
	return func(context.Context) error {
		if got := count.Load(); got < want {
			return fmt.Errorf("%d requests were %s, want %d", got, what, want)
		}
		return nil
	}
}

// The bystander sends more than any one replica of the culprit.
func drillFlood(t *trial) {
	n := t.newTenant("team-a", 20)
	t.create(&flowcontrolv1.PriorityLevelConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "tenants"},
		Spec: flowcontrolv1.PriorityLevelConfigurationSpec{
			Type: flowcontrolv1.PriorityLevelEnablementLimited,
			Limited: &flowcontrolv1.LimitedPriorityLevelConfiguration{
				NominalConcurrencyShares: new(int32(1)),
				BorrowingLimitPercent:    new(int32(0)),
				LimitResponse: flowcontrolv1.LimitResponse{
					Type:    flowcontrolv1.LimitResponseTypeQueue,
					Queuing: &flowcontrolv1.QueuingConfiguration{Queues: 16, HandSize: 4, QueueLengthLimit: 5},
				},
			},
		},
	}, &flowcontrolv1.FlowSchema{
		ObjectMeta: metav1.ObjectMeta{Name: "tenants"},
		Spec: flowcontrolv1.FlowSchemaSpec{
			PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: "tenants"},
			DistinguisherMethod:        &flowcontrolv1.FlowDistinguisherMethod{Type: flowcontrolv1.FlowDistinguisherMethodByUserType},
			Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
				Subjects: []flowcontrolv1.Subject{{
					Kind: flowcontrolv1.SubjectKindServiceAccount, ServiceAccount: &flowcontrolv1.ServiceAccountSubject{Namespace: n.namespace, Name: "*"},
				}},
				ResourceRules: []flowcontrolv1.ResourcePolicyRule{{
					Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}, Namespaces: []string{"*"},
				}},
			}},
		},
	})

	want := culprit{ofType(v1alpha1.RequestsThrottled), []string{"ServiceAccount team-a/exporter", "configmaps"}, `list`}
	t.inject(whileCallsFail, t.summaryNames(want), func() {
		n.list("exporter", 20, 2, "application/json")
		n.list("bystander", 1, 3, "application/json")
		t.await(reaches(&n.throttled, 100, "throttled"))
		t.await(reaches(&n.served, 10, "served"))
	})
}

// The client asks for YAML, which the server builds whole in memory. The limit is set on the running
// container, so the next has none. Time is taken from the kill, which the client's load precedes.
func drillHeavyClient(t *trial) {
	const loadBeforeKill = 40 * time.Second
	n := t.newTenant("team-b", 100)
	id := containerID(t, apiServer)
	stop := n.list("backup", 4, 10, "application/yaml")
	must(t, testcluster.Sleep(t.Context(), loadBeforeKill))
	t.await(reaches(&n.served, 1, "served"))

	// The kernel may refuse a limit below what is in use, so it follows each of the garbage collector's troughs.
	limit := memoryInUse(t, id)
	t.await(func(ctx context.Context) error {
		ended := hasEnded(apiServer, id)(ctx)
		if ended != nil {
			if _, err := testcluster.Run(ctx, "crictl", "update", "--memory", strconv.FormatInt(limit, 10), id); err != nil {
				limit += limit / 10
			} else {
				limit -= limit / 10
			}
		}
		return ended
	})
	stop()

	want := culprit{ofType(v1alpha1.ServerCrashed), []string{"ServiceAccount team-b/backup"}, `memory|OOM`}
	t.measure(t.fault, whileNoneFails, t.summaryNames(want), func() {
		t.await(func(ctx context.Context) error {
			mirror, err := staticPod(ctx, apiServer)
			return errors.Join(err, showsReason(mirror, "OOMKilled"), isReady(ctx, apiServer))
		})
	})
}

func memoryInUse(tb testing.TB, id string) int64 {
	tb.Helper()
	bytes := gjson.Get(run(tb, "crictl", "stats", "--output", "json", id), "stats.0.memory.workingSetBytes.value").Int()
	if bytes == 0 {
		tb.Fatal("the runtime does not tell how much memory is in use")
	}
	return bytes
}
