package controllers

import (
	"context"
	"slices"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/source/objects"
	"loghealth.dev/loghealth/internal/source/podlog"
)

// componentWatch is the goroutines that follow etcd, the controller manager and the scheduler. It is zero while none run.
type componentWatch struct {
	// sources stops the watches of pods and the polls of Leases.
	sources      []context.CancelFunc
	pollsLeases  bool
	logFollowers map[evidence.ServerID]*reader
}

// syncComponents runs before each evaluation. The caller holds the lock.
func (m *monitor) syncComponents() {
	w := &m.components
	if !m.engine.ServesOwnCluster() {
		w.stop()
		return
	}
	if w.sources == nil {
		m.engine.OpenComponents(time.Now())
		w.logFollowers = map[evidence.ServerID]*reader{}
		for _, name := range evidence.Components {
			w.sources = append(w.sources, m.spawn(func(ctx context.Context) {
				objects.ComponentPods(m.env.core, name).Watch(ctx, componentSink{m, name, ctx.Done()})
			}))
		}
	}
	if !w.pollsLeases && m.engine.HasControllers() {
		w.pollsLeases = true
		for _, name := range evidence.Controllers {
			w.sources = append(w.sources, m.spawn(func(ctx context.Context) {
				objects.Lease{Client: m.env.core, Controller: name}.Poll(ctx, componentSink{m, name, ctx.Done()}.setLease)
			}))
		}
	}
}

func (w *componentWatch) stop() {
	for _, stop := range w.sources {
		stop()
	}
	for _, r := range w.logFollowers {
		r.stopFollower()
	}
	*w = componentWatch{}
}

// componentSink passes one component's pods and Lease to the engine, until its source is stopped.
type componentSink struct {
	monitor *monitor
	name    evidence.Component
	stopped <-chan struct{}
}

func (s componentSink) SetPods(pods []evidence.Pod, now time.Time) {
	s.update(func() { s.follow(s.monitor.engine.SetComponentPods(s.name, pods, now)) })
}

func (s componentSink) PodsFailed(failure evidence.Failure, _ time.Time) {
	s.update(func() { s.monitor.engine.ComponentPodsFailed(s.name, failure) })
}

func (s componentSink) setLease(lease evidence.Lease) {
	s.update(func() { s.monitor.engine.SetLease(s.name, lease) })
}

func (s componentSink) update(change func()) {
	s.monitor.mu.Lock()
	defer s.monitor.mu.Unlock()
	select {
	case <-s.stopped:
	default:
		change()
	}
}

// follow starts and stops the followers of the component's logs to match its pods.
func (s componentSink) follow(pods []evidence.Pod) {
	m, followers := s.monitor, s.monitor.components.logFollowers
	for id, r := range followers {
		if id.Container == string(s.name) && !slices.ContainsFunc(pods, func(pod evidence.Pod) bool { return pod.ServerID == id }) {
			r.stopFollower()
			delete(followers, id)
		}
	}
	for i := range pods {
		switch pod, r := &pods[i], followers[pods[i].ServerID]; {
		case r == nil:
			sink, start := m.engine.OpenComponentLog(pod.ServerID, time.Now())
			follower := podlog.NewFollower(podlog.FromAPI(m.env.core, pod.ServerID), sink, start)
			followers[pod.ServerID] = &reader{follower: follower, stopFollower: m.spawn(follower.Run), started: pod.Started}
		case !pod.Started.Equal(r.started):
			r.started = pod.Started
			r.follower.Nudge()
		}
	}
}
