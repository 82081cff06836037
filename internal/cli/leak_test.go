package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/util/keyutil"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// brokenStart is a mistake that ends kube-apiserver. In its flags and its file,
// $KEY, $WORD and $TOKEN stand for secrets and $FILE for the file's path.
type brokenStart struct {
	name, flags, file string
	// says is what the evidence must still tell an operator.
	says string
}

func brokenStarts() []brokenStart {
	const (
		config     = "apiVersion: apiserver.config.k8s.io/v1\nkind: "
		beta       = "apiVersion: apiserver.config.k8s.io/v1beta1\nkind: "
		encryption = config + "EncryptionConfiguration\nresources:\n- resources: [secrets]\n  providers:\n  - "
		kubeconfig = "apiVersion: v1\nkind: Config\ncurrent-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n" +
			"clusters: [{name: a, cluster: {server: 'https://webhook.invalid'}}]\nusers: "
		encrypt = "--encryption-provider-config=$FILE"
	)
	starts := []brokenStart{
		{"two providers", encrypt, encryption + "{identity: {}, aescbc: {keys: [{name: a, secret: '$KEY'}, {name: b, secret: $WORD}]}}", "resources[0].providers[0]: Invalid value"},
		{"a key as a field", encrypt, encryption + "aescbc: {keys: [{name: a, secret:$KEY}]}", "unknown field"},
		{"a key in braces", encrypt, encryption + "aescbc: {keys: [{name: a, secret: {{$KEY}}}]}", "invalid map key"},
		{"a key as an alias", encrypt, encryption + "aescbc: {keys: [{name: a, secret: *$WORD}]}", "unknown anchor"},
		{
			"authentication", "--authentication-config=$FILE",
			config + "AuthenticationConfiguration\njwt: [{issuer: {url: 'https://a:$WORD@issuer.invalid/$TOKEN?a=$KEY', certificateAuthority: '$KEY'}}]", "jwt[0].issuer.url",
		},
		{"authorization", "--authorization-config=$FILE", config + "AuthorizationConfiguration\nauthorizers: [{type: $WORD, name: '$KEY'}]", "authorizers[0]"},
		{"admission", "--admission-control-config-file=$FILE", config + "AdmissionConfiguration\nplugins: [{name: a, $WORD: b, '$KEY': c}]", "unknown field"},
		{"audit policy", "--audit-policy-file=$FILE", "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: $WORD, nonResourceURLs: ['$KEY*a']}]", "rules[0].level"},
		{"egress", "--egress-selector-config-file=$FILE", beta + "EgressSelectorConfiguration\negressSelections: [{name: $WORD, connection: {proxyProtocol: '$KEY'}}]", "egress"},
		{"tracing", "--tracing-config-file=$FILE", beta + "TracingConfiguration\nendpoint: '$WORD://$TOKEN/$KEY'", "tracing"},
		{"tokens", "--token-auth-file=$FILE", "$TOKEN,$WORD\n", "at least 3 columns"},
		{"a signing key", "--service-account-signing-key-file=$FILE", "$KEY", "private key"},
		{"a certificate", "--tls-cert-file=$FILE --tls-private-key-file=$FILE", "-----BEGIN $WORD-----\n$KEY\n-----END $WORD-----\n", "PEM"},
		{"a key as a path", "--client-ca-file=$KEY", "", "no such file or directory"},
		{"a flag's value", "--secure-port=$WORD", "", `"--secure-port" flag`},
		{"a flag's list", "--enable-admission-plugins=$WORD,$TOKEN,$KEY", "", "is unknown"},
		{"an argument", "$TOKEN $KEY", "", "does not take any arguments"},
	}
	for name, flags := range map[string]string{
		"authentication": "--authentication-token-webhook-config-file=$FILE",
		"authorization":  "--authorization-mode=Webhook --authorization-webhook-config-file=$FILE",
		"audit":          "--audit-policy-file=policy.yaml --audit-webhook-config-file=$FILE",
	} {
		starts = append(starts,
			brokenStart{name + " user twice", flags, kubeconfig + "[{name: a, user: {token: '$KEY', password: $WORD}}, {name: a, user: {token: $TOKEN}}]", "duplicate name"},
			brokenStart{name + " key as a path", flags, kubeconfig + "[{name: a, user: {client-certificate: $WORD, client-key: 'a$KEY'}}]", "unable to read client-"},
		)
	}
	return starts
}

