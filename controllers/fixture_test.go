package controllers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

const (
	// waitLimit is reached only by a test that fails.
	waitLimit = 2 * time.Minute
	// pollPeriod is long because dozens of tests poll at once.
	pollPeriod = time.Second
)

// fixture is one test's report, with a namespace and a shard of the same name.
type fixture struct {
	*testing.T
	name, shard string
	cluster     *testcluster.Cluster
	operator    *testcluster.Operator
	markers     int
}

// newFixture makes the test parallel, on the shared cluster and operator.
func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return fixtureOn(t, sharedCluster)
}

func fixtureOn(t *testing.T, cluster *testcluster.Cluster) *fixture {
	f := &fixture{T: t, name: "t" + strings.ToLower(rand.Text()[:10]), shard: sharedShard, cluster: cluster, operator: sharedOperator}
	f.must(cluster.CreateNamespace(t.Context(), f.name))
	return f
}

// ownCluster makes the test parallel, on a cluster that it may break.
func ownCluster(t *testing.T, options testcluster.Options) *fixture {
	t.Parallel()
	cluster, err := testcluster.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	return fixtureOn(t, cluster)
}

// ownOperator starts an operator that serves only this fixture.
func (f *fixture) ownOperator(flags ...string) *testcluster.Operator {
	f.Helper()
	operator, err := f.cluster.StartOperator(f.Context(), append(flags, shardFlag(f.name))...)
	f.must(err)
	f.Cleanup(func() {
		if f.Failed() {
			f.Log("the operator's log:\n" + operator.Log())
		}
		f.must(operator.Stop())
	})
	f.shard, f.operator = f.name, operator
	return operator
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) must(err error) {
	f.Helper()
	must(f.T, err)
}

// pod creates a ready API server that logs traces, unless options say otherwise.
func (f *fixture) pod(options testcluster.PodOptions) *testcluster.Pod {
	f.Helper()
	options.Namespace = f.name
	if options.Flags == nil {
		options.Flags = []string{"--vmodule=trace=2"}
	}
	pod, err := f.cluster.CreatePod(f.Context(), options)
	f.must(err)
	if options.Log == nil {
		// As in a real log, each has a time of its own, by which a reader knows that it has caught up.
		for _, line := range startLines() {
			f.must(pod.Log(line))
		}
	}
	return pod
}

// realPod presents the cluster's own API server, with its own log and flags.
func (f *fixture) realPod() *testcluster.Pod {
	f.Helper()
	pod, err := f.cluster.APIServer.Present(f.Context(), testcluster.PodOptions{Namespace: f.name})
	f.must(err)
	return pod
}

// node adds a kubelet that the test may stop.
func (f *fixture) node() *testcluster.Kubelet {
	f.Helper()
	kubelet, err := f.cluster.AddNode(f.Context(), f.name)
	f.must(err)
	return kubelet
}

// create creates the report. spec is YAML, applied over one that targets the fixture's namespace with no probe.
func (f *fixture) create(spec string) {
	f.Helper()
	report := &api.LogHealthReport{
		ObjectMeta: metav1.ObjectMeta{Name: f.name, Labels: map[string]string{shardLabel: f.shard}},
		Spec:       api.LogHealthReportSpec{Target: api.Target{Namespace: f.name}, Probe: api.ProbeDisabled},
	}
	f.must(yaml.UnmarshalStrict([]byte(spec), &report.Spec))
	f.must(f.cluster.Client.Create(f.Context(), report))
	// The shared operator would otherwise go on serving every test that has ended.
	f.Cleanup(func() {
		if f.cluster == sharedCluster {
			f.must(client.IgnoreNotFound(f.cluster.Client.Delete(context.Background(), f.object())))
		}
	})
}

// healthy creates a pod and the report, and waits for the all-clear.
func (f *fixture) healthy(spec string, options testcluster.PodOptions) *testcluster.Pod {
	f.Helper()
	pod := f.pod(options)
	f.create(spec)
	f.expect(isTrue(api.Healthy), isTrue(api.StartupComplete))
	return pod
}

func (f *fixture) object() *api.LogHealthReport {
	return &api.LogHealthReport{ObjectMeta: metav1.ObjectMeta{Name: f.name}}
}

func (f *fixture) mergePatch(text string) client.Patch {
	f.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	f.must(err)
	return client.RawPatch(types.MergePatchType, patch)
}

// edit merges YAML into the report.
func (f *fixture) edit(patch string) {
	f.Helper()
	f.must(f.cluster.Client.Patch(f.Context(), f.object(), f.mergePatch(patch)))
}

// expect waits until the stored status is for the current spec and meets every expectation.
func (f *fixture) expect(expectations ...testcluster.Expectation) *api.LogHealthReport {
	f.Helper()
	ctx, cancel := context.WithTimeout(f.Context(), waitLimit)
	defer cancel()
	for report := range f.versions(ctx) {
		if report.Status.ObservedGeneration == report.Generation &&
			!slices.ContainsFunc(expectations, func(e testcluster.Expectation) bool { return e(report) != nil }) {
			return report
		}
	}
	return f.check(expectations...)
}

// check is expect without the wait.
func (f *fixture) check(expectations ...testcluster.Expectation) *api.LogHealthReport {
	f.Helper()
	report, err := testcluster.CheckReport(f.Context(), f.cluster.Client, f.name, expectations...)
	f.must(err)
	return report
}

