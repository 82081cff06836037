package witness

import (
	"slices"
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

const (
	// maxWait is how long an event waits for a reading: two scrapes, and some slack.
	maxWait = 75 * time.Second
	// maxWaiting bounds each claim by itself, so that a flood of one pushes out no other.
	maxWaiting = 1024
)

// Event is the like events of one second, in doubt.
type Event struct {
	evidence.Key
	Time  time.Time
	Count int64
}

type waiting struct {
	Event
	subject string
	added   time.Time
	// judged is set once a reading has covered it, or it has been reported as having none.
	judged bool
}

// Queue holds one server's events until other evidence bears them out, or it is
// too late for that. The zero value is ready for use.
type Queue struct {
	waiting  [claims][]waiting
	readings [claims][]reading
	// cutShort counts the admission calls since the last scrape that a client may have ended, by webhook,
	// and the audit events that one may have spoilt, by backend.
	cutShort map[string]int64
	// dropped holds the events that found no room before a scrape had covered them.
	dropped []Event
	scraped time.Time
	wasSlow bool
}

// Add takes an event in doubt. It reports whether /readyz can decide it.
func (q *Queue) Add(o *evidence.Observation, now time.Time) (byReadiness bool) {
	c, subject := claimOf(o.Key, o.Doubt)
	if c == webhookOverdue && o.Type != api.WebhookSlow || c == clientsOwn && o.Type == api.AuditEventsLost {
		q.countCutShort(o.Subject)
	}
	if c == clientsOwn {
		return false
	}
	list := q.waiting[c]
	for i := len(list) - 1; i >= 0 && list[i].Time.Unix() == o.Time.Unix(); i-- {
		if list[i].Key == o.Key {
			list[i].Count += o.Count
			return false
		}
	}
	// The subject is part of a block of the log, which must not stay in memory for its sake.
	event := waiting{Event: Event{o.Key, o.Time, o.Count}, added: now}
	// A kubelet whose node cannot be read puts no verdict in doubt.
	event.judged = c == nodeUp
	if event.Subject = strings.Clone(o.Subject); subject != "" {
		event.subject = event.Subject
	}
	if len(list) == maxWaiting {
		if list[0].added.After(q.scraped) && len(q.dropped) < maxWaiting {
			q.dropped = append(q.dropped, list[0].Event)
		}
		list = list[1:]
	}
	q.waiting[c] = append(list, event)
	return c == etcdInTrouble || c == kmsInTrouble || c == serverInTrouble
}

func (q *Queue) countCutShort(webhook string) {
	if q.cutShort == nil {
		q.cutShort = map[string]int64{}
	}
	if _, known := q.cutShort[webhook]; known || len(q.cutShort) < maxWaiting {
		q.cutShort[strings.Clone(webhook)]++
	}
}

// WantsLatencies reports whether an event is waiting that only a scrape can decide.
func (q *Queue) WantsLatencies() bool {
	return slices.ContainsFunc([]claim{webhookOverdue, webhookFailed, conversionFailed, apiServiceDown, authorizerOverdue, auditLost}, func(c claim) bool {
		return slices.ContainsFunc(q.waiting[c], func(w waiting) bool { return !w.judged })
	})
}

// Awaiting yields the events that no reading has covered yet.
func (q *Queue) Awaiting(yield func(Event) bool) {
	for _, list := range q.waiting {
		for i := range list {
			if !list[i].judged && !yield(list[i].Event) {
				return
			}
		}
	}
}

// Resolve returns the events that readings have borne out since the last call,
// and those that nothing was there to check. No reading is to come for a time
// before probedSince.
func (q *Queue) Resolve(now, probedSince time.Time) (confirmed, unchecked []Event) {
	unchecked, q.dropped = q.dropped, nil
	for c := range claims {
		for i := range q.waiting[c] {
			w := &q.waiting[c][i]
			switch count, open := q.check(c, w); {
			case count > 0:
				confirmed = append(confirmed, Event{w.Key, w.Time, count})
				w.Count = 0
			case open, !w.judged && (c == uncheckable || w.Time.Before(probedSince) || now.Sub(w.added) > maxWait):
				unchecked, w.judged = append(unchecked, w.Event), true
			}
		}
		q.waiting[c] = slices.DeleteFunc(q.waiting[c], func(w waiting) bool { return w.Count == 0 || now.Sub(w.added) > maxWait })
	}
	return confirmed, unchecked
}

// check returns how many of the events a reading bears out, or else whether one leaves them open.
func (q *Queue) check(c claim, w *waiting) (count int64, open bool) {
	for i := range q.readings[c] {
		r := &q.readings[c][i]
		if !r.covers(w.Time) || r.about != nil && !r.about(w.subject) {
			continue
		}
		w.judged, open = true, open || r.inconclusive
		if count := min(r.events, w.Count); count > 0 {
			if r.events != unlimited {
				r.events -= count
			}
			return count, false
		}
	}
	return 0, open
}
