package testcluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	criapi "k8s.io/cri-api/pkg/apis"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"
	"k8s.io/cri-client/pkg/logs"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kubelet stands in for a node's kubelet, of which it has only the log endpoint.
//
// Like a real one, on Linux it takes an inotify instance for each log that is
// being followed. Past fs.inotify.max_user_instances, which is often 128,
// streams end in "failed to create fsnotify watcher".
type Kubelet struct {
	// Node is the name of its Node.
	Node string
	// ClockOffset is how far the node's clock is ahead. It must be set before the node has pods.
	ClockOffset time.Duration

	server  tlsServer
	pods    sync.Map // client.ObjectKey to *Pod
	refusal atomic.Pointer[Refusal]
}

// Refusal is a kubelet's answer to a request that it does not let through.
type Refusal struct {
	Code int
	Body string
}

// What a kubelet answers if it does not know the API server's certificate, if that
// user lacks nodes/proxy, and if it cannot find out.
var (
	Unauthenticated     = Refusal{http.StatusUnauthorized, "Unauthorized"}
	NoProxyRight        = Refusal{http.StatusForbidden, "Forbidden (user=kube-apiserver-kubelet-client, verb=get, resource=nodes, subresource(s)=[proxy])"}
	AuthorizationFailed = Refusal{http.StatusInternalServerError, "Authorization error (user=kube-apiserver-kubelet-client, verb=get, resource=nodes, subresource=proxy)"}
)

// AddNode registers a Node with a Kubelet of its own.
func (c *Cluster) AddNode(ctx context.Context, name string) (*Kubelet, error) {
	k := &Kubelet{Node: name}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	k.server.handler = mux
	if err := k.Start(); err != nil {
		return nil, err
	}
	c.cleanups.add(k.Stop)
	return k, c.Client.Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: loopback}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(k.server.port)}},
		},
	})
}

func (k *Kubelet) now() time.Time { return time.Now().Add(k.ClockOffset) }

// Stop cuts the kubelet's streams and refuses connections. Its containers run on.
func (k *Kubelet) Stop() error {
	return k.server.stop()
}

// Start makes the kubelet reachable again.
func (k *Kubelet) Start() error {
	return k.server.start()
}

// Refuse gives every new request that answer.
func (k *Kubelet) Refuse(refusal Refusal) {
	k.refusal.Store(&refusal)
}

func (k *Kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	if refusal := k.refusal.Load(); refusal != nil {
		http.Error(w, refusal.Body, refusal.Code)
		return
	}
	options, err := parseLogOptions(r.URL.Query())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	options.Container = r.PathValue("container")
	entry, _ := k.pods.Load(client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")})
	pod, ok := entry.(*Pod)
	if !ok {
		http.Error(w, fmt.Sprintf("pod %q does not exist", r.PathValue("pod")), http.StatusNotFound)
		return
	}

	stream := pod.Streams.open(r.Context(), w, options)
	defer stream.close()
	source, err := pod.containerFor(options)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	// A kubelet commits to 200 before it opens the file, so later errors land in the body.
	if _, err := stream.Write(nil); err != nil {
		return
	}
	if err := stream.send(func(ctx context.Context, follow bool) error { return k.readLog(ctx, source, options, follow, stream) }); err != nil {
		_, _ = io.WriteString(stream, err.Error())
	}
}

func parseLogOptions(query url.Values) (corev1.PodLogOptions, error) {
	options := corev1.PodLogOptions{Follow: query.Has("follow"), Previous: query.Has("previous"), Timestamps: query.Has("timestamps")}
	var err error
	for name, field := range map[string]**int64{"limitBytes": &options.LimitBytes, "sinceSeconds": &options.SinceSeconds, "tailLines": &options.TailLines} {
		if values, ok := query[name]; ok {
			err = errors.Join(err, runtime.Convert_Slice_string_To_Pointer_int64(&values, field, nil))
		}
	}
	if query.Has("sinceTime") {
		options.SinceTime = &metav1.Time{}
		err = errors.Join(err, options.SinceTime.UnmarshalQueryParameter(query.Get("sinceTime")))
	}
	return options, err
}

// containerFor chooses as a kubelet does. In back-off, the current container is the dead one.
func (p *Pod) containerFor(options corev1.PodLogOptions) (*container, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case options.Container != p.status.Name:
		return nil, fmt.Errorf("container %q in pod %q is not available", options.Container, p.Name)
	case options.Previous && p.previous == nil:
		return nil, fmt.Errorf("previous terminated container %q in pod %q not found", options.Container, p.Name)
	case options.Previous:
		return p.previous, nil
	case p.current == nil:
		return nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", options.Container, p.Name, p.status.State.Waiting.Reason)
	default:
		return p.current, nil
	}
}

func (k *Kubelet) readLog(ctx context.Context, source *container, options corev1.PodLogOptions, follow bool, to io.Writer) error {
	read := logs.LogOptions{TailLines: options.TailLines, LimitBytes: options.LimitBytes, Follow: follow, Timestamp: options.Timestamps}
	switch {
	case options.SinceTime != nil:
		read.Since = options.SinceTime.Time
	case options.SinceSeconds != nil:
		read.Since = k.now().Add(-time.Duration(*options.SinceSeconds) * time.Second)
	}
	return logs.ReadLogs(logr.NewContext(ctx, logr.Discard()), source.logPath(), source.id, &read, containerRuntime{container: source}, to, to)
}

// containerRuntime answers the one question that the log reader asks.
type containerRuntime struct {
	criapi.RuntimeService
	container *container
}

func (r containerRuntime) ContainerStatus(context.Context, string, bool) (*runtimeapi.ContainerStatusResponse, error) {
	state := runtimeapi.ContainerState_CONTAINER_RUNNING
	if r.container.termination() != nil {
		state = runtimeapi.ContainerState_CONTAINER_EXITED
	}
	return &runtimeapi.ContainerStatusResponse{Status: &runtimeapi.ContainerStatus{State: state}}, nil
}
