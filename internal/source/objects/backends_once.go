package objects

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/cluster"
	"loghealth.dev/loghealth/internal/evidence"
)

// ReadBackends lists once what a Backends watches. Any REST client of the cluster will do.
func ReadBackends(ctx context.Context, client rest.Interface) *evidence.Objects {
	o := &evidence.Objects{Listed: true, Services: map[api.ObjectReference]evidence.Service{}}
	declared := declarations{
		readInto(ctx, o, client, validatingConfigurations), readInto(ctx, o, client, mutatingConfigurations),
		readInto(ctx, o, client, resourceDefinitions), readInto(ctx, o, client, apiServices),
	}
	o.Backends = declared.backends()
	for _, name := range servicesOf(o.Backends) {
		o.Services[name] = newService(readInto(ctx, o, client, serviceNamed(name)), readInto(ctx, o, client, slicesOf(name)))
	}
	return o
}

// readInto notes a failure in o, after which it asks for nothing more.
func readInto[T any](ctx context.Context, o *evidence.Objects, client rest.Interface, c collection[T]) []*item[T] {
	if o.Failure != nil {
		return nil
	}
	items, err := c.read(ctx, client)
	if err != nil {
		o.Listed, o.Failure = false, explain(err, c.resource, time.Time{}) // with no second try, there is nothing to wait for
	}
	return items
}

// Answer returns a copy of objects that has the answers to questions.
func Answer(ctx context.Context, client rest.Interface, objects *evidence.Objects, questions evidence.Questions) *evidence.Objects {
	var answers []answer
	for _, q := range split(questions) {
		a, _ := q.ask(ctx, client, objects.Services) // what cannot be read only shortens a chain
		answers = append(answers, a)
	}
	answered := *objects
	answered.Answers = gather(answers)
	return &answered
}

func explain(err error, resource string, since time.Time) *evidence.Failure {
	failure := cluster.Explain(err, since)
	if apierrors.IsForbidden(err) {
		failure.Message = "access to " + resource + " is forbidden"
		failure.Advice = "Grant the reader list, and the operator also watch, on webhook configurations, CustomResourceDefinitions, APIServices, Services and EndpointSlices"
	}
	return &failure
}
