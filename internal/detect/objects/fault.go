// Package objects finds, in a cluster's objects, what is wrong with the webhooks
// and APIServices that its API server calls. Its rules are pure functions.
package objects

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
	"loghealth.dev/loghealth/internal/evidence"
)

// Fault is why no call to a backend can succeed.
type Fault struct {
	Cause api.Cause
	Chain []api.Link
}

// Faults finds the faults in one set of objects, which must not change.
type Faults struct {
	objects *evidence.Objects
	// unready has the chain from each Service that was found with no ready endpoint. Hundreds of backends can share one.
	unready map[api.ObjectReference][]api.Link
}

// FaultsIn returns the Faults of o.
func FaultsIn(o *evidence.Objects) *Faults {
	return &Faults{o, map[api.ObjectReference][]api.Link{}}
}

// Of returns nil unless the objects alone show that a backend is dead.
func (f *Faults) Of(b *evidence.Backend, now time.Time) *Fault {
	fault := f.ofService(b)
	switch {
	case b.Configuration.Kind == api.KindAPIService && !b.Unavailable:
		fault = nil // the aggregator's own check has the last word on the route, though it trusts any certificate
	case fault == nil && b.Unavailable:
		fault = &Fault{api.CauseDiscoveryFailed, []api.Link{head(f.objects, b)}}
	}
	switch {
	case fault != nil:
		return fault
	case b.CA.Invalid:
		return &Fault{api.CauseTLS, []api.Link{link(b.Configuration, api.LinkCABundleInvalid, "")}}
	case !b.CA.NotAfter.IsZero() && now.After(b.CA.NotAfter):
		return &Fault{api.CauseTLS, []api.Link{link(b.Configuration, api.LinkCABundleExpired, date(b.CA.NotAfter))}}
	}
	return nil
}

// ShowsFault reports whether a chain came from a Fault, whose end the objects will show too.
func ShowsFault(chain []api.Link) bool {
	return slices.ContainsFunc(chain, func(l api.Link) bool {
		switch l.Reason {
		case api.LinkNotAvailable, api.LinkCABundleInvalid, api.LinkCABundleExpired, api.LinkNotFound, api.LinkPortNotFound,
			api.LinkTargetPortNotFound, api.LinkNoReadyEndpoints, api.LinkSelectorMatchesNothing:
			return true
		default:
			return false
		}
	})
}

func (f *Faults) ofService(b *evidence.Backend) *Fault {
	o := f.objects
	service, known := o.Services[b.Service]
	port, hasPort := PortOf(o, b)
	fault := func(cause api.Cause, links ...api.Link) *Fault {
		return &Fault{cause, append([]api.Link{head(o, b)}, links...)}
	}
	switch {
	case !known, service.External, port.HasReady:
		return nil
	case service.Missing:
		return fault(api.CauseServiceNotFound, link(b.Service, api.LinkNotFound, catalog.Name(b.Configuration)))
	case !hasPort:
		return fault(api.CauseNoEndpoints, link(b.Service, api.LinkPortNotFound, strconv.Itoa(int(b.Port))))
	case service.HasReady:
		return fault(api.CauseNoEndpoints, link(b.Service, api.LinkTargetPortNotFound, port.Target))
	}
	if f.unready[b.Service] == nil {
		f.unready[b.Service] = unreadyChain(o, b.Service)
	}
	return fault(api.CauseNoEndpoints, f.unready[b.Service]...)
}

func unreadyChain(o *evidence.Objects, service api.ObjectReference) []api.Link {
	if backing := o.Backing[service]; backing != nil && !backing.Unreadable && len(backing.Pods)+len(backing.Workloads) == 0 {
		return []api.Link{link(service, api.LinkSelectorMatchesNothing, o.Services[service].Selector.String())}
	}
	return append([]api.Link{link(service, api.LinkNoReadyEndpoints, "")}, whyNoneIsReady(o, service)...)
}

// PortOf returns the port of its Service at which a backend is called.
func PortOf(o *evidence.Objects, b *evidence.Backend) (evidence.ServicePort, bool) {
	for _, port := range o.Services[b.Service].Ports {
		if port.Port == b.Port {
			return port, true
		}
	}
	return evidence.ServicePort{}, false
}

// head returns the first link of a chain that leads on from a backend's configuration.
func head(o *evidence.Objects, b *evidence.Backend) api.Link {
	if !b.Unavailable {
		return link(b.Configuration, api.LinkCalls, "")
	}
	l := link(b.Configuration, api.LinkNotAvailable, "")
	switch held := o.HeldUp[b.Name]; {
	case len(held) == 1:
		l.Message = fmt.Sprintf("it keeps namespace %s in Terminating", held[0])
	case len(held) > 1:
		l.Message = fmt.Sprintf("it keeps namespace %s and %d more in Terminating", held[0], len(held)-1)
	}
	return l
}

func link(object api.ObjectReference, reason api.LinkReason, message string) api.Link {
	return api.Link{ObjectReference: object, Reason: reason, Message: message}
}

func date(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
