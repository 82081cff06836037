package apiserver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loghealth.dev/loghealth/internal/detect/apiserver"
)

func version(number string) line { return printf("I server.go", "Version: "+number) }
func flag(name, value string) line {
	return printf("I flags.go", fmt.Sprintf("FLAG: --%s=%q", name, value))
}
func exit(err string) line { return structured("E run.go", "command failed", "err", err) }

var (
	externalHost = printf("I options.go", "external host was not specified, using 192.0.2.1")
	configured   = printf("I instance.go", "Using reconciler: lease").later(time.Second)
	serving      = printf("I secure_serving.go", "Serving securely on [::]:6443").later(time.Second)
	bootstrapped = printf("I storage_scheduling.go", "all system priority classes are created successfully or already exist.").later(time.Second)
	shuttingDown = printf("I controller.go", "Shutting down kubernetes service endpoint reconciler")
	noLeases     = printf("F instance.go", "Error creating leases: error creating storage factory: context deadline exceeded").later(20 * time.Second)

	begun   = version("v1.34.3")
	started = []line{externalHost, begun, configured, serving, bootstrapped}
)

func afterStart(lines ...line) []line { return slices.Concat(started, lines) }

func TestFailedStarts(t *testing.T) {
	const failed = "StartupFailed cp1 "
	const noEtcd = "EtcdError etcd Unreachable; " + failed + "EtcdUnreachable"
	badFlag := raw("Error: unknown flag: --a")
	check(t,
		tell("no etcd", noEtcd, begun, noLeases),
		tell("no etcd in 1.25", noEtcd, begun, exit("context deadline exceeded")),
		tell("no etcd, in an older release's last lines", atEndpoint+"Unreachable; "+noEtcd, dialFailed("127.0.0.1:2379", refusedDial), raw("Error: context deadline exceeded")),
		tell("no etcd in 1.37", noEtcd, begun, printf("F instance.go", "Error creating leases: error creating storage factory: etcd grpc connection not ready")),
		tell("the endpoint and cause that were last seen", atEndpoint+"TLS (expected); "+atEndpoint+"TLS; "+failed+"EtcdTLS",
			begun, dialFailed("127.0.0.1:2379", "authentication handshake failed: remote error: tls: bad certificate"), noLeases),
		tell("another deadline", failed+"Other", begun, exit(`Get "https://id.example.com": context deadline exceeded`)),
		tell("etcd's certificate is missing", failed+"MissingFile",
			begun, printf("F instance.go", "Error creating leases: error creating storage factory: open etcd/ca.crt: no such file or directory")),
		tell("a port in use", failed+"PortInUse", begun, exit("failed to create listener: listen tcp 0.0.0.0:6443: bind: address already in use")),
		tell("a bad value", failed+"InvalidConfiguration", externalHost, exit(`enable-admission-plugins plugin "A" is unknown`)),
		tell("a bad flag", failed+"InvalidConfiguration", badFlag),
		tell("a bad flag, said twice by k3s", failed+"InvalidConfiguration", badFlag, badFlag),
		tell("a crash loop", failed+"InvalidConfiguration; "+failed+"InvalidConfiguration", badFlag, badFlag.later(10*time.Second)),
		tell("a bad flag after a good run", failed+"InvalidConfiguration", afterStart(shuttingDown, badFlag)...),
		tell("a hook", failed+"PostStartHookFailed",
			afterStart(printf("F hooks.go", `PostStartHook "start-service-ip-repair-controllers" failed: unable to perform initial IP and Port allocation check`))...),
		tell("a hook of older releases", failed+"PostStartHookFailed",
			begun, printf("F controller.go", "Unable to perform initial IP allocation check: unable to refresh the service IP block")),
		tell("a panic", failed+"Panic; Panic pod.(*strategy).Validate", begun, raw("panic: boom\n\n"+crashStack)),
		tell("a panic after the start", "Panic pod.(*strategy).Validate", afterStart(raw("panic: boom\n\n"+crashStack))...),
		tell("a wrapper's complaint", "? Error", afterStart(raw("Error: cannot rotate the log"))...),
		tell("the kubelet of the same process", "? command failed", afterStart(exit("failed to run Kubelet: swap is on"))...),
		tell("etcd starts and stops beside the server", atEndpoint+"Unreachable (expected); "+atEndpoint+"Unreachable; "+atEndpoint+"Unreachable (expected)",
			begun, dialFailed("127.0.0.1:2379", refusedDial), serving, dialFailed("127.0.0.1:2379", refusedDial), shuttingDown, dialFailed("127.0.0.1:2379", refusedDial)),
	)
	// JSON logs do not show that a record is fatal.
	found, _ := formats["text"].detect(nil, begun, printf("F instance.go", "Reconciler not implemented: a"))
	if want := []string{failed + "Other"}; !slices.Equal(found.reports, want) {
		t.Errorf("an unknown fatal error: got %q, want %q", found.reports, want)
	}
}

