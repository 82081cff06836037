package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"syscall"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// connectionCause says why no connection to the API could be made, and is empty if one was.
func connectionCause(err error) api.Cause {
	if _, rejected := errors.AsType[*tls.CertificateVerificationError](err); rejected {
		return api.CauseTLS
	}
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved {
		return api.CauseDNS
	}
	switch dial, ok := errors.AsType[*net.OpError](err); {
	case !ok || dial.Op != "dial":
		return ""
	case errors.Is(dial, syscall.ECONNREFUSED):
		return api.CauseConnectionRefused
	case dial.Timeout():
		return api.CauseTimeout
	}
	return api.CauseUnreachable
}

// describeTLS leaves out the present time, which the error has and which would change the message at each try.
func describeTLS(err error) string {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "the API server's certificate has expired or is not yet valid"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "the API server's certificate is for other names"
	}
	return "the API server's certificate is not signed by the cluster's CA"
}
