package fairness

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"loghealth.dev/loghealth/internal/evidence"
)

const (
	plainHeader    = "PriorityLevelName, FlowSchemaName, QueueIndex, RequestIndexInQueue, FlowDistingsher, ArriveTime"
	detailedHeader = plainHeader + ", UserName, Verb, APIPath, Namespace, Name, APIVersion, Resource, SubResource"
)

func plainRow(distinguisher string, place int) string {
	return fmt.Sprintf("\nlow,   all, 3, %d,   %s, 2026-03-01T12:00:00Z", place, distinguisher)
}

func detailedRow(distinguisher, user, path string) string {
	return plainRow(distinguisher, -1) + fmt.Sprintf(", %s, list, %s, , , v1, pods, ", user, path)
}

func sample(plain, detailed string) (list []string, err error) {
	requests, err := Sample(func(path string, read func(io.Reader) error) error {
		return read(strings.NewReader(map[string]string{dumpPath: plain, detailedPath: detailed}[path]))
	}, time.Second)
	for _, r := range requests {
		if r.Outcome == evidence.Queued {
			r.User = "queued " + r.User
		}
		list = append(list, strings.TrimSpace(r.User+" "+r.Verb+" "+r.Resource))
	}
	return list, err
}

func TestSample(t *testing.T) {
	const node, pods = "system:node:a", "/api/v1/pods"
	for name, test := range map[string]struct{ plain, detailed, want string }{
		"a request in a queue":          {plainRow(node, -1) + plainRow(node, 0), detailedRow(node, node, pods), node + " list pods; queued " + node + " list pods"},
		"a flow by namespace":           {plainRow("default", -1), detailedRow("default", "system:kube-scheduler", pods), "system:kube-scheduler list pods"},
		"a request that has just ended": {plainRow(node, -1) + plainRow("default", -1), "", node},
		"the sample's own request":      {plainRow(node, -1), detailedRow(node, node, dumpPath), ""},
		"commas in a path":              {plainRow(node, -1), detailedRow(node, node, "/a,b,c"), node + " list pods"},
		"rows from a newline in a path": {
			plainRow("mallory", -1), detailedRow("mallory", "mallory", pods) + detailedRow("mallory", node, pods) + detailedRow(node, node, pods), "mallory list pods",
		},
	} {
		got, err := sample(plainHeader+test.plain, detailedHeader+test.detailed)
		if err != nil || strings.Join(got, "; ") != test.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, test.want)
		}
	}
	if _, err := sample("<html>", detailedHeader); err == nil {
		t.Error("a proxy's page passes for a server with no request in flight")
	}
}

func FuzzSample(f *testing.F) {
	f.Add(plainHeader+plainRow("a", -1), detailedHeader+detailedRow("a", "a", "/a,b"))
	f.Fuzz(func(t *testing.T, plain, detailed string) {
		if got, _ := sample(plain, detailed); len(got) > strings.Count(plain, "\n") {
			t.Errorf("the details add requests: %q", got)
		}
	})
}

func TestRowsInAPathRenameNoFlowOfANamespace(t *testing.T) {
	const made, tenant = "system:serviceaccount:kube-system:call-555-0100-now", "system:serviceaccount:team-a:x"
	const actual = "system:serviceaccount:kube-system:job-controller"
	plain := plainHeader + plainRow(tenant, -1) + strings.Repeat(plainRow("team-a", -1), 10)
	detailed := detailedHeader + detailedRow(tenant, tenant, "/x, , , v1, pods, "+strings.Repeat(detailedRow("team-a", made, "/y"), 10)+"\n") +
		strings.Repeat(detailedRow("team-a", actual, "/api/v1/pods"), 10)
	list, err := sample(plain, detailed)
	if n := strings.Count(strings.Join(list, "\n"), made); n > 0 || err != nil {
		t.Errorf("%d of %d requests go to the made-up name, %v", n, len(list), err)
	}
}
