package engine

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/coverage"
	"loghealth.dev/loghealth/internal/detect/metrics"
	"loghealth.dev/loghealth/internal/evidence"
)

// skewLimit is well above the error with which a clock's offset is measured.
const skewLimit = 15 * time.Second

// risks warns of what the probe and the nodes' clocks show to be about to fail.
type risks struct {
	engine  *Engine
	storage metrics.Storage
}

func (r *risks) scraped(_ *server, l *evidence.Latencies) { r.storage.Add(l.Storage, l.Time) }

func (r *risks) states(timing coverage.Timing) (keys []evidence.Key) {
	e := r.engine
	before := e.ledger.Ongoing(api.EtcdNearQuota, api.CertificateExpiring, api.ClockSkew, api.ServerUnreachable)
	report := func(o evidence.Observation) {
		if o.Time = timing.Now; !slices.Contains(before, o.Key) && !slices.Contains(keys, o.Key) {
			o.Count = 1
		}
		e.ledger.List(&o, e.origin())
		keys = append(keys, o.Key)
	}
	// What cannot be seen just now, as after a restart, stays as it was.
	keep := func(key evidence.Key) {
		if slices.Contains(before, key) && e.policy.Spec.Probe == api.ProbeAuto {
			keys = append(keys, key)
		}
	}

	var was api.Cause
	for _, key := range before {
		if key.Type == api.EtcdNearQuota {
			was = key.Cause
		}
	}
	if quota := r.quota(); quota == 0 || !r.storage.Known() {
		keep(evidence.Key{Type: api.EtcdNearQuota, Subject: evidence.EtcdSubject, Cause: was})
	} else if o, found := r.storage.Risk(quota, was); found {
		report(o)
	}
	for _, s := range e.present {
		s.reportCertificates(timing.Now, report, keep)
		if offset := s.log.ClockOffset; offset.Abs() >= skewLimit {
			report(evidence.Observation{
				Key: evidence.Key{Type: api.ClockSkew, Subject: s.id.Name}, Source: api.SourceLog,
				Evidence: func() string { return fmt.Sprintf("its node's clock is off by %s from the reader's", offset) },
			})
		}
	}
	return keys
}

func (s *server) reportCertificates(now time.Time, report func(evidence.Observation), keep func(evidence.Key)) {
	var (
		expired   = evidence.Key{Type: api.ServerUnreachable, Subject: s.id.Name, Cause: api.CauseCertificateExpired}
		serving   = evidence.Key{Type: api.CertificateExpiring, Subject: "the serving certificate of " + s.id.Name}
		authority = evidence.Key{Type: api.CertificateExpiring, Subject: "the cluster's CA"}
	)
	validUntil := func(key evidence.Key, end time.Time) {
		report(evidence.Observation{Key: key, Source: api.SourceProbe, Evidence: func() string { return "valid until " + end.UTC().Format(time.RFC3339) }})
	}
	answer := &s.probe.Readiness
	// The same error is given for a certificate that is not valid yet, which may be our own clock's fault.
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](answer.Err); ok && invalid.Reason == x509.Expired && now.After(invalid.Cert.NotAfter) {
		validUntil(expired, invalid.Cert.NotAfter)
		return
	}
	if answer.Time.IsZero() || answer.Err != nil {
		keep(expired)
		keep(serving)
		keep(authority)
	}
	for i, certificate := range answer.Chain {
		switch {
		case !certificate.NearExpiry(now):
		case i == 0:
			validUntil(serving, certificate.NotAfter)
		default:
			validUntil(authority, certificate.NotAfter)
		}
	}
}

// quota returns the smallest of the members', or zero if any is not known.
func (r *risks) quota() int64 {
	if quota := r.engine.policy.EtcdQuota; quota > 0 {
		return quota
	}
	var least int64
	for i, pod := range r.engine.components.etcdPods() {
		if i == 0 || pod.EtcdQuota < least {
			least = pod.EtcdQuota
		}
	}
	return least
}

func (r *risks) explain(findings []api.Finding, _ coverage.Timing) {
	for i := range findings {
		if f := &findings[i]; f.Active && f.Type == api.EtcdNearQuota && r.storage.Known() {
			r.engine.ledger.Explain(evidence.KeyOf(f), r.storage.Filler())
		}
	}
}

func (r *risks) signals(coverage.Timing) []coverage.Signal {
	switch {
	case !r.storage.Known():
		return []coverage.Signal{coverage.NoSource(api.SignalEtcdSize, "no scrape has given the size of etcd's database")}
	case r.quota() == 0:
		return []coverage.Signal{coverage.NoSource(api.SignalEtcdSize, "etcd's quota cannot be read from a pod, so nothing warns before it is full. Set spec.etcdQuota")}
	}
	return []coverage.Signal{{Name: api.SignalEtcdSize, Assessment: coverage.Assessment{Level: coverage.Available}}}
}
