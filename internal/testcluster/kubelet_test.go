package testcluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func createPod(t *testing.T, options PodOptions) *Pod {
	t.Helper()
	options.Name = strings.ToLower(t.Name())
	pod, err := cluster.CreatePod(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, pod.Delete(context.Background())) })
	return pod
}

func stored(t *testing.T, pod *Pod) *corev1.Pod {
	t.Helper()
	var object corev1.Pod
	must(t, pod.cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: pod.Namespace, Name: pod.Name}, &object))
	return &object
}

func open(ctx context.Context, pod *Pod, options corev1.PodLogOptions) (io.ReadCloser, error) {
	return kubernetes.NewForConfigOrDie(pod.cluster.Config).CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
}

func read(ctx context.Context, pod *Pod, options corev1.PodLogOptions) (string, error) {
	body, err := open(ctx, pod, options)
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	return string(text), err
}

func wantLog(t *testing.T, pod *Pod, options corev1.PodLogOptions, want string) {
	t.Helper()
	got, err := read(t.Context(), pod, options)
	must(t, err)
	if got != want {
		t.Errorf("got the log %q, want %q", got, want)
	}
}

func follow(t *testing.T, pod *Pod) *bufio.Reader {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), waitLimit)
	t.Cleanup(cancel)
	body, err := open(ctx, pod, corev1.PodLogOptions{Follow: true})
	must(t, err)
	t.Cleanup(func() { body.Close() })
	return bufio.NewReader(body)
}

// wantLine takes "" for the end of the stream.
func wantLine(t *testing.T, stream *bufio.Reader, want string) {
	t.Helper()
	got, err := stream.ReadString('\n')
	if got != want || (want == "") != errors.Is(err, io.EOF) {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func TestLogOptions(t *testing.T) {
	pod := createPod(t, PodOptions{})
	start := time.Date(2026, 3, 1, 12, 0, 0, 5e8, time.FixedZone("", 2*60*60))
	long := strings.Repeat("x", 2*fragmentSize+1)
	must(t, pod.LogAt(start, long))
	must(t, pod.LogAt(start.Add(time.Second), "two\nthree"))

	for name, test := range map[string]struct {
		options corev1.PodLogOptions
		want    string
	}{
		"a long line is rejoined":           {corev1.PodLogOptions{}, long + "\ntwo\nthree\n"},
		"sinceTime is cut to whole seconds": {corev1.PodLogOptions{SinceTime: &metav1.Time{Time: start.Add(1400 * time.Millisecond)}}, "two\nthree\n"},
		"sinceSeconds counts from now":      {corev1.PodLogOptions{SinceSeconds: new(int64(1))}, ""},
		"timestamps keep the node's zone":   {corev1.PodLogOptions{Timestamps: true, TailLines: new(int64(1))}, "2026-03-01T12:00:01.500000000+02:00 three\n"},
		"limitBytes cuts inside a line":     {corev1.PodLogOptions{LimitBytes: new(int64(3))}, "xxx"},
	} {
		t.Run(name, func(t *testing.T) { wantLog(t, pod, test.options, test.want) })
	}
}

func TestRotation(t *testing.T) {
	pod := createPod(t, PodOptions{Log: []string{"one"}})
	stream := follow(t, pod)
	wantLine(t, stream, "one\n")
	// The reader begins to watch the directory only after it has sent the backlog.
	must(t, Sleep(t.Context(), time.Second))

	must(t, pod.Rotate())
	must(t, pod.Log("two"))
	wantLine(t, stream, "two\n")
	wantLog(t, pod, corev1.PodLogOptions{}, "two\n")

	must(t, pod.RotateSilently())
	must(t, pod.Log("three"))
	wantLog(t, pod, corev1.PodLogOptions{}, "three\n")
	must(t, pod.Exit(t.Context(), Completed))
	wantLine(t, stream, "")
}

func TestChoiceOfContainer(t *testing.T) {
	ctx := t.Context()
	current, previous := corev1.PodLogOptions{}, corev1.PodLogOptions{Previous: true}
	pod := createPod(t, PodOptions{Pending: true})
	_, err := read(ctx, pod, current)
	wantError(t, err, "is waiting to start: ContainerCreating")

	must(t, pod.Start(ctx))
	must(t, pod.Log("first"))
	_, err = read(ctx, pod, previous)
	wantError(t, err, "previous terminated container")

	must(t, pod.BackOff(ctx, Failed))
	wantLog(t, pod, corev1.PodLogOptions{Follow: true}, "first\n")
	wantLog(t, pod, previous, "first\n")

	must(t, pod.Start(ctx))
	must(t, pod.Log("second"))
	pod.HoldStatus()
	must(t, pod.Restart(ctx, OOMKilled))
	must(t, pod.Log("third"))
	wantLog(t, pod, current, "third\n")
	wantLog(t, pod, previous, "second\n")
	if got := stored(t, pod).Status.ContainerStatuses[0].RestartCount; got != 1 {
		t.Errorf("the held status shows %d restarts, want 1", got)
	}
	must(t, pod.SyncStatus(ctx))
	if got := stored(t, pod).Status.ContainerStatuses[0]; got.RestartCount != 2 || got.LastTerminationState.Terminated.Reason != OOMKilled.Reason {
		t.Errorf("the synced status is %+v", got)
	}
}

func TestRecreatedMirror(t *testing.T) {
	pod := createPod(t, PodOptions{Log: []string{"one"}})
	before := stored(t, pod)
	must(t, pod.DeleteMirror(t.Context()))
	must(t, pod.CreateMirror(t.Context()))
	after := stored(t, pod)
	if after.UID == before.UID || after.Status.ContainerStatuses[0].ContainerID != before.Status.ContainerStatuses[0].ContainerID {
		t.Errorf("want a new UID and the same container, got %v and then %v", before, after)
	}
	wantLog(t, pod, corev1.PodLogOptions{}, "one\n")
}

func TestStreamFaults(t *testing.T) {
	ctx := t.Context()
	following := corev1.PodLogOptions{Follow: true}
	pod := createPod(t, PodOptions{Log: []string{"one", "two"}})

	pod.Streams.CutNext(0, 5, 8)
	for _, want := range []string{"", "one\nt", "one\ntwo\n"} {
		wantLog(t, pod, following, want)
	}
	pod.Streams.FailFollows(NoWatchersError)
	wantLog(t, pod, following, "one\ntwo\n"+NoWatchersError)
	wantLog(t, pod, corev1.PodLogOptions{}, "one\ntwo\n")
	pod.Streams.FailFollows("")
	pod.Streams.FailReads(NoLogsError)
	wantLog(t, pod, following, NoLogsError)
	pod.Streams.FailReads("")

	stream := follow(t, pod)
	wantLine(t, stream, "one\n")
	wantLine(t, stream, "two\n")
	pod.Streams.Cut()
	must(t, pod.Log("three"))
	wantLine(t, stream, "")
	if requests, open := len(pod.Streams.Requests()), pod.Streams.Open(); requests != 7 || open != 0 {
		t.Errorf("got %d requests of which %d are open, want 7 and 0", requests, open)
	}

	must(t, cluster.Kubelet.Stop())
	_, err := read(ctx, pod, following)
	wantError(t, err, "connection refused")
	must(t, cluster.Kubelet.Start())
	wantLog(t, pod, corev1.PodLogOptions{}, "one\ntwo\nthree\n")
}
