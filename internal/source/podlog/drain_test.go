package podlog

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"loghealth.dev/loghealth/internal/evidence"
)

func TestAPreviousLogThatTheKubeletRefusesIsNotGivenUp(t *testing.T) {
	refusal := apierrors.NewGenericServerResponse(http.StatusForbidden, "", schema.GroupResource{Resource: "pods/log"}, "cp1", "Forbidden", 0, false)
	f := newFeed(nil, evidence.LogStart{})
	err := f.drainPrevious(t.Context(), func(context.Context, Request) (io.ReadCloser, error) { return nil, refusal })
	if !errors.Is(err, refusal) || f.previousRead {
		t.Errorf("got %v, and previousRead is %t", err, f.previousRead)
	}
}
