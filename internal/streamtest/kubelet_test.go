package streamtest

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"loghealth.dev/loghealth/internal/source/podlog"
)

// kubeletModel serves a pod's log in memory as a kubelet does, so that
// thousands of fault schedules can run on a fake clock. The tests in
// controllers check the same behaviour against upstream's own reader.
type kubeletModel struct {
	mu      sync.Mutex
	changed chan struct{}
	// The latest file of the current container, and of the one before.
	current, previous *logFile
	// cuts holds the fate of the next requests, and epoch ends the open ones.
	cuts  []cut
	epoch int
	// refusal fails new requests, and complaint ends followed ones inside the body.
	refusal   error
	complaint string
	readSize  int
	requests  int
	// skew is how far the node's clock is ahead.
	skew time.Duration
	// delay holds each line of a followed log back for that long after it was written.
	delay time.Duration
}

const readBytes = 16 << 10

// stamped is a line with the container runtime's time.
type stamped struct {
	time time.Time
	text string
}

type logFile struct {
	lines []stamped
	// next is the file after a rotation, if open streams go on to it.
	next *logFile
	dead bool
}

type cut struct {
	afterBytes int
	// err is io.EOF where the API server hides that the kubelet's response was cut.
	err error
}

var errConnectionLost = errors.New("http2: client connection lost")

func newKubeletModel() *kubeletModel {
	return &kubeletModel{changed: make(chan struct{}), current: &logFile{}, readSize: readBytes}
}

func (k *kubeletModel) do(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
	close(k.changed)
	k.changed = make(chan struct{})
}

func (k *kubeletModel) log(at time.Time, texts ...string) {
	k.do(func() {
		for _, text := range texts {
			k.current.lines = append(k.current.lines, stamped{at, text})
		}
	})
}

func (k *kubeletModel) rotate(silently bool) {
	k.do(func() {
		old := k.current
		k.current = &logFile{}
		if !silently {
			old.next = k.current
		}
	})
}

func (k *kubeletModel) exit()            { k.do(func() { k.current.dead = true }) }
func (k *kubeletModel) start()           { k.do(func() { k.previous, k.current = k.current, &logFile{} }) }
func (k *kubeletModel) cutOpen()         { k.do(func() { k.epoch++ }) }
func (k *kubeletModel) refuse(err error) { k.do(func() { k.refusal = err }) }

func (k *kubeletModel) open(ctx context.Context, request podlog.Request) (io.ReadCloser, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests++
	file := k.current
	if request.Previous && !file.dead { // in back-off, both are the dead container
		file = k.previous
	}
	switch {
	case k.refusal != nil:
		return nil, k.refusal
	case file == nil:
		return nil, apierrors.NewBadRequest("previous terminated container not found")
	}
	b := &body{kubelet: k, done: ctx.Done(), request: request, file: file, epoch: k.epoch, cut: cut{afterBytes: -1}}
	if request.MaxAge > 0 {
		b.request.Since = time.Now().Add(k.skew - request.MaxAge)
	} else {
		b.request.Since = request.Since.Truncate(time.Second)
	}
	if request.LastLine {
		b.next = max(len(file.lines)-1, 0)
	}
	if len(k.cuts) > 0 {
		b.cut, k.cuts = k.cuts[0], slices.Clone(k.cuts[1:])
	}
	return io.NopCloser(b), nil
}

type body struct {
	kubelet *kubeletModel
	done    <-chan struct{}
	request podlog.Request
	file    *logFile
	next    int
	epoch   int
	cut     cut
	unsent  string
	ending  bool
}

func (b *body) Read(p []byte) (int, error) {
	for {
		n, changed, err := b.read(p)
		if changed == nil {
			return n, err
		}
		select {
		case <-changed:
		case <-b.done:
			return 0, context.Canceled
		}
	}
}

func (b *body) read(p []byte) (n int, changed <-chan struct{}, err error) {
	k := b.kubelet
	k.mu.Lock()
	defer k.mu.Unlock()
	if b.epoch != k.epoch {
		return 0, nil, errConnectionLost
	}
	if b.cut.afterBytes == 0 {
		return 0, nil, b.cut.err
	}
	for b.unsent == "" {
		switch {
		case b.ending:
			return 0, nil, io.EOF
		case b.next < len(b.file.lines) && b.request.Follow && k.delay > 0 && time.Since(b.file.lines[b.next].time) < k.delay:
			due := make(chan struct{})
			time.AfterFunc(k.delay-time.Since(b.file.lines[b.next].time), func() { close(due) })
			return 0, due, nil
		case b.next < len(b.file.lines):
			if line := b.file.lines[b.next]; !line.time.Before(b.request.Since) {
				b.unsent = line.time.In(time.FixedZone("", 2*3600)).Format("2006-01-02T15:04:05.000000000Z07:00") + " " + line.text + "\n"
			}
			b.next++
		case !b.request.Follow || b.file.dead:
			b.ending = true
		case k.complaint != "":
			b.unsent, b.ending = k.complaint, true
		case b.file.next != nil:
			b.file, b.next = b.file.next, 0
		default:
			return 0, k.changed, nil
		}
	}
	p = p[:min(len(p), k.readSize)]
	if b.cut.afterBytes > 0 {
		p = p[:min(len(p), b.cut.afterBytes)]
	}
	n = copy(p, b.unsent)
	b.unsent = b.unsent[n:]
	b.cut.afterBytes -= n
	return n, nil, nil
}
