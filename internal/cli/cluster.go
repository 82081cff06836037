package cli

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the same ways to log in as kubectl
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/redact"
	"loghealth.dev/loghealth/internal/version"
)

// defaultTimeout keeps a frozen etcd from freezing the command too.
const defaultTimeout = 30 * time.Second

// cluster holds kubectl's connection flags. They come from clientcmd, since
// cli-runtime's would make every run, analyze included, initialize every built-in API group.
type cluster struct {
	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	// ahead is how far the API server's clock is ahead of this machine's, by its latest answer.
	ahead time.Duration
}

func (c *cluster) bind(cmd *cobra.Command, namespaceUsage string) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	names.ContextOverrideFlags.Namespace.Description = namespaceUsage
	names.Timeout.Default = ""
	names.Timeout.Description = "How long one request may take, such as 10s. By default a list gets " + defaultTimeout.String() + ", and a log as long as it flows"
	clientcmd.BindOverrideFlags(&c.overrides, cmd.Flags(), names)
	cmd.Flags().StringVar(&c.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file")
	completeFlag(cmd, clientcmd.FlagContext, c.completeContexts)
}

func (c *cluster) config() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = c.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &c.overrides)
}

// client returns a client for the core API group or for ours.
func (c *cluster) client(group schema.GroupVersion) (*rest.RESTClient, error) {
	config, err := c.config().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or --kubeconfig, or give a saved log to kubectl loghealth analyze")
	}
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), api.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config.GroupVersion, config.APIPath = &group, "/apis"
	if group == corev1.SchemeGroupVersion {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "kubectl-loghealth/" + version.Version
	// Requests are made one at a time, so a rate limit would only slow them.
	config.QPS = -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dateReader{next, &c.ahead} })
	return rest.RESTClientFor(config)
}

// now returns the API server's time, or this machine's if no answer has had a date.
func (c *cluster) now() time.Time { return time.Now().Add(c.ahead) }

// dateReader notes how far the Date header of each response is ahead of this machine's clock.
type dateReader struct {
	next  http.RoundTripper
	ahead *time.Duration
}

func (r dateReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		*r.ahead = time.Until(date)
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport, to cancel a request that has timed out.
func (r dateReader) WrappedRoundTripper() http.RoundTripper { return r.next }

// fetch makes one request for an object or a list.
func (c *cluster) fetch(ctx context.Context, request *rest.Request, into runtime.Object) error {
	if c.overrides.Timeout == "" {
		request.Timeout(defaultTimeout)
	}
	return request.Do(ctx).Into(into)
}

func (c *cluster) completeContexts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	config, err := c.config().RawConfig()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	names := slices.Sorted(maps.Keys(config.Contexts))
	for i, name := range names {
		names[i] = redact.Printable(name, api.MaxNameLength)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
