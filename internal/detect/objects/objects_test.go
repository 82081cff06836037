package objects

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
	"loghealth.dev/loghealth/internal/evidence"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// scene is a webhook with one pod, which is not ready.
type scene struct {
	backend    evidence.Backend
	service    evidence.Service
	backing    evidence.Backing
	namespaces map[string]labels.Set
}

func newScene(edit func(*scene)) (*evidence.Objects, *evidence.Backend) {
	deployment := api.ObjectReference{Kind: api.KindDeployment, Namespace: "ns", Name: "app"}
	s := scene{
		backend: evidence.Backend{
			Name: "hook", Configuration: api.ObjectReference{Kind: api.KindMutatingWebhookConfiguration, Name: "hooks"},
			Service: api.ObjectReference{Kind: api.KindService, Namespace: "ns", Name: "svc"}, Port: 443,
			Admits: evidence.Admits{Namespaces: labels.Everything(), Objects: labels.Everything()},
		},
		service: evidence.Service{Selector: labels.Set{"app": "x"}, Ports: []evidence.ServicePort{{Port: 443, Target: "8443"}}},
		backing: evidence.Backing{
			Workloads: []evidence.Workload{{ObjectReference: deployment, PodLabels: labels.Set{"app": "x"}}},
			Pods:      []evidence.BackingPod{{Owner: deployment, Containers: []evidence.Container{{Name: "c", Image: "x:v2"}}}},
		},
	}
	edit(&s)
	return &evidence.Objects{
		Backends: []evidence.Backend{s.backend}, Services: map[api.ObjectReference]evidence.Service{s.backend.Service: s.service},
		Answers: evidence.Answers{Backing: map[api.ObjectReference]*evidence.Backing{s.backend.Service: &s.backing}, NamespaceLabels: s.namespaces},
	}, &s.backend
}

func (s *scene) container() *evidence.Container { return &s.backing.Pods[0].Containers[0] }

func (s *scene) ready() {
	s.service.HasReady, s.service.Ports[0].HasReady, s.backing.Pods[0].Ready = true, true, true
}

