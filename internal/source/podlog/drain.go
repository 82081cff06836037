package podlog

import (
	"context"
	"errors"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/cluster"
	"loghealth.dev/loghealth/internal/evidence"
)

// maxPasses bounds the attempts at reading a log to its end.
const maxPasses = 8

var errUnfinished = errors.New("the response keeps ending before the log does")

// ReadOnce reads what a log holds now. For a container that has restarted, it reads the previous one's first.
func ReadOnce(ctx context.Context, source Source, sink evidence.LogSink, start evidence.LogStart) {
	f := newFeed(sink, start)
	f.previousRead = true
	last, err := lastLine(ctx, source, Request{})
	if err == nil {
		err = f.clock.measure(ctx, source, last)
	}
	if err == nil && start.Restarted {
		err = f.drainPrevious(ctx, source)
	}
	if err == nil {
		err = f.drain(ctx, source, false)
	}
	if err != nil {
		sink.SetCoverage(evidence.Coverage{Failure: new(cluster.Explain(err, time.Time{}))})
	} else {
		sink.SetCoverage(evidence.Coverage{Through: time.Now(), Final: true})
	}
}

// drainPrevious reads the dead container's last lines, if the kubelet still has them.
func (f *feed) drainPrevious(ctx context.Context, source Source) error {
	f.previousRead = true
	err := f.drain(ctx, source, true)
	if err == nil {
		if f.replay == nil {
			f.sink.Ended()
		}
		return nil
	}
	// A kubelet that refuses the request may still have the log.
	if reason := cluster.Explain(err, time.Time{}).Reason; reason == api.ReasonNotRunning || reason == api.ReasonKubeletError && !cluster.FromKubelet(err) {
		return nil
	}
	f.previousRead = false
	return err
}

// drain reads a log to its end. The API server ends a response that the
// kubelet cut as it ends any other, so the end is known only by the last line.
func (f *feed) drain(ctx context.Context, source Source, previous bool) error {
	for range maxPasses {
		last, err := lastLine(ctx, source, Request{Previous: previous})
		if err != nil {
			return err
		}
		since, taken := f.rewind(), f.taken
		served, err := f.readResponse(ctx, source, Request{Previous: previous, Since: since})
		if err != nil {
			return err
		}
		// Lines can be identical, so a dead container's log is read until it has nothing new.
		atEnd := served.endsWith(last) || last.time.Before(since) && served.time.IsZero()
		if previous && atEnd && f.taken == taken || !previous && !served.time.Before(last.time) {
			if err := f.endReplay(); err != nil {
				return err
			}
			f.flush()
			return nil
		}
	}
	return errUnfinished
}

// readResponse consumes one whole response, and returns its last line.
func (f *feed) readResponse(ctx context.Context, source Source, request Request) (stamped, error) {
	r, err := open(ctx, source, request)
	if err != nil {
		return stamped{}, err
	}
	defer r.close()
	for chunk := range r.chunks {
		err := f.consume(r, chunk)
		if f.deliver(); err != nil {
			return stamped{}, err
		}
	}
	err = r.end()
	return r.last, err
}
