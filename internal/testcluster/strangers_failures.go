package testcluster

import (
	"context"
	"fmt"
	"regexp"
	"time"
)

// madeUp is in every name and message that Strangers invent.
const madeUp = "call-us-for-support"

// failingLoads are requests that really fail, through the client's own fault.
func (s *Strangers) failingLoads() []load {
	// No default threshold but that of expired certificates is higher.
	const enough = 5
	anonymous, tenant := s.clients.anonymous, s.clients.tenant
	slowFailed := `Failed calling webhook, failing closed ` + regexp.QuoteMeta(s.slow.Name) + `: .*`
	timingOut := func(path string) load {
		return load{
			period: time.Second, atLeast: enough, records: []string{`Post-timeout activity.* path="` + regexp.QuoteMeta(path) + `"`},
			send: func(ctx context.Context, _ int) { anonymous.get(ctx, path+"?timeout=1ns") },
		}
	}
	return []load{
		{
			period: time.Second / 10, atLeast: enough, records: []string{`retrying of unary invoker failed.*KV/Range.*DeadlineExceeded`},
			send: func(ctx context.Context, round int) {
				// Which timeout ends during the call to etcd depends on the machine and on its load.
				timeout := []int{100, 150, 200, 300, 400, 500, 700, 1000, 1500, 2500}[round%10]
				anonymous.get(ctx, fmt.Sprintf("/api/v1/namespaces/kube-public/configmaps/%s?timeout=%dus", clusterInfo, timeout))
			},
		},
		{
			period: time.Second, atLeast: enough, records: []string{slowFailed + `context deadline exceeded`},
			send: func(ctx context.Context, _ int) { tenant.dryRun(ctx, s.slow.selected(nil), "&timeout=50ms") },
		},
		{
			period: time.Second, atLeast: enough, records: []string{slowFailed + `context canceled`},
			send: func(ctx context.Context, _ int) {
				ctx, hangUp := context.WithTimeout(ctx, 50*time.Millisecond)
				defer hangUp()
				tenant.dryRun(ctx, s.slow.selected(nil), "")
			},
		},
		timingOut("/version"),
		timingOut("/" + madeUp),
		timingOut("/api/v1/" + madeUp),
		{
			// The threshold counts distinct seconds, of which a period of one could skip some.
			period: time.Second / 2, atLeast: enough, records: []string{`Unable to authenticate the request.*certificate has expired`},
			send: func(ctx context.Context, _ int) { s.clients.expired.get(ctx, "/version") },
		},
	}
}
