// Package cluster holds what every source shares that talks to a cluster's API.
package cluster

import (
	"errors"
	"math"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

// Error is a failure whose reason its source knows.
type Error struct {
	Reason  api.Reason
	Message string
}

func (e *Error) Error() string { return e.Message }

// Explain says whose fault it is that a request failed.
func Explain(err error, since time.Time) evidence.Failure {
	message := err.Error()
	reason := api.ReasonAPIServerUnreachable
	if known, ok := errors.AsType[*Error](err); ok {
		reason = known.Reason
	}
	if status, answered := errors.AsType[*apierrors.StatusError](err); answered {
		switch {
		case apierrors.IsForbidden(status), apierrors.IsUnauthorized(status):
			reason = api.ReasonForbidden
		case apierrors.IsBadRequest(status) && strings.Contains(message, "is not valid for pod"):
			reason = api.ReasonContainerNotFound
		case apierrors.IsBadRequest(status), apierrors.IsNotFound(status):
			reason = api.ReasonNotRunning
		case strings.Contains(message, "/containerLogs/"), strings.Contains(message, "dialing backend"), strings.Contains(message, "no preferred addresses"):
			reason = api.ReasonKubeletUnreachable
		}
	}
	if strings.HasPrefix(message, `Get "`) {
		_, message, _ = strings.Cut(message, `": `)
	}
	return evidence.Failure{Reason: reason, Message: redact.Line(message, api.MaxNameLength), Since: since}
}

// Backoff returns delays that double from first up to most, each with up to half as much again at random.
func Backoff(first, most time.Duration) wait.Backoff {
	return wait.Backoff{Duration: first, Factor: 2, Jitter: 0.5, Steps: math.MaxInt, Cap: most}
}