func TestWhatIsKnownOfTheRun(t *testing.T) {
	describe := func(found *sink, state *apiserver.State) string {
		s := &found.instance
		parts := []string{fmt.Sprintf("%d starts", s.Starts), state.Process.Version}
		for _, m := range s.Run.Milestones {
			parts = append(parts, fmt.Sprintf("%s %s", m.Name, m.After.Round(time.Second)))
		}
		for i, set := range []bool{state.Process.TracesOn, s.Run.Stopping, s.Run.Closed} {
			if set {
				parts = append(parts, []string{"traces", "stopping", "closed"}[i])
			}
		}
		return strings.Join(parts, ", ") + " " + s.Run.WaitingFor
	}
	const whole = "1 starts, v1.34.3, Configured 1s, Serving 2s, Bootstrapped 3s"
	flags := func(name, value string) []line {
		return []line{flag("admission-control", "[]"), flag("admission-control-config-file", ""), flag(name, value), externalHost, begun}
	}
	for _, s := range []story{
		tell("a whole start", whole+" ", started...),
		tell("another component serves too", whole+" ", afterStart(serving)...),
		tell("a controller stops during every start", whole+" ", afterStart(printf("I a.go", "Shutting down kubernetes-service-cidr-controller"))...),
		tell("a shutdown", whole+", stopping, closed ", afterStart(shuttingDown, printf("I secure_serving.go", "Stopped listening on [::]:6443"))...),
		tell("a restart", "2 starts, v1.35.0 ", afterStart(shuttingDown, version("v1.35.0"))...),
		tell("a restart before any milestone", "2 starts, v1.34.3 ", begun, begun),
		tell("a start that waits", "1 starts, v1.34.3 etcd,informer-sync", begun, printf("I healthz.go", "etcd,informer-sync check failed: readyz")),
		tell("1.30 logs traces", "1 starts, v1.30.14+k3s1, traces ", version("v1.30.14+k3s1")),
		tell("1.31 does not", "1 starts, v1.31.0-eks-1 ", version("v1.31.0-eks-1")),
		tell("--v=1", "1 starts, v1.34.3 ", flags("v", "1")...),
		tell("--v=2", "1 starts, v1.34.3, traces ", flags("v", "2")...),
		tell("--vmodule", "1 starts, v1.34.3, traces ", flags("vmodule", "httplog=3,tra*=2")...),
		tell("--vmodule for another file", "1 starts, v1.34.3 ", flags("vmodule", "httplog=3")...),
		tell("another component's --v", "1 starts, v1.34.3 ", begun, flag("v", "2")),
		tell("a trace", "1 starts, v1.34.3, traces ", begun, traced(`"Get"`)),
	} {
		for name, f := range formats {
			if got := describe(f.detect(nil, s.lines...)); got != s.want {
				t.Errorf("%s, as %s: got %q, want %q", s.name, name, got, s.want)
			}
		}
	}
}
