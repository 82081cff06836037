package witness

import (
	"math"
	"slices"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

const (
	unlimited = math.MaxInt64
	// A check of /readyz speaks for the time since the one before, and a failed one until the next.
	checkReach = 6 * time.Second
	// podReach is how long a kubelet takes to call a pod unready.
	podReach = 30 * time.Second
	// stampSlack allows for a line that is stamped a moment apart from its sample.
	stampSlack = 2 * time.Second
	// keepReadings lets a log that is read late still be checked.
	keepReadings = 15 * time.Minute
	maxReadings  = 256
	// One in lateShare of an interval's lines may still be on its way.
	lateShare = 100
)

// reading is what one piece of evidence says of a claim, for a stretch of time.
type reading struct {
	from, to time.Time
	// about selects the subjects that it speaks of, and is nil for all.
	about func(subject string) bool
	// events is how many more events it bears out. With none, it refutes the claim.
	events int64
	// inconclusive is set if it agrees with the claim, but a client could have caused it too.
	inconclusive bool
}

func (r *reading) covers(at time.Time) bool { return !at.Before(r.from) && !at.After(r.to) }

func named(name string) func(string) bool {
	return func(subject string) bool { return subject == name }
}

func (q *Queue) read(c claim, r reading) {
	list := q.readings[c]
	// A state that goes on is one reading.
	if n := len(list); n > 0 && r.about == nil && (r.events == 0 || r.events == unlimited) {
		if last := &list[n-1]; last.about == nil && last.events == r.events && last.covers(r.from) {
			last.to = r.to
			return
		}
	}
	list = slices.DeleteFunc(list, func(old reading) bool { return r.to.Sub(old.to) > keepReadings })
	q.readings[c] = append(list[max(len(list)-maxReadings+1, 0):], r)
}

// Readiness takes the answer of a server that should be ready. wasAnswering says that it has answered before.
func (q *Queue) Readiness(r *evidence.Readiness, wasAnswering bool) {
	state := func(c claim, holds bool) {
		if asked := r.Time.Add(-r.Took); holds {
			q.read(c, reading{from: asked.Add(-checkReach / 2), to: r.Time.Add(checkReach), events: unlimited})
		} else if r.Err == nil {
			q.read(c, reading{from: asked.Add(-checkReach), to: r.Time})
		}
	}
	state(etcdInTrouble, r.EtcdFailing())
	state(kmsInTrouble, slices.ContainsFunc(r.Failing, evidence.IsKMSCheck))
	slow := wasAnswering && r.Took > evidence.FairTime
	state(serverInTrouble, len(r.Failing) > 0 || slow && q.wasSlow)
	q.wasSlow = slow
}

// PodUnready reports that a server which had started fails its own readiness probe.
func (q *Queue) PodUnready(now time.Time) {
	for _, c := range []claim{etcdInTrouble, kmsInTrouble, serverInTrouble} {
		q.read(c, reading{from: now.Add(-podReach), to: now.Add(stampSlack), events: unlimited})
	}
}

// OwnCallFailed reports that a call to etcd which the server made for itself has failed.
func (q *Queue) OwnCallFailed(at time.Time) {
	for _, c := range []claim{etcdInTrouble, serverInTrouble} {
		q.read(c, reading{from: at.Add(-podReach), to: at.Add(checkReach), events: unlimited})
	}
}

// Wrote takes the fate of one of the operator's own writes: whether etcd refused it for lack of space.
func (q *Queue) Wrote(refused bool, now time.Time) {
	if refused {
		q.read(etcdFull, reading{from: now.Add(-maxWait), to: now.Add(maxWait), events: unlimited})
	} else {
		q.read(etcdFull, reading{from: now.Add(-keepReadings), to: now})
	}
}

// Node reports whether the node of the kubelet at host is up. What failed while it was down never counts, not even once it is back.
func (q *Queue) Node(host string, up bool, now time.Time) {
	if up {
		q.read(nodeUp, reading{from: now.Add(-maxWait), to: now, about: named(host), events: unlimited})
	} else {
		q.waiting[nodeUp] = slices.DeleteFunc(q.waiting[nodeUp], func(w waiting) bool { return w.subject == host })
	}
}

// Latencies takes a scrape. Each call that was really late bears out one event.
func (q *Queue) Latencies(l *evidence.Latencies) {
	if l.Err != nil {
		return
	}
	defer clear(q.cutShort)
	if q.scraped = l.Time; l.Interval == 0 {
		return
	}
	from, to := l.Time.Add(-l.Interval-stampSlack), l.Time.Add(stampSlack)
	counted := func(c claim, about func(string) bool, events int64) {
		if events > 0 || about == nil {
			q.read(c, reading{from: from, to: to, about: about, events: events})
		}
	}
	// A large, healthy etcd has a few slow calls too.
	etcd := evidence.Sum(l.Etcd)
	if !etcd.HasSlowShare() {
		etcd.Overdue = etcd.Stalled
	}
	counted(etcdInTrouble, nil, etcd.Overdue)

	counted(webhookOverdue, nil, 0)
	for name, requests := range l.Webhooks {
		// So has a busy webhook. The calls that clients cut short do not make them fewer.
		if (evidence.Requests{Total: requests.Total - q.cutShort[name], Slow: requests.Overdue}).HasSlowShare() {
			counted(webhookOverdue, named(name), requests.Overdue)
		}
	}
	counted(webhookFailed, nil, 0)
	for name, failed := range l.FailedCalls {
		// The counter includes the calls that clients cut short, and a scrape can come before the last of their lines.
		short := q.cutShort[name]
		counted(webhookFailed, named(name), failed-short-(short+lateShare-1)/lateShare)
	}
	counted(conversionFailed, nil, l.FailedConversions)
	counted(apiServiceDown, nil, 0)
	for name := range l.UnavailableAPIServices {
		counted(apiServiceDown, named(name), unlimited)
	}
	counted(auditLost, nil, 0)
	for backend, lost := range l.LostAuditEvents {
		if q.cutShort[backend] == 0 {
			counted(auditLost, named(backend), lost)
		}
	}
	if l.Authorizers != nil {
		counted(authorizerOverdue, nil, evidence.Sum(l.Authorizers).Overdue)
	}

	counted(serverInTrouble, nil, etcd.Stalled)
	counted(serverInTrouble, isWrite, evidence.Sum(l.Webhooks).Stalled)
	for resource := range l.LongReads { // a client that reads slowly makes them too
		q.read(serverInTrouble, reading{from: from, to: to, about: named(readOf(resource)), inconclusive: true})
	}
}