// versions yields the stored report, and then each later version of it, until ctx ends.
func (f *fixture) versions(ctx context.Context) iter.Seq[*api.LogHealthReport] {
	return func(yield func(*api.LogHealthReport) bool) {
		// A server that has just started may refuse or end a watch.
		for ; ctx.Err() == nil; _ = testcluster.Sleep(ctx, pollPeriod) {
			watcher, err := f.cluster.Client.Watch(ctx, &api.LogHealthReportList{}, client.MatchingFields{"metadata.name": f.name})
			if err != nil {
				continue
			}
			for event := range watcher.ResultChan() {
				if report, ok := event.Object.(*api.LogHealthReport); ok && !yield(report) {
					watcher.Stop()
					return
				}
			}
		}
	}
}

// caughtUp returns the report once it holds all that the pod has logged. Counts
// alone are stored late, so it logs a harmless new finding and waits for that.
func (f *fixture) caughtUp(pod *testcluster.Pod, expectations ...testcluster.Expectation) *api.LogHealthReport {
	f.Helper()
	f.markers++
	marker := fmt.Sprintf("marker-%d.example.com", f.markers)
	f.must(pod.Log(failedOpen(marker)))
	f.expect(testcluster.Findings{Subject: marker}.Listed())
	return f.check(expectations...)
}

func (f *fixture) eventually(check func() error) {
	f.Helper()
	deadline := time.Now().Add(waitLimit)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			f.Fatal(err)
		}
		time.Sleep(pollPeriod)
	}
}

// repeat calls do again and again, until the result is called.
func (f *fixture) repeat(period time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(f.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; _ = testcluster.Sleep(ctx, period) {
			do(context.WithoutCancel(ctx))
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	f.Cleanup(stop)
	return stop
}

// series returns the report's series of one metric.
func (f *fixture) series(name string) testcluster.Metrics {
	f.Helper()
	metrics, err := f.operator.Metrics(f.Context())
	f.must(err)
	return metrics.Select(name, testcluster.Labels{"report": f.name})
}

func (f *fixture) metric(name string) float64 {
	f.Helper()
	return f.series(name).Sum(name, nil)
}

// expectMetric waits until the report's series with those labels add up to want.
func (f *fixture) expectMetric(name string, labels testcluster.Labels, want float64) {
	f.Helper()
	f.eventually(func() error {
		if all := f.series(name); all.Sum(name, labels) != want {
			return fmt.Errorf("%s%v is not %v:\n%s", name, labels, want, all)
		}
		return nil
	})
}

func (f *fixture) expectStreams(pod *testcluster.Pod, want int) {
	f.Helper()
	f.eventually(func() error {
		if got := pod.Streams.Open(); got != want {
			return fmt.Errorf("%s has %d open streams, want %d", pod.Name, got, want)
		}
		return nil
	})
}

func (f *fixture) events() []eventsv1.Event {
	f.Helper()
	var list eventsv1.EventList
	f.must(f.cluster.Client.List(f.Context(), &list, client.InNamespace(metav1.NamespaceDefault), client.MatchingFields{"regarding.name": f.name}))
	return list.Items
}

// expectEvents waits for exactly these Events, each as "<condition> <type> <reason>", in any order.
func (f *fixture) expectEvents(want ...string) {
	f.Helper()
	slices.Sort(want)
	f.eventually(func() error {
		var got []string
		for _, event := range f.events() {
			got = append(got, event.Action+" "+event.Type+" "+event.Reason)
			if event.Series != nil {
				f.Fatalf("an Event repeats: %+v", event)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("the Events are %q, want %q", got, want)
		}
		return nil
	})
}

var (
	isTrue    = testcluster.IsTrue
	isUnknown = testcluster.IsUnknown
	isFalse   = testcluster.IsFalse[api.FindingType]
)

// says expects a condition's message to hold each of the phrases.
func says(condition api.ConditionType, phrases ...string) testcluster.Expectation {
	return func(report *api.LogHealthReport) error {
		got := meta.FindStatusCondition(report.Status.Conditions, string(condition))
		for _, phrase := range phrases {
			if got == nil || !strings.Contains(got.Message, phrase) {
				return fmt.Errorf("%s does not say %q", condition, phrase)
			}
		}
		return nil
	}
}

// holds expects the status to pass a test that want describes.
func holds(want string, test func(*api.LogHealthReportStatus) bool) testcluster.Expectation {
	return func(report *api.LogHealthReport) error {
		if !test(&report.Status) {
			return errors.New("want " + want)
		}
		return nil
	}
}

func servers(want string) testcluster.Expectation {
	return holds(want+" servers", func(s *api.LogHealthReportStatus) bool { return s.Servers == want })
}

func gaps(want int64) testcluster.Expectation {
	return holds(fmt.Sprint(want, " gaps"), func(s *api.LogHealthReportStatus) bool { return len(s.Instances) == 1 && s.Instances[0].Gaps == want })
}

// sameVerdicts expects every condition that there was to have the status and the transition time that it had before.
func sameVerdicts(before *api.LogHealthReport) testcluster.Expectation {
	return holds(fmt.Sprintf("the conditions to stay %v", before.Status.Conditions), func(s *api.LogHealthReportStatus) bool {
		return !slices.ContainsFunc(before.Status.Conditions, func(was metav1.Condition) bool {
			is := meta.FindStatusCondition(s.Conditions, was.Type)
			return is == nil || is.Status != was.Status || !is.LastTransitionTime.Equal(&was.LastTransitionTime)
		})
	})
}