func selector(text string) labels.Selector {
	parsed, err := labels.Parse(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func expectWords(t *testing.T, f *api.Finding, want string) {
	t.Helper()
	if got := catalog.Describe(f, catalog.Present); got != "hook is failing closed: "+want {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
	if step := catalog.NextStep(f); step.Advice == "" || step.Command == "" || strings.ContainsAny(step.String(), "{}") {
		t.Errorf("the hint for %q is %q", want, step)
	}
}

func TestFaults(t *testing.T) {
	const deadlock = "deadlock: Deployment ns/app cannot create the pods that serve it, because MutatingWebhookConfiguration hooks refuses them"
	for _, test := range []struct {
		want string
		edit func(*scene)
	}{
		{"", (*scene).ready},
		{"", func(s *scene) { s.service = evidence.Service{External: true} }},
		{"", func(s *scene) { s.backend.Configuration.Kind = api.KindAPIService }},
		{"Service ns/svc is gone, but MutatingWebhookConfiguration hooks still calls it", func(s *scene) { s.service = evidence.Service{Missing: true} }},
		{"Service ns/svc has no port 9443", func(s *scene) { s.ready(); s.backend.Port = 9443 }},
		{"Service ns/svc leads to port 8443, which its pods do not declare", func(s *scene) { s.service.HasReady = true }},
		{"Service ns/svc has no ready endpoints", func(s *scene) { s.backing = evidence.Backing{Unreadable: true} }},
		{"the selector of Service ns/svc matches no pod or workload (app=x)", func(s *scene) { s.backing = evidence.Backing{} }},
		{"Deployment ns/app is scaled to zero", func(s *scene) { s.backing.Workloads[0].ScaledToZero, s.backend.Admits.Pods = true, true }},
		{"Deployment ns/app has no pods", func(s *scene) { s.backing.Pods = nil }},
		{"Deployment ns/app has no pods", func(s *scene) {
			s.backing.Pods, s.backend.Admits.Pods, s.backend.Admits.Objects = nil, true, selector("app!=x")
		}},
		{deadlock, func(s *scene) { s.backing.Pods, s.backend.Admits.Pods = nil, true }},
		{deadlock, func(s *scene) { s.backing.Workloads[0].RefusedBy = "hook" }},
		{"Deployment ns/app is not ready", func(s *scene) { s.backing.Workloads[0].RefusedBy, s.backend.FailsOpen = "hook", true }},
		{"Deployment ns/app is not ready", func(s *scene) { s.container().LastExit.OOMKilled, s.backend.Admits.Pods = true, true }},
		{"Deployment ns/app crash-loops (out of memory)", func(s *scene) { s.container().Failing, s.container().LastExit.OOMKilled = true, true }},
		{"Deployment ns/app crash-loops (container c exits with code 2)", func(s *scene) { s.container().Failing, s.container().LastExit.Code = true, 2 }},
		{"Deployment ns/app cannot pull its image (x:v2)", func(s *scene) { s.container().Waiting = "ImagePullBackOff" }},
		{"Deployment ns/app cannot start its container (RunContainerError)", func(s *scene) { s.container().Waiting = "RunContainerError" }},
		{"Deployment ns/app cannot be scheduled", func(s *scene) { s.backing.Pods[0].Unschedulable = true }},
		{"the CA bundle of MutatingWebhookConfiguration hooks holds no certificate", func(s *scene) { s.ready(); s.backend.CA.Invalid = true }},
	} {
		o, b := newScene(test.edit)
		switch fault := FaultsIn(o).Of(b, now); {
		case (fault == nil) != (test.want == ""):
			t.Errorf("the fault is %v, want %q", fault, test.want)
		case fault != nil:
			expectWords(t, &api.Finding{Type: api.WebhookFailedClosed, Subject: b.Name, CausedBy: fault.Chain}, test.want)
			if !ShowsFault(fault.Chain) {
				t.Errorf("the repair of %q would go unnoticed", test.want)
			}
		}
	}
}

func TestCallsThatFailThoughAPodIsReady(t *testing.T) {
	for _, test := range []struct {
		cause          api.Cause
		evidence, want string
		ports          []string
		diedAgo        time.Duration
	}{
		{cause: api.CauseTimeout, want: "Deployment ns/app is ready, but the control plane gets no answer from it in time"},
		{cause: api.CauseConnectionRefused, diedAgo: time.Hour, want: "Deployment ns/app is ready, but connections to its port 8443 are refused"},
		{cause: api.CauseConnectionRefused, ports: []string{"9443"}, want: "Service ns/svc leads to port 8443, which its pods do not declare"},
		{cause: api.CauseConnectionClosed, diedAgo: time.Second, want: "Deployment ns/app crash-loops (out of memory)"},
		{cause: api.CauseTLS, evidence: "x509: certificate is valid for other names", want: "Deployment ns/app serves a certificate that is not valid (for other names)"},
		{cause: api.CauseBadResponse, want: "bad response"},
	} {
		o, b := newScene(func(s *scene) {
			s.ready()
			s.backing.Pods[0].Ports = test.ports
			s.container().Failing, s.container().LastExit = test.diedAgo > 0, evidence.Exit{OOMKilled: true, Finished: now.Add(-test.diedAgo)}
		})
		f := &api.Finding{Type: api.WebhookFailedClosed, Subject: b.Name, Cause: test.cause, Evidence: test.evidence}
		f.LastSeen.Time = now
		f.CausedBy = ExplainCalls(o, b, f)
		expectWords(t, f, test.want)
	}
}

func TestWhatCanDeadlock(t *testing.T) {
	const name = "kubernetes.io/metadata.name"
	known := map[string]labels.Set{"ns": {name: "ns", "exempt": "yes"}, "kube-system": {name: "kube-system"}}
	for _, test := range []struct {
		admits              evidence.Admits
		namespaces, objects string
		failsOpen           bool
		labels              map[string]labels.Set
		want                api.Cause
	}{
		{admits: evidence.Admits{Pods: true}, want: api.CauseBlocksOwnPods},
		{admits: evidence.Admits{Pods: true}, failsOpen: true},
		{admits: evidence.Admits{Pods: true}, objects: "inject=true"},
		{admits: evidence.Admits{Pods: true}, objects: "app!=x", want: api.CauseBlocksKubeSystem},
		{admits: evidence.Admits{Pods: true}, namespaces: name + " notin (ns,kube-system)"},
		{admits: evidence.Admits{Pods: true}, namespaces: "!exempt"},
		{admits: evidence.Admits{Pods: true}, namespaces: "!exempt", labels: known, want: api.CauseBlocksKubeSystem},
		{admits: evidence.Admits{Pods: true}, namespaces: "inject=true", labels: known},
		{admits: evidence.Admits{Nodes: true}, namespaces: "inject=true", want: api.CauseBlocksNodes},
		{admits: evidence.Admits{Leases: true}, namespaces: name + "!=kube-system", want: api.CauseBlocksLeases},
		{},
	} {
		var got api.Cause
		if risk := CanDeadlock(newScene(func(s *scene) {
			test.admits.Namespaces, test.admits.Objects = selector(test.namespaces), selector(test.objects)
			s.backend.Admits, s.backend.FailsOpen, s.namespaces = test.admits, test.failsOpen, test.labels
		})); risk != nil {
			got = risk.Cause
		}
		if got != test.want {
			t.Errorf("%+v gives %q", test, got)
		}
	}
}
