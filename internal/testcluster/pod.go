package testcluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errNotStarted = errors.New("the pod's container has not started")

// PodOptions describe a pod. The zero value is a kubeadm API server that has just
// started and is Ready, at the real API server's address, so that a probe of it succeeds.
type PodOptions struct {
	// Namespace defaults to kube-system.
	Namespace string
	// Name defaults to kube-apiserver-<node>.
	Name string
	// Labels default to component=kube-apiserver.
	Labels map[string]string
	// Container defaults to kube-apiserver.
	Container string
	// Image defaults to one tagged with the real API server's version.
	Image string
	// Flags follow kube-apiserver --secure-port=<SecurePort> in the command.
	Flags []string
	// IP and SecurePort default to the real API server's.
	IP         string
	SecurePort int
	// Kubelet defaults to the cluster's first.
	Kubelet *Kubelet

	// StartedAt defaults to now.
	StartedAt time.Time
	// Log is what the container has logged at StartedAt, before the pod appears.
	Log []string
	// NotReady holds readiness back until SetReady.
	NotReady bool
	// Pending holds the container back until Start.
	Pending bool

	// Edit makes any other change to the object before it is created.
	Edit func(*corev1.Pod)
}

// Pod is a static pod with one container, whose log and fate the caller decides.
// Its methods are safe for concurrent use.
type Pod struct {
	Namespace, Name string
	// Streams counts and breaks the requests for this pod's log.
	Streams Streams

	cluster  *Cluster
	kubelet  *Kubelet
	manifest *corev1.Pod
	ip       string

	// publishing orders the writes to the API. The kubelet goes on serving logs meanwhile.
	publishing sync.Mutex
	statusHeld bool

	mu                sync.Mutex
	current, previous *container
	status            corev1.ContainerStatus
	readySince        metav1.Time
}

// CreatePod creates a pod. Two on one node and in one namespace need a Name each.
func (c *Cluster) CreatePod(ctx context.Context, options PodOptions) (*Pod, error) {
	p := c.newPod(options)
	if !options.Pending {
		startedAt := cmp.Or(options.StartedAt, p.kubelet.now())
		first, err := newContainer(c.dir, startedAt)
		if err != nil {
			return nil, err
		}
		if err := first.append(startedAt, options.Log...); err != nil {
			return nil, err
		}
		p.begin(first)
		p.status.Ready = !options.NotReady
	}
	return p, p.CreateMirror(ctx)
}

func (c *Cluster) newPod(options PodOptions) *Pod {
	kubelet := cmp.Or(options.Kubelet, c.Kubelet)
	spec := corev1.Container{
		Name:    cmp.Or(options.Container, "kube-apiserver"),
		Image:   cmp.Or(options.Image, "kube-apiserver:"+c.APIServer.Version),
		Command: append([]string{"kube-apiserver", "--secure-port=" + strconv.Itoa(cmp.Or(options.SecurePort, c.APIServer.Port()))}, options.Flags...),
	}
	hash := strings.ToLower(rand.Text())
	manifest := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   cmp.Or(options.Namespace, metav1.NamespaceSystem),
			Name:        cmp.Or(options.Name, "kube-apiserver-"+kubelet.Node),
			Labels:      options.Labels,
			Annotations: map[string]string{"kubernetes.io/config.hash": hash, corev1.MirrorPodAnnotationKey: hash},
		},
		Spec: corev1.PodSpec{NodeName: kubelet.Node, Containers: []corev1.Container{spec}},
	}
	if manifest.Labels == nil {
		manifest.Labels = map[string]string{"component": "kube-apiserver"}
	}
	if options.Edit != nil {
		options.Edit(manifest)
	}
	p := &Pod{
		Namespace: manifest.Namespace,
		Name:      manifest.Name,
		cluster:   c,
		kubelet:   kubelet,
		manifest:  manifest,
		ip:        cmp.Or(options.IP, loopback),
		status: corev1.ContainerStatus{
			Name:  spec.Name,
			Image: spec.Image,
			State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}},
		},
		readySince: metav1.NewTime(cmp.Or(options.StartedAt, kubelet.now())),
	}
	c.cleanups.add(p.close)
	return p
}

