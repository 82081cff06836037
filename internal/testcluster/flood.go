package testcluster

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// floodWorkers is more than the seats of a priority level with one share.
	floodWorkers = 10
	// A worker reads an answer late, and its window is smaller than the answer. The
	// server must then wait for it, which keeps the seats full at little cost in CPU.
	floodPause                   = 250 * time.Millisecond
	floodWindow, floodObjectSize = 64 << 10, 256 << 10
)

// Flood is a service account that lists ConfigMaps faster than its own small priority level allows. No other client is slowed.
type Flood struct {
	// PriorityLevel is that level's name.
	PriorityLevel string

	cancel   context.CancelFunc
	running  sync.WaitGroup
	cleanups cleanups
}

// StartFlood creates the account in a namespace that exists, and goes on until Stop
// or the end of ctx. admin only sets it up, and config only says where the server is.
func StartFlood(ctx context.Context, admin client.Client, config *rest.Config, namespace, account string) (*Flood, error) {
	tlsConfig, err := rest.TLSConfigFor(rest.AnonymousClientConfig(config))
	if err != nil {
		return nil, err
	}
	f := &Flood{PriorityLevel: namespace + "-" + account}
	token, err := f.prepare(ctx, admin, metav1.ObjectMeta{Namespace: namespace, Name: account})
	if err != nil {
		return nil, errors.Join(err, f.cleanups.run())
	}
	lister := &http.Client{Transport: &http.Transport{
		TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true, DisableCompression: true, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: floodWindow},
	}}
	f.cleanups.add(func() error {
		lister.CloseIdleConnections()
		return nil
	})
	url := strings.TrimSuffix(config.Host, "/") + "/api/v1/namespaces/" + namespace + "/configmaps"
	ctx, f.cancel = context.WithCancel(ctx)
	for range floodWorkers {
		f.running.Go(func() {
			load{period: floodPause, send: func(ctx context.Context, _ int) { listSlowly(ctx, lister, url, token) }}.repeat(ctx)
		})
	}
	return f, nil
}

// prepare returns the account's token.
func (f *Flood) prepare(ctx context.Context, admin client.Client, own metav1.ObjectMeta) (string, error) {
	account, level := &corev1.ServiceAccount{ObjectMeta: own}, metav1.ObjectMeta{Name: f.PriorityLevel}
	for _, object := range []client.Object{
		account,
		&corev1.ConfigMap{ObjectMeta: own, Data: map[string]string{"filler": strings.Repeat("x", floodObjectSize)}},
		&rbacv1.Role{ObjectMeta: own, Rules: []rbacv1.PolicyRule{{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: []string{"configmaps"}}}},
		&rbacv1.RoleBinding{
			ObjectMeta: own, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: own.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: own.Namespace, Name: own.Name}},
		},
		&flowcontrolv1.PriorityLevelConfiguration{ObjectMeta: level, Spec: flowcontrolv1.PriorityLevelConfigurationSpec{
			Type: flowcontrolv1.PriorityLevelEnablementLimited,
			Limited: &flowcontrolv1.LimitedPriorityLevelConfiguration{
				NominalConcurrencyShares: new(int32(1)), BorrowingLimitPercent: new(int32(0)),
				LimitResponse: flowcontrolv1.LimitResponse{Type: flowcontrolv1.LimitResponseTypeReject},
			},
		}},
		&flowcontrolv1.FlowSchema{ObjectMeta: level, Spec: flowcontrolv1.FlowSchemaSpec{
			PriorityLevelConfiguration: flowcontrolv1.PriorityLevelConfigurationReference{Name: f.PriorityLevel},
			DistinguisherMethod:        &flowcontrolv1.FlowDistinguisherMethod{Type: flowcontrolv1.FlowDistinguisherMethodByUserType},
			Rules: []flowcontrolv1.PolicyRulesWithSubjects{{
				Subjects: []flowcontrolv1.Subject{{
					Kind: flowcontrolv1.SubjectKindServiceAccount, ServiceAccount: &flowcontrolv1.ServiceAccountSubject{Namespace: own.Namespace, Name: own.Name},
				}},
				ResourceRules: []flowcontrolv1.ResourcePolicyRule{{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}, Namespaces: []string{"*"}}},
			}},
		}},
	} {
		if err := admin.Create(ctx, object); err != nil {
			return "", err
		}
		f.cleanups.add(func() error { return admin.Delete(context.WithoutCancel(ctx), object) })
	}
	token := &authenticationv1.TokenRequest{}
	err := admin.SubResource("token").Create(ctx, account, token)
	return token.Status.Token, err
}

// listSlowly drops the outcome, since most requests are meant to be rejected.
func listSlowly(ctx context.Context, lister *http.Client, url, token string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := lister.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	time.Sleep(floodPause)
	_, _ = io.Copy(io.Discard, response.Body)
}

// Stop ends the flood and removes what was set up for it. It may be called again.
func (f *Flood) Stop() error {
	f.cancel()
	f.running.Wait()
	return f.cleanups.run()
}