func TestNoSecretOfABrokenStartIsReported(t *testing.T) {
	for _, start := range brokenStarts() {
		t.Run(start.name, func(t *testing.T) {
			t.Parallel()
			key := make([]byte, 32)
			_, _ = rand.Read(key)
			// The slashes make the key look like a path.
			encoded := []byte(base64.StdEncoding.EncodeToString(key))
			encoded[0], encoded[20] = '/', '/'
			secrets := map[string]string{"KEY": string(encoded), "WORD": randomLetters(12), "TOKEN": randomLetters(6) + "." + randomLetters(16)}

			log := failToStart(t, start, secrets)
			analyze := exec.CommandContext(t.Context(), "kubectl-loghealth", "analyze", "-o", "json", "-")
			analyze.Stdin = bytes.NewReader(log)
			output, err := analyze.Output()
			var report api.LogHealthReport
			if invalid := json.Unmarshal(output, &report); invalid != nil {
				t.Fatal(errors.Join(err, invalid))
			}

			failed := testcluster.Findings{Type: api.StartupFailed}.In(&report)
			if !slices.ContainsFunc(failed, func(f api.Finding) bool { return f.Active && strings.Contains(f.Evidence, start.says) }) {
				t.Errorf("want a failed start that says %q, got %+v from:\n%s", start.says, failed, log)
			}
			const fragment = 7
			for _, secret := range secrets {
				for i := range len(secret) - fragment + 1 {
					if bytes.Contains(output, []byte(secret[i:i+fragment])) {
						t.Fatalf("a part of %q is in:\n%s", secret, output)
					}
				}
			}
		})
	}
}

func randomLetters(count int) string {
	letters := make([]byte, count)
	_, _ = rand.Read(letters)
	for i := range letters {
		letters[i] = 'a' + letters[i]%26
	}
	return string(letters)
}

// failToStart runs kube-apiserver until it exits, and returns its log.
func failToStart(t *testing.T, start brokenStart, secrets map[string]string) []byte {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "config.yaml")
	expand := strings.NewReplacer("$FILE", file, "$KEY", secrets["KEY"], "$WORD", secrets["WORD"], "$TOKEN", secrets["TOKEN"]).Replace
	program, programErr := testcluster.Program("kube-apiserver")
	address, addressErr := testcluster.FreeAddress()
	signingKey, keyErr := keyutil.MakeEllipticPrivateKeyPEM()
	if err := errors.Join(programErr, addressErr, keyErr,
		os.WriteFile(file, []byte(expand(start.file)), 0o600),
		os.WriteFile(filepath.Join(dir, "sa.key"), signingKey, 0o600),
		os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	host, port, _ := strings.Cut(address, ":")
	flags := []string{
		"--bind-address=" + host, "--secure-port=" + port, "--advertise-address=192.0.2.1", "--cert-dir=.",
		// Each mistake is found before etcd is needed.
		"--etcd-servers=unix://" + filepath.Join(dir, "etcd.sock"), "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=https://kubernetes.default.svc", "--service-account-key-file=sa.key", "--service-account-signing-key-file=sa.key",
	}
	for flag := range strings.FieldsSeq(start.flags) {
		flags = append(flags, expand(flag))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server := exec.CommandContext(ctx, program, flags...)
	server.Dir = dir
	log, err := server.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || !exit.Exited() {
		t.Fatalf("want the server to fail, got %v:\n%s", err, log)
	}
	return log
}
