package redact_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
)

var usefulErrors = []string{
	"open /etc/kubernetes/pki/apiserver-etcd-client.crt: no such file or directory",
	"open acme/absent.crt: no such file or directory",
	"mkdir /var/run/kubernetes: permission denied",
	"failed to listen on 0.0.0.0:6443: listen tcp 0.0.0.0:6443: bind: address already in use",
	"listen tcp [::1]:6443: bind: address already in use",
	"read tcp 192.0.2.1:4000->192.0.2.2:2379: i/o timeout",
	"dial tcp: lookup db1.acme.example on 192.0.2.53:53: no such host",
	`enable-admission-plugins plugin "PodSecurityPolicy" is unknown`,
	"token file '/etc/kubernetes/tokens.csv' must have at least 3 columns",
	"unknown flag: --token-auth-fil",
	"unrecognized feature gate: RemoveSelfLink",
	"[--etcd-servers must be specified, --secure-port 70000 must be between 1 and 100]",
	`PostStartHook "rbac/bootstrap-roles" failed: unable to initialize roles: timed out waiting for the condition`,
	`PostStartHook "start-service-ip-repair-controllers" failed: unable to perform initial IP and Port allocation check`,
	"jwt[0].issuer.certificateAuthority: Required value",
	`no kind "EncryptionConfig" is registered for version "apiserver.config.k8s.io/v1"`,
	"yaml: line 1204: did not find expected key",
	"fatal error: concurrent map read and map write",
	"fatal error: all goroutines are asleep - deadlock",
	`container "kube-apiserver" in pod "kube-apiserver" is waiting to start: CrashLoopBackOff`,
	"failed to create fsnotify watcher: too many open files",
	"the stream went silent while the log grew",
	"the node's clock was set back",
	"/readyz: [-]etcd failed",
	"etcd client request failed: code = DeadlineExceeded",
	"gRPC could not connect: x509: certificate has expired or is not yet valid",
	"renewing the server's own lease failed: EOF",
	"panic, with a value that is not shown",
}

func TestLineKeepsWhatAnOperatorNeeds(t *testing.T) {
	for _, text := range usefulErrors {
		if got := redact.Line(text, 200); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

func TestLineDropsValuesEvenOfKnownWords(t *testing.T) {
	for text, want := range map[string]string{
		"first\nsecond": "first",
		`Get "https://admin:a/b@a.example.com/key?key=open": EOF`: `Get "https://a.example.com": EOF`,
		`parse "https://admin:1234": invalid port`:                "parse ...: invalid port",
		`User "admin" cannot list pods`:                           "User ... cannot list pods",
		"as system:serviceaccount:ns:ci, or alice@example.com":    "as ..., or ...",
		"key /registry/secrets/default/token: bad":                "key ...: bad",
		"bad --token=secret given":                                "bad --token=... given",
		`Invalid value: "open \" the file": too short`:            "Invalid value: ...: too short",
		`Invalid value: "open the file`:                           "Invalid value: ...",
		"cannot unmarshal `secret` into string":                   "cannot unmarshal ... into string",
		"got {user {open} the} file} in map[a:b secret c] twice":  "got ... in ... twice",
		"got {user secret":                                        "got ...",
		"got byte{1, 2} or [x 20 30 40] or 123456":                "got ... or ... or ...",
		"open /etc/kubernetes/Zq8/file/x=: denied":                "open /etc/kubernetes/...: denied",
		"open /etc/Zq8Xw/sa.key: denied":                          "open /etc/.../sa.key: denied",
		`unknown field "resources[0].hunter"`:                     `unknown field "resources[0]..."`,
		strings.Repeat("failed ", 40):                             strings.Repeat("failed ", 28) + "...",
	} {
		if got := redact.Line(text, 200); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// quotingErrors have a place for a secret.
var quotingErrors = []string{
	`error while parsing file: resources[0].providers[0]: Invalid value: {"AESGCM":null,"AESCBC":{"Keys":[{"Name":"key1","Secret":"%s"}]},"Identity":{}}: more than one provider`,
	`Invalid value: config.ProviderConfiguration{AESCBC:(*config.AESConfiguration){Keys:[]config.Key{Name:"a", Secret:%q}}}: bad`,
	`Invalid value: {"Keys":[{"Name":"key1"},{"Secret":"%s`,
	`error converting *[]NamedAuthInfo into *map[string]*api.AuthInfo: duplicate name "a" in list: [{a { [] [] %s  [] map[] <nil>}}]`,
	"yaml: invalid map key: map[interface {}]interface {}{%q:interface {}(nil)}",
	"cannot unmarshal !!str `%s` into v1.Config",
	"yaml: unknown anchor '%s' referenced",
	`strict decoding error: unknown field "resources[0].%s"`,
	"unable to read client-key /etc/kubernetes/%[1]s for a due to open /etc/kubernetes/%[1]s: file name too long",
	"open %s: no such file or directory",
	`Get "https://admin:%[1]s@example.com/%[1]s?token=%[1]s": EOF`,
	`invalid argument %q for "--v" flag`,
	"bad flag --token=%s",
	"panic: %s [recovered]",
	`unbalanced" %s "quote`,
}

func randomSecrets(random *rand.ChaCha8) []string {
	key := make([]byte, 32)
	_, _ = random.Read(key)
	letters := make([]byte, len(key))
	for i, b := range key {
		letters[i] = 'a' + b%26
	}
	encoded := base64.StdEncoding.EncodeToString(key)
	return []string{
		encoded, "/" + encoded[:9] + "/" + encoded[9:], base64.RawURLEncoding.EncodeToString(key), hex.EncodeToString(key),
		string(letters[:10]), fmt.Sprintf("%s.%s", letters[:6], letters[6:22]), fmt.Sprintf("%s.%s.%s", letters[:8], letters[8:16], letters[16:24]),
	}
}

func TestLineGivesTheSameForEverySecret(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for _, format := range quotingErrors {
		want := redact.Line(fmt.Sprintf(format, "Zq8Xw"), api.MaxTextLength)
		for range 200 {
			for _, secret := range randomSecrets(random) {
				got := redact.Line(fmt.Sprintf(format, secret), api.MaxTextLength)
				if got != want || strings.Contains(got, "Zq8") {
					t.Fatalf("with %q: got %q, want %q", secret, got, want)
				}
			}
		}
	}
}

func FuzzLine(f *testing.F) {
	for _, text := range append(usefulErrors, quotingErrors...) {
		f.Add(text, uint8(len(text)/2), uint8(len(text)))
	}
	f.Fuzz(func(t *testing.T, text string, at, room uint8) {
		const secret = "Zq8XwJ4vQz7KxYq2"
		cut, limit := min(int(at), len(text)), 3+int(room)
		for _, text := range []string{text, text[:cut] + secret + text[cut:]} {
			got := redact.Line(text, limit)
			if strings.Contains(got, secret[4:10]) || redact.Printable(got, limit) != got {
				t.Errorf("%q: got %q", text, got)
			}
			if again := redact.Line(got, limit); again != got {
				t.Errorf("%q: got %q, and then %q", text, got, again)
			}
		}
	})
}
