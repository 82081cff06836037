// Package fairness samples the requests in flight, from the list that priority and fairness keeps.
package fairness

import (
	"io"
	"slices"
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

const (
	dumpPath     = "/debug/api_priority_and_fairness/dump_requests"
	detailedPath = dumpPath + "?includeRequestDetails=1"
)

// Get asks an API server for a path with its query, and passes a good answer to read.
type Get func(path string, read func(body io.Reader) error) error

// Sample returns the requests that are being executed or wait in a queue, each taken to have lasted
// for interval. A watch is among them only while it sends its first objects.
//
// The dump with details prints each request's path as it is, so anyone can add rows
// to it with a newline. The requests are therefore counted in the plain dump, and
// the details only say who is behind each flow and what it asks for.
func Sample(get Get, interval time.Duration) ([]evidence.ServedRequest, error) {
	fetch := func(path string) (rows []row, err error) {
		err = get(path, func(body io.Reader) (err error) {
			rows, err = readRows(body)
			return err
		})
		return rows, err
	}
	inFlight, err := fetch(dumpPath)
	if err != nil {
		return nil, err
	}
	detailed, err := fetch(detailedPath)
	if err != nil {
		return nil, err
	}

	var requests []evidence.ServedRequest
	details, taken := byFlow(detailed), map[flow]int{}
	for _, r := range inFlight {
		queued := r.queued
		if alike := details[r.flow]; len(alike) > 0 {
			r = alike[taken[r.flow]%len(alike)]
			taken[r.flow]++
		} else if r.isSystemUser() {
			r.user = r.distinguisher
		}
		if r.user != "" && r.path != dumpPath {
			request := r.request()
			if request.Took = interval; queued {
				request.Outcome = evidence.Queued
			}
			requests = append(requests, request)
		}
	}
	return requests, nil
}

// byFlow keeps of one user's flow only that user's rows, and of a namespace's none if they name several users: some may be made up.
func byFlow(rows []row) map[flow][]row {
	flows := map[flow][]row{}
	for _, r := range rows {
		flows[r.flow] = append(flows[r.flow], r)
	}
	for f, rows := range flows {
		if f.isSystemUser() || slices.ContainsFunc(rows, func(r row) bool { return r.user == f.distinguisher }) {
			flows[f] = slices.DeleteFunc(rows, func(r row) bool { return r.user != f.distinguisher })
		} else if slices.ContainsFunc(rows, func(r row) bool { return r.user != rows[0].user }) {
			delete(flows, f)
		}
	}
	return flows
}

// isSystemUser reports whether the distinguisher shows by itself that it is a user, and no namespace.
func (f flow) isSystemUser() bool { return strings.HasPrefix(f.distinguisher, "system:") }
