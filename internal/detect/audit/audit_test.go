package audit

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// line returns the event of an update of a pod that took two seconds. The members in rest replace those.
func line(rest string) string {
	return `{"stage":"ResponseComplete","verb":"update","user":{"username":"u"},"sourceIPs":["10.0.0.1","10.0.0.2"],"objectRef":{"resource":"pods"},` +
		`"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-03-01T12:00:00.000000Z","stageTimestamp":"2026-03-01T12:00:02.000000Z",` + rest + `}`
}

func latency(part, took string) string {
	return fmt.Sprintf(`"annotations":{"apiserver.latency.k8s.io/%s":%q}`, part, took)
}

const (
	status429  = `"responseStatus":{"code":429}`
	failedOpen = `"annotations":{"failed-open.validating.webhook.admission.k8s.io/round_0_index_0":"a.example.com"}`
)

func TestParse(t *testing.T) {
	for rest, want := range map[string]struct {
		last    bool
		took    time.Duration
		outcome evidence.Outcome
	}{
		latency("total", "-2562047h"):                             {true, 2 * time.Second, evidence.Succeeded},
		latency("apf-queue-wait", "1.5s"):                         {true, time.Second / 2, evidence.Succeeded},
		`"verb":"watch"`:                                          {true, 0, evidence.Succeeded},
		`"objectRef":{"subresource":"log"}`:                       {true, 0, evidence.Succeeded},
		`"requestReceivedTimestamp":null`:                         {true, 0, evidence.Succeeded},
		`"requestObject":{"verb":"watch"}`:                        {true, 2 * time.Second, evidence.Succeeded},
		status429:                                                 {true, 0, evidence.Rejected},
		`"stage":"RequestReceived"`:                               {},
		`"stage":"ResponseStarted","verb":"watch"`:                {},
		`"stage":"Panic","responseStatus":{"code":500}`:           {true, 2 * time.Second, evidence.Failed},
		`"stage":"ResponseStarted","responseStatus":{"code":401}`: {true, 2 * time.Second, evidence.Unauthenticated},
	} {
		var e Event
		if last := e.Parse(line(rest)); last != want.last || last && (e.Took != want.took || e.Outcome != want.outcome || e.Address != "10.0.0.1") {
			t.Errorf("%s: last: %t, %+v; want %+v", rest, last, e.ServedRequest, want)
		}
	}
}

func detect(text string) (found []evidence.Observation) {
	var e Event
	if e.Parse(text) {
		Detect(&e, time.Time{}, time.Second/2, func(o evidence.Observation) { found = append(found, o) })
	}
	return found
}

func TestDetect(t *testing.T) {
	for name, test := range map[string]struct{ rest, want string }{
		"a rejection":                {status429, "RequestsThrottled unknown"},
		"a blocked eviction":         {status429 + `,"annotations":{"authorization.k8s.io/decision":"allow"}`, ""},
		"a webhook passed over":      {failedOpen, "WebhookFailedOpen a.example.com Other"},
		"a webhook's own annotation": {`"annotations":{"failed-open.example.com/x":"a.example.com"}`, ""},
		"a slow webhook":             {latency("mutating-webhook", "1.9s"), "WebhookSlow a mutating webhook"},
		"a quick webhook":            {latency("validating-webhook", "499999μs"), ""},
		"a webhook that failed":      {latency("mutating-webhook", "1.9s") + `,"responseStatus":{"code":500}`, ""},
		"a slow write":               {latency("etcd", "1.9s"), "EtcdSlow pods"},
		"a stalled write":            {latency("etcd", "6s") + `,"stageTimestamp":"2026-03-01T12:00:07Z"`, "EtcdSlow pods Stalled"},
		"a large list":               {latency("etcd", "1.9s") + `,"verb":"list"`, ""},
		"a part above the whole":     {latency("etcd", "1h"), ""},
		"the operator's own write":   {latency("etcd", "1.9s") + `,"objectRef":{"resource":"loghealthreports"}`, ""},
	} {
		var got []string
		for _, o := range detect(line(test.rest)) {
			got = append(got, strings.TrimSpace(fmt.Sprint(o.Type, " ", o.Subject, " ", o.Cause)))
		}
		if strings.Join(got, "; ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func FuzzEvent(f *testing.F) {
	for _, rest := range []string{status429, failedOpen, latency("etcd", "1s"), `"requestURI":"/x?y","objectRef":{"resource":""}`} {
		f.Add(line(rest))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var e Event
		if e.Parse(text) && (e.Took < 0 || e.Took >= maxTook) {
			t.Errorf("it took %s", e.Took)
		}
		for _, o := range detect(text) {
			if !redact.IsName(o.Subject) && o.Subject != "a mutating webhook" && o.Subject != "a validating webhook" || o.Evidence() == "" {
				t.Errorf("the subject is %q, and the evidence %q", o.Subject, o.Evidence())
			}
		}
	})
}
