package testcluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const webhookLabel = "test.loghealth.dev/webhook"

// A webhook repeats what a ConfigMap holds under these keys, as a policy engine quotes the object that it judges.
const (
	echoInAnnotation = "echo-in-annotation"
	echoInError      = "echo-in-error"
)

// WebhookOptions describe a validating webhook.
type WebhookOptions struct {
	// Name must have three segments or more, as in policy.example.com.
	Name string
	// FailOpen sets failurePolicy to Ignore rather than Fail.
	FailOpen bool
	// TimeoutSeconds defaults to 10.
	TimeoutSeconds int32
}

// Webhook is a real admission webhook on a loopback port. Only Call invokes it,
// so the number of calls is known exactly.
type Webhook struct {
	Name string

	client client.Client
	server tlsServer
	delay  atomic.Int64
	denies atomic.Bool
	called atomic.Bool
}

// StartWebhook registers a webhook that allows everything, and waits until the
// API server uses it. The caller must Remove it.
func StartWebhook(ctx context.Context, c client.Client, options WebhookOptions) (*Webhook, error) {
	w := &Webhook{Name: options.Name, client: c}
	// With no connection to reuse, every call to a broken webhook fails in the same way.
	w.server = tlsServer{handler: http.HandlerFunc(w.review), freshConnections: true}
	if err := w.server.start(); err != nil {
		return nil, err
	}
	if err := w.register(ctx, options); err != nil {
		return nil, errors.Join(err, w.server.stop())
	}
	return w, nil
}

func (w *Webhook) register(ctx context.Context, options WebhookOptions) error {
	pair, err := loopbackCertificate()
	if err != nil {
		return err
	}
	policy := registrationv1.Fail
	if options.FailOpen {
		policy = registrationv1.Ignore
	}
	err = w.client.Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: w.Name},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:           w.Name,
			ClientConfig:   registrationv1.WebhookClientConfig{URL: new("https://" + loopbackAddress(w.server.port)), CABundle: pair.cert},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{webhookLabel: w.Name}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"configmaps"}},
			}},
			FailurePolicy:           &policy,
			TimeoutSeconds:          new(cmp.Or(options.TimeoutSeconds, 10)),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	})
	if err != nil {
		return err
	}
	return Eventually(ctx, time.Minute, func(ctx context.Context) error {
		if err := w.Call(ctx); err != nil || w.called.Load() {
			return err
		}
		return errors.New("the API server does not call the webhook")
	})
}

// Call has the API server call the webhook once, and returns what a client would
// be told. The request is a dry run, so nothing is stored.
func (w *Webhook) Call(ctx context.Context) error {
	return w.client.Create(ctx, w.selected(nil), client.DryRunAll)
}

// selected returns an object whose creation invokes the webhook.
func (w *Webhook) selected(data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{Data: data, ObjectMeta: metav1.ObjectMeta{
		Namespace: metav1.NamespaceDefault,
		Name:      "webhook-call",
		Labels:    map[string]string{webhookLabel: w.Name},
	}}
}

// MoveTo has the API server call a Backend instead, and waits until such a call has failed.
func (w *Webhook) MoveTo(ctx context.Context, backend *Backend) error {
	var configuration registrationv1.ValidatingWebhookConfiguration
	if err := w.client.Get(ctx, client.ObjectKey{Name: w.Name}, &configuration); err != nil {
		return err
	}
	target := &configuration.Webhooks[0].ClientConfig
	target.URL, target.Service = nil, &registrationv1.ServiceReference{Namespace: backend.Namespace, Name: backend.Name}
	if err := w.client.Update(ctx, &configuration); err != nil {
		return err
	}
	return Eventually(ctx, time.Minute, func(ctx context.Context) error {
		if w.Call(ctx) == nil {
			return errors.New("a request got past a webhook that has no endpoint")
		}
		return nil
	})
}

// Break makes the webhook refuse connections.
func (w *Webhook) Break() error {
	return w.server.stop()
}

// Delay makes the webhook take that long to answer.
func (w *Webhook) Delay(delay time.Duration) {
	w.delay.Store(int64(delay))
}

// Deny makes the webhook reject every request, which is not a failure.
func (w *Webhook) Deny() {
	w.denies.Store(true)
}

// Repair ends Break, Delay and Deny.
func (w *Webhook) Repair() error {
	w.delay.Store(0)
	w.denies.Store(false)
	return w.server.start()
}

// Remove stops the webhook and deletes its configuration.
func (w *Webhook) Remove(ctx context.Context) error {
	configuration := &registrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: w.Name}}
	return errors.Join(w.client.Delete(ctx, configuration), w.server.stop())
}

func (w *Webhook) review(response http.ResponseWriter, request *http.Request) {
	var review admissionv1.AdmissionReview
	var object corev1.ConfigMap
	if json.NewDecoder(request.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &object) != nil {
		http.Error(response, "not an AdmissionReview", http.StatusBadRequest)
		return
	}
	w.called.Store(true)
	// A caller that is hanging up may still read the answer, and an empty one would be the webhook's fault.
	_ = Sleep(request.Context(), time.Duration(w.delay.Load()))
	if text, ok := object.Data[echoInError]; ok {
		http.Error(response, text, http.StatusForbidden)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: !w.denies.Load()}
	if text, ok := object.Data[echoInAnnotation]; ok {
		review.Response.AuditAnnotations = map[string]string{text: "seen"}
	}
	response.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(response).Encode(review)
}
