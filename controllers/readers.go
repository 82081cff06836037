package controllers

import (
	"context"
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/source/objects"
	"loghealth.dev/loghealth/internal/source/podlog"
	"loghealth.dev/loghealth/internal/source/probe"
)

// reader is the goroutines that gather one server's evidence.
type reader struct {
	follower     *podlog.Follower
	stopFollower context.CancelFunc
	// started is the start of the latest container that the pod has shown.
	started time.Time
	// released is set once the streams have been let go for this container's shutdown.
	released bool

	probed    probeTarget
	stopProbe context.CancelFunc
}

// probeTarget is zero while nothing is probed. A new container is probed
// afresh, which is also the only time that an untrusted peer is tried again.
type probeTarget struct {
	address string
	started int64
	slow    time.Duration
}

// watchPods starts watching the pods of the current target, and no others. The caller holds the lock.
func (m *monitor) watchPods() {
	m.stopPodWatch()
	if p := m.engine.Policy(); p.Selector != nil {
		pods := objects.Pods{Client: m.env.core, Namespace: p.Spec.Target.Namespace, Selector: p.Selector.String(), Container: p.Spec.Target.Container}
		m.stopPodWatch = m.spawn(func(ctx context.Context) { pods.Watch(ctx, podSink{m, ctx.Done()}) })
	}
}

// podSink passes pods to the engine and starts their readers, until its watch is stopped.
type podSink struct {
	monitor *monitor
	stopped <-chan struct{}
}

func (s podSink) SetPods(pods []evidence.Pod, now time.Time) {
	s.update(func() { s.monitor.engine.SetPods(pods, now) })
}

func (s podSink) PodsFailed(failure evidence.Failure, now time.Time) {
	s.update(func() { s.monitor.engine.PodsFailed(failure, now) })
}

func (s podSink) update(change func()) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	select {
	case <-s.stopped:
	default:
		change()
		s.monitor.syncReaders()
	}
}

// syncReaders starts and stops readers to match the engine's pods. The caller holds the lock.
func (m *monitor) syncReaders() {
	pods := m.engine.Pods()
	for id, r := range m.readers {
		if !slices.ContainsFunc(pods, func(pod evidence.Pod) bool { return pod.ServerID == id }) {
			r.stopFollower()
			r.stopProbe()
			delete(m.readers, id)
		}
	}
	for i := range pods {
		pod := &pods[i]
		r := m.readers[pod.ServerID]
		if r == nil {
			r = m.startReader(pod)
			m.readers[pod.ServerID] = r
		}
		if !pod.Started.Equal(r.started) {
			r.started, r.released = pod.Started, false
			r.follower.Nudge()
		}
		m.syncProbe(r, pod)
	}
}

func (m *monitor) startReader(pod *evidence.Pod) *reader {
	sink, start := m.engine.OpenLog(pod.ServerID, time.Now())
	follower := podlog.NewFollower(podlog.FromAPI(m.env.core, pod.ServerID), sink, start)
	return &reader{follower: follower, stopFollower: m.spawn(follower.Run), started: pod.Started, stopProbe: func() {}}
}

func (m *monitor) syncProbe(r *reader, pod *evidence.Pod) {
	var want probeTarget
	if spec := &m.engine.Policy().Spec; spec.Probe == api.ProbeAuto && pod.Address != "" {
		want = probeTarget{pod.Address, pod.Started.Unix(), spec.SlowThreshold.Duration}
	}
	if want == r.probed {
		return
	}
	// Opening a sink first keeps the old probe from reporting its own cancellation.
	sink := m.engine.OpenProbe(pod.ServerID, time.Now())
	r.stopProbe()
	if r.probed = want; want.address != "" {
		r.stopProbe = m.spawn(probe.Prober{Client: m.env.probes, Address: want.address, Slow: want.slow, Sink: sink}.Run)
	}
}

// releaseStreams reopens every stream when a server stops listening, since any
// of them may pass through it and hold up its exit. The caller holds the lock.
func (m *monitor) releaseStreams() {
	for id, stopping := range m.readers {
		if !stopping.released && m.engine.StoppedListening(id) {
			stopping.released = true
			for _, r := range m.readers {
				r.follower.Release()
			}
			for _, r := range m.components.logFollowers {
				r.follower.Release()
			}
		}
	}
}
