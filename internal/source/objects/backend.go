package objects

import (
	"cmp"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"hash/crc32"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const admissionPath = "/apis/admissionregistration.k8s.io/v1"

// The objects that declare backends.
var (
	validatingConfigurations = collection[webhookConfiguration]{path: admissionPath, resource: "validatingwebhookconfigurations"}
	mutatingConfigurations   = collection[webhookConfiguration]{path: admissionPath, resource: "mutatingwebhookconfigurations"}
	resourceDefinitions      = collection[resourceDefinition]{path: "/apis/apiextensions.k8s.io/v1", resource: "customresourcedefinitions"}
	apiServices              = collection[apiService]{path: "/apis/apiregistration.k8s.io/v1", resource: "apiservices"}
)

// declarations is all of those objects.
type declarations struct {
	validating, mutating []*item[webhookConfiguration]
	definitions          []*item[resourceDefinition]
	apiServices          []*item[apiService]
}

func (d *declarations) backends() []evidence.Backend {
	return slices.Concat(
		declaredBy(api.KindMutatingWebhookConfiguration, d.mutating), declaredBy(api.KindValidatingWebhookConfiguration, d.validating),
		declaredBy(api.KindCustomResourceDefinition, d.definitions), declaredBy(api.KindAPIService, d.apiServices))
}

func declaredBy[T interface{ backends() []evidence.Backend }](kind api.ObjectKind, items []*item[T]) (all []evidence.Backend) {
	slices.SortFunc(items, func(a, b *item[T]) int { return cmp.Compare(a.Name, b.Name) })
	for _, object := range items {
		for _, b := range object.body.backends() {
			b.Name, b.Configuration = cmp.Or(b.Name, object.Name), api.ObjectReference{Kind: kind, Name: object.Name}
			b.Changed = later(b.Changed, object.CreationTimestamp.Time)
			all = append(all, b)
		}
	}
	return all
}

type clientConfig struct {
	URL     string
	Service *struct {
		Namespace, Name string
		Port            int32
	}
	CABundle caBundle
}

func (c *clientConfig) backend(name string) evidence.Backend {
	const defaultPort = 443
	b := evidence.Backend{Name: name, URL: c.URL, CA: evidence.CABundle(c.CABundle)}
	if s := c.Service; s != nil {
		b.Service, b.Port = api.ObjectReference{Kind: api.KindService, Namespace: s.Namespace, Name: s.Name}, cmp.Or(s.Port, defaultPort)
	}
	return b
}

// caBundle keeps the dates of a bundle, and drops its kilobytes.
type caBundle evidence.CABundle

func (c *caBundle) UnmarshalJSON(data []byte) error {
	var bundle []byte
	if err := json.Unmarshal(data, &bundle); err != nil || len(bundle) == 0 {
		return err
	}
	// Like the API server, this skips a damaged certificate and uses the others.
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && certificate.NotAfter.After(c.NotAfter) {
			c.Certificate = evidence.Certificate{NotBefore: certificate.NotBefore, NotAfter: certificate.NotAfter}
		}
	}
	c.Sum, c.Invalid = crc32.ChecksumIEEE(bundle), c.NotAfter.IsZero()
	return nil
}

type webhookConfiguration struct{ Webhooks []webhook }

type webhook struct {
	Name, FailurePolicy               string
	ClientConfig                      clientConfig
	Rules                             []rule
	NamespaceSelector, ObjectSelector metav1.LabelSelector
	MatchConditions                   []struct{}
}

type rule struct {
	Operations, APIGroups, Resources []string
	Scope                            string
}

func (c webhookConfiguration) backends() (all []evidence.Backend) {
	for i := range c.Webhooks {
		w := &c.Webhooks[i]
		b := w.ClientConfig.backend(w.Name)
		b.Idle, b.FailsOpen, b.Admits = len(w.Rules) == 0, w.FailurePolicy == "Ignore", w.admits()
		all = append(all, b)
	}
	return all
}

// admits claims nothing of a webhook with match conditions, which may exempt any request.
func (w *webhook) admits() evidence.Admits {
	namespaces, badNamespaces := metav1.LabelSelectorAsSelector(&w.NamespaceSelector)
	objects, badObjects := metav1.LabelSelectorAsSelector(&w.ObjectSelector)
	if len(w.MatchConditions) > 0 || badNamespaces != nil || badObjects != nil {
		return evidence.Admits{}
	}
	return evidence.Admits{
		Pods:       w.matches("CREATE", "", "pods", "Namespaced"),
		Nodes:      w.matches("CREATE", "", "nodes", "Cluster") || w.matches("UPDATE", "", "nodes", "Cluster") || w.matches("UPDATE", "", "nodes/status", "Cluster"),
		Leases:     w.matches("UPDATE", "coordination.k8s.io", "leases", "Namespaced"),
		Namespaces: namespaces, Objects: objects,
	}
}

func (w *webhook) matches(operation, group, resource, scope string) bool {
	covers := func(want string, patterns ...string) bool {
		return slices.Contains(patterns, want) || slices.Contains(patterns, "*")
	}
	resource, subresource, _ := strings.Cut(resource, "/")
	return slices.ContainsFunc(w.Rules, func(r rule) bool {
		return covers(operation, r.Operations...) && covers(group, r.APIGroups...) && covers(scope, cmp.Or(r.Scope, "*")) &&
			slices.ContainsFunc(r.Resources, func(pattern string) bool {
				main, sub, _ := strings.Cut(pattern, "/")
				return covers(resource, main) && covers(subresource, sub)
			})
	})
}

type resourceDefinition struct {
	Spec struct {
		Group      string
		Names      struct{ Kind string }
		Versions   []struct{}
		Conversion struct {
			Webhook *struct{ ClientConfig clientConfig }
		}
	}
}

func (d resourceDefinition) backends() []evidence.Backend {
	hook := d.Spec.Conversion.Webhook
	if hook == nil {
		return nil
	}
	b := hook.ClientConfig.backend(d.Spec.Names.Kind + "." + d.Spec.Group)
	b.Idle = len(d.Spec.Versions) < 2
	return []evidence.Backend{b}
}

type condition struct {
	Type, Status, Message string
	LastTransitionTime    metav1.Time
}

type apiService struct {
	Spec   clientConfig
	Status struct{ Conditions []condition }
}

func (s apiService) backends() []evidence.Backend {
	if s.Spec.Service == nil { // the API server serves it itself
		return nil
	}
	b := s.Spec.backend("")
	for _, c := range s.Status.Conditions {
		if c.Type == "Available" {
			b.Unavailable, b.Changed = c.Status == string(metav1.ConditionFalse), c.LastTransitionTime.Time
		}
	}
	return []evidence.Backend{b}
}
