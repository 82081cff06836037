package trace_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"loghealth.dev/loghealth/internal/trace"
)

const ms = time.Millisecond

// message writes a trace of 9 seconds. Each item gets the trace's tag, and @ becomes a clock time.
func message(title string, items ...string) string {
	lines := slices.Concat([]string{title + " (02-Jan-2027 05:00:00.000) (total time: 9000ms):"}, items, []string{"[9s] [9s] END"})
	return strings.ReplaceAll("Trace[42]: "+strings.Join(lines, "\nTrace[42]: "), "@", "(05:00:09.000)")
}

var nested = message(`"Update" accept:application/json, */*,verb:PUT`,
	`---"limitedReadBody succeeded" len:12 30ms @`,
	`["GuaranteedUpdate etcd3" key:/pods/ns/a,type:*core.Pod,resource:pods 8000ms @`,
	` ["Call mutating webhook" webhook:a.example.com,resource:/v1, Resource=pods,operation:UPDATE 7000ms @`,
	`  ---"Request completed" 900ms @]`,
	` ---"Txn call completed" 600ms @`,
	` ["Inner" 1ms @]]`,
	`---"Write to database call failed" err:no [really] 5ms (ago)`+"\nsecond line 40ms @",
)

func TestParse(t *testing.T) {
	nestedItems := trace.Trace{
		{Name: "Update", Fields: "accept:application/json, */*,verb:PUT", Duration: 9000 * ms, IsSpan: true},
		{Name: "limitedReadBody succeeded", Fields: "len:12", Duration: 30 * ms},
		{Name: "GuaranteedUpdate etcd3", Fields: "key:/pods/ns/a,type:*core.Pod,resource:pods", Duration: 8000 * ms, IsSpan: true},
		{Name: "Call mutating webhook", Fields: "webhook:a.example.com,resource:/v1, Resource=pods,operation:UPDATE", Duration: 7000 * ms, IsSpan: true, Parent: 2},
		{Name: "Request completed", Duration: 900 * ms, Parent: 3},
		{Name: "Txn call completed", Duration: 600 * ms, Parent: 2},
		{Name: "Inner", Duration: ms, IsSpan: true, Parent: 2},
		{Name: "Write to database call failed", Fields: "err:no [really] 5ms (ago)\nsecond line", Duration: 40 * ms},
	}
	get := func(fields string) trace.Trace {
		return trace.Trace{{Name: "Get", Fields: fields, Duration: 9000 * ms, IsSpan: true}}
	}
	const forged = "user-agent:a (01-Jan-2020 00:00:00.000) (total time: 1ms):\nTrace[1]: ---\"Txn call succeeded\" 9ms (05:00:00.000)\n"
	for name, tc := range map[string]struct {
		message string
		want    trace.Trace
	}{
		"nested spans":                  {nested, nestedItems},
		"without their indentation":     {strings.NewReplacer(":   ", ": ", ":  ", ": ").Replace(nested), nestedItems},
		"cut in the middle of a step":   {nested[:strings.Index(nested, "900ms")+3], nestedItems[:4]},
		"no fields and no steps":        {message(`"Get"`), get("")},
		"fields that imitate a trace":   {message(`"Get" ` + forged), get(forged)},
		"a duration that would wrap":    {message(`"Get"`, `---"step" 99999999999999ms @`), get("")},
		"a step with no title":          {`Trace[42]: ---"step" 1ms (05:00:00.000)`, nil},
		"a message that is not a trace": {`Tracing]: "Get"`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, trace.Parse(tc.message, nil)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestParseStopsAtItsLimits(t *testing.T) {
	for item, want := range map[string]int{`["span" 1ms @`: trace.MaxDepth + 1, `---"step" 1ms @`: trace.MaxItems} {
		if got := trace.Parse(message(`"Get"`, slices.Repeat([]string{item}, 5000)...), nil); len(got) != want {
			t.Errorf("%s: got %d items, want %d", item, len(got), want)
		}
	}
}

func TestOnlyRoundTripsAreEtcdsTime(t *testing.T) {
	const pods = `["GuaranteedUpdate etcd3" audit-id:1,key:/pods/ns/a,type:*core.Pod,resource:pods 8000ms @`
	for name, tc := range map[string]struct {
		message  string
		resource string
		want     time.Duration
	}{
		"the step, not the span around it": {nested, "pods", 600 * ms},
		"retries add up":                   {message(`"Patch"`, pods, `---"Txn call completed" 400ms @`, `---"Retry value restored" 100ms @`, `---"Txn call failed" err:x 300ms @]`), "pods", 800 * ms},
		"a patch's repeat is not added":    {message(`"Patch"`, pods, `---"Txn call completed" 700ms @]`, `---"Object stored in database" 700ms @`), "pods", 700 * ms},
		"a write of 1.25":                  {message(`"Create etcd3" audit-id:1,key:/configmaps/ns/a,type:*core.ConfigMap`, `---"Txn call finished" err:<nil> 700ms @`), "configmaps", 700 * ms},
		"a custom resource of 1.25":        {message(`"Create etcd3" audit-id:1,key:/example.com/widgets/a,type:*unstructured.Unstructured`, `---"Txn call finished" err:<nil> 700ms @`), "widgets", 700 * ms},
		"a write of 1.24":                  {message(`"GuaranteedUpdate etcd3" type:*core.Pod`, `---"Transaction committed" 700ms @`), "", 700 * ms},
		"a resource with its group":        {message(`"Create etcd3" key:/leases/a,type:*coordination.Lease,resource:leases.coordination.k8s.io`, `---"Txn call succeeded" 700ms @`), "leases", 700 * ms},
		"a read of 1.37":                   {message(`"Get"`, `["Get etcd3" audit-id:1,key:/minions/a,type:*core.Node,group:,resource:nodes 900ms @`, `---"Get call succeeded" 700ms @]`), "nodes", 700 * ms},
		"the server's own lease":           {message(`"GuaranteedUpdate etcd3" audit-id:,key:/masterleases/192.0.2.1,type:*v1.Endpoints,resource:apiServerIPInfo`, `---"initial value restored" 200ms @`, `---"Transaction prepared" 500ms @`), "masterleases", 700 * ms},
		"its lease, with no answer at all": {message(`"GuaranteedUpdate etcd3" audit-id:,key:/masterleases/192.0.2.1,type:*v1.Endpoints`), "masterleases", 9000 * ms},
		"the server's list of its peers":   {message(`"List(recursive=true) etcd3" audit-id:,key:/masterleases/,limit:0`), "masterleases", 9000 * ms},

		"admission inside the update":       {message(`"Update"`, pods, `---"About to Encode" 7000ms @]`), "", 0},
		"encryption":                        {message(`"Update"`, pods, `---"TransformToStorage succeeded" 7000ms @]`), "", 0},
		"a read that a KMS may have slowed": {message(`"GuaranteedUpdate etcd3" key:/secrets/ns/a,type:*core.Secret,resource:secrets`, `---"initial value restored" 7000ms @`), "", 0},
		"a large list":                      {message(`"List"`, `["List(recursive=true) etcd3" key:/pods,limit:0 8000ms @]`), "", 0},
		"a list with a forged audit id":     {message(`"List(recursive=true) etcd3" audit-id:,key:/masterleases/,key:/pods,limit:0`), "", 0},
		"a read that may be the cache's":    {message(`"Get"`, `---"About to write a response" 7000ms @`), "", 0},
		"a token request":                   {message(`"Create"`, `---"Write to database call succeeded" len:1 7000ms @`), "", 0},
		"a step after the span has closed":  {message(`"Update"`, pods+"]", `---"Txn call completed" 700ms @`), "", 0},
		"no trace":                          {"", "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			if got := trace.Parse(tc.message, nil).Etcd(time.Hour); got.Duration != tc.want || got.Resource != tc.resource {
				t.Errorf("got %+v, want %s for %q", got, tc.want, tc.resource)
			}
		})
	}
}

func TestOnlyAnsweredCallsAreAWebhooksTime(t *testing.T) {
	const validating = `"Call validating webhook" configuration:c,webhook:b.example.com,resource:apps/v1, Resource=deployments,subresource:`
	for name, tc := range map[string]struct {
		message string
		want    []trace.Wait
	}{
		"nested":          {nested, []trace.Wait{{Webhook: "a.example.com", Resource: "pods", Step: "Call mutating webhook", Duration: 900 * ms}}},
		"alone, in 1.25":  {message(validating, `---"Request completed" 800ms @`), []trace.Wait{{Webhook: "b.example.com", Resource: "deployments", Step: "Call validating webhook", Duration: 800 * ms}}},
		"a conversion":    {message(`"Call conversion webhook" custom-resource-definition:widgets.example.com,object-count:1`, `---"Request completed" 800ms @`), []trace.Wait{{Webhook: "widgets.example.com", Step: "Call conversion webhook", Duration: 800 * ms}}},
		"a failed call":   {message(`"Create"`, "["+validating+" 8000ms @]"), nil},
		"some other span": {message(`"Create" webhook:forged`, `---"Request completed" 800ms @`), nil},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, slices.Collect(trace.Parse(tc.message, nil).Webhooks)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	f.Add(nested)
	f.Add(message(`"List(recursive=true) etcd3" audit-id:,key:/masterleases/,limit:0`))
	f.Fuzz(func(t *testing.T, message string) {
		parsed := trace.Parse(message, nil)
		for i, item := range parsed {
			if item.Duration < 0 || item.Parent >= max(i, 1) || !parsed[item.Parent].IsSpan {
				t.Fatalf("item %d is %+v", i, item)
			}
		}
		for _, wait := range append(slices.Collect(parsed.Webhooks), parsed.Etcd(time.Hour)) {
			if wait.Duration < 0 || !strings.Contains(message, wait.Resource) || !strings.Contains(message, wait.Webhook) {
				t.Fatalf("got %+v", wait)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	b.SetBytes(int64(len(nested)))
	var parsed trace.Trace
	for b.Loop() {
		parsed = trace.Parse(nested, parsed)
		parsed.Etcd(time.Hour)
	}
}
