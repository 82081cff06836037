package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

func TestExplain(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	for _, test := range []struct {
		err  error
		want api.Reason
	}{
		{apierrors.NewForbidden(pods, "cp1", errors.New("no")), api.ReasonForbidden},
		{apierrors.NewBadRequest("container x is not valid for pod cp1"), api.ReasonContainerNotFound},
		{apierrors.NewBadRequest(`container "x" in pod "cp1" is waiting to start: ContainerCreating`), api.ReasonNotRunning},
		{apierrors.NewNotFound(pods, "cp1"), api.ReasonNotRunning},
		{
			apierrors.NewInternalError(errors.New(`Get "https://127.0.0.1:10250/containerLogs/a/b/c?sinceTime=x": dial tcp 127.0.0.1:10250: connect: connection refused`)),
			api.ReasonKubeletUnreachable,
		},
		{apierrors.NewInternalError(errors.New("etcdserver: request timed out")), api.ReasonAPIServerUnreachable},
		{errors.New(`Get "https://127.0.0.1:6443/api/v1/pods?sinceTime=x": dial tcp 127.0.0.1:6443: connect: connection refused`), api.ReasonAPIServerUnreachable},
	} {
		got := Explain(test.err, time.Time{})
		if got.Reason != test.want || strings.Contains(got.Message, "sinceTime") {
			t.Errorf("Explain(%v) = %+v, want %s and no query string", test.err, got, test.want)
		}
	}
}
