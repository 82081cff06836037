package podlog

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"k8s.io/client-go/rest"

	"loghealth.dev/loghealth/internal/evidence"
)

// answerTimeout outlasts the API server's own 30 seconds for dialling a
// kubelet, so that its error arrives and says which of the two is away.
const answerTimeout = 35 * time.Second

var errNoAnswer = fmt.Errorf("no answer within %s", answerTimeout)

// Request is one read of a container's log, always with timestamps.
type Request struct {
	Follow, Previous bool
	// Since is inclusive, and is cut to a whole second on the way.
	Since time.Time
	// LastLine asks for the last entry of the log alone.
	LastLine bool
	// MaxAge, in whole seconds, leaves out the entries that are older by the node's own clock.
	MaxAge time.Duration
}

// Source opens a container's log.
type Source func(context.Context, Request) (io.ReadCloser, error)

// FromAPI returns the Source that reads pods/log through a client for core/v1.
func FromAPI(client rest.Interface, id evidence.ServerID) Source {
	return func(ctx context.Context, r Request) (io.ReadCloser, error) {
		request := client.Get().Namespace(id.Namespace).Resource("pods").Name(id.Name).SubResource("log").MaxRetries(0).
			Param("container", id.Container).Param("timestamps", "true").
			Param("follow", strconv.FormatBool(r.Follow)).Param("previous", strconv.FormatBool(r.Previous))
		if !r.Since.IsZero() {
			request.Param("sinceTime", r.Since.UTC().Format(time.RFC3339))
		}
		if r.MaxAge > 0 {
			request.Param("sinceSeconds", strconv.FormatInt(int64(r.MaxAge/time.Second), 10))
		}
		if r.LastLine {
			request.Param("tailLines", "1")
		}
		return request.Stream(ctx)
	}
}