// Log appends lines to the container's log. A text may hold several.
func (p *Pod) Log(texts ...string) error {
	return p.LogAt(p.kubelet.now(), texts...)
}

// LogAt is Log with the runtime's timestamp given. Its zone is kept, as a node's is.
func (p *Pod) LogAt(at time.Time, texts ...string) error {
	return p.withContainer(func(c *container) error { return c.append(at, texts...) })
}

// Rotate rotates the log. A stream that has caught up follows it into the new
// file, and a new stream sees only that file.
func (p *Pod) Rotate() error {
	return p.withContainer(func(c *container) error { return c.rotate(true) })
}

// RotateSilently rotates the log as kubelets before 1.29 did: streams stay open and get nothing more.
func (p *Pod) RotateSilently() error {
	return p.withContainer(func(c *container) error { return c.rotate(false) })
}

func (p *Pod) withContainer(do func(*container) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return errNotStarted
	}
	return do(p.current)
}

// SetReady sets the result of the readiness probe.
func (p *Pod) SetReady(ctx context.Context, ready bool) error {
	return p.update(ctx, func() error {
		p.setReady(ready)
		return nil
	})
}

// Exit ends the container, which then shows as terminated.
func (p *Pod) Exit(ctx context.Context, exit Exit) error {
	return p.update(ctx, func() error { return p.end(exit) })
}

// BackOff ends the container, which then shows as waiting in CrashLoopBackOff.
func (p *Pod) BackOff(ctx context.Context, exit Exit) error {
	return p.update(ctx, func() error {
		if err := p.end(exit); err != nil {
			return err
		}
		p.previous = p.current
		p.status.LastTerminationState.Terminated = p.current.termination()
		p.status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		return nil
	})
}

// Start starts a container after Exit, BackOff or PodOptions.Pending. It is not Ready until SetReady.
func (p *Pod) Start(ctx context.Context) error {
	return p.update(ctx, p.start)
}

// Restart is Exit and Start with a single change of status, as when a kubelet restarts a container at once.
func (p *Pod) Restart(ctx context.Context, exit Exit) error {
	return p.update(ctx, func() error {
		if err := p.end(exit); err != nil {
			return err
		}
		return p.start()
	})
}

func (p *Pod) start() error {
	if p.current != nil && p.current.termination() == nil {
		return errors.New("the pod's container is already running")
	}
	next, err := newContainer(p.cluster.dir, time.Now())
	if err != nil {
		return err
	}
	p.begin(next)
	return nil
}

func (p *Pod) begin(next *container) {
	if p.current != nil {
		p.previous = p.current
		p.status.LastTerminationState.Terminated = p.current.termination()
		p.status.RestartCount++
	}
	p.current = next
	p.status.ContainerID = next.id
	p.status.State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(next.startedAt)}}
	p.setReady(false)
}

func (p *Pod) end(exit Exit) error {
	if p.current == nil {
		return errNotStarted
	}
	err := p.current.stop(exit)
	p.status.State = corev1.ContainerState{Terminated: p.current.termination()}
	p.setReady(false)
	return err
}

func (p *Pod) setReady(ready bool) {
	if p.status.Ready != ready {
		p.status.Ready, p.readySince = ready, metav1.Now()
	}
}

// Delete stops the container and removes the pod. Creating another under the
// same name then amounts to editing a static pod's manifest.
func (p *Pod) Delete(ctx context.Context) error {
	p.kubelet.pods.CompareAndDelete(client.ObjectKeyFromObject(p.manifest), p)
	return errors.Join(p.close(), p.DeleteMirror(ctx))
}

func (p *Pod) close() error {
	err := p.withContainer(func(c *container) error { return c.stop(Completed) })
	if errors.Is(err, errNotStarted) {
		return nil
	}
	return err
}
