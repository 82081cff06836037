package testcluster

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const clusterInfo = "cluster-info"

// strangerClients are the identities that Strangers use.
type strangerClients struct {
	// anonymous may read cluster-info, as in every kubeadm cluster.
	anonymous rawClient
	// tenant may create and patch ConfigMaps in one namespace.
	tenant rawClient
	// expired presents an expired certificate that it signed itself.
	expired rawClient
}

func newStrangerClients(ctx context.Context, config *rest.Config, admin client.Client, undo *cleanups) (*strangerClients, error) {
	token, err := grantStrangers(ctx, admin, undo)
	if err != nil {
		return nil, err
	}
	pair, err := expiredCertificate()
	if err != nil {
		return nil, err
	}
	anonymous, tenant, expired := rest.AnonymousClientConfig(config), rest.AnonymousClientConfig(config), rest.AnonymousClientConfig(config)
	tenant.BearerToken = token
	expired.CertData, expired.KeyData = pair.cert, pair.key

	c := &strangerClients{}
	for raw, identity := range map[*rawClient]*rest.Config{&c.anonymous: anonymous, &c.tenant: tenant, &c.expired: expired} {
		raw.server = strings.TrimSuffix(config.Host, "/")
		if raw.client, err = rest.HTTPClientFor(identity); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// grantStrangers returns the tenant's token.
func grantStrangers(ctx context.Context, admin client.Client, undo *cleanups) (string, error) {
	const name = "strangers"
	public, own := metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: name}, metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}
	role := rbacv1.RoleRef{Kind: "Role", Name: name}
	account := &corev1.ServiceAccount{ObjectMeta: own}
	for _, object := range []client.Object{
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: clusterInfo}},
		&rbacv1.Role{ObjectMeta: public, Rules: []rbacv1.PolicyRule{
			{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{clusterInfo}},
		}},
		&rbacv1.RoleBinding{ObjectMeta: public, RoleRef: role, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "system:anonymous"}}},
		account,
		&rbacv1.Role{ObjectMeta: own, Rules: []rbacv1.PolicyRule{
			{Verbs: []string{"create", "patch"}, APIGroups: []string{""}, Resources: []string{"configmaps"}},
		}},
		&rbacv1.RoleBinding{ObjectMeta: own, RoleRef: role, Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: own.Namespace, Name: name}}},
	} {
		// A cluster may have a cluster-info of its own, which must stay.
		if err := admin.Create(ctx, object); err == nil {
			undo.add(func() error { return admin.Delete(context.WithoutCancel(ctx), object) })
		} else if !apierrors.IsAlreadyExists(err) {
			return "", err
		}
	}
	token := &authenticationv1.TokenRequest{}
	err := admin.SubResource("token").Create(ctx, account, token)
	return token.Status.Token, err
}

func expiredCertificate() (keyPair, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return keyPair{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: madeUp},
		NotBefore:   time.Now().Add(-48 * time.Hour),
		NotAfter:    time.Now().Add(-24 * time.Hour),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return keyPair{}, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	return keyPair{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})}, err
}

// rawClient sends a request once and as it is given, and drops the outcome.
// client-go would retry, and would itself hang up at the time in ?timeout.
type rawClient struct {
	server string
	client *http.Client
}

func (c rawClient) get(ctx context.Context, path string) {
	c.send(ctx, http.MethodGet, path, "", nil)
}

// dryRun asks to create a ConfigMap. query is empty, or starts with &.
func (c rawClient) dryRun(ctx context.Context, object *corev1.ConfigMap, query string) {
	if body, err := json.Marshal(object); err == nil {
		c.send(ctx, http.MethodPost, "/api/v1/namespaces/"+object.Namespace+"/configmaps?dryRun=All"+query, "application/json", body)
	}
}

func (c rawClient) send(ctx context.Context, method, path, contentType string, body []byte) {
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", contentType)
	response, err := c.client.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
}
