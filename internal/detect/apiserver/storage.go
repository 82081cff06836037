package apiserver

import (
	"strings"

	"loghealth.dev/loghealth/internal/evidence"
)

// These messages pass on an error of the storage layer, which may be etcd's, a
// conversion webhook's or a KMS's. The reflector's lines only repeat the cacher's.
var storageMatchers = []matcher{
	{"apiserver received an error that is not an metav1.Status: ", (*Detector).requestError},
	{"cacher (", (*Detector).cacherError},
	{"unable to sync kubernetes service: ", (*Detector).endpointSyncError},
	{"watch chan error", (*Detector).watchError},
	{"failed to sync with latest state", (*Detector).watchError},
	{"failed to prepare current and previous objects", (*Detector).decodingError},
}

// requestError handles "<Go dump of the error>: <error>".
func (d *Detector) requestError(rest string) bool {
	if hasAnyPrefix(rest, "rpctypes.EtcdError{", "&status.Error{", "&status.statusError{") {
		d.State.IsAPIServer = true
		return d.tooLarge("", rest) || d.etcdCallFailed("a request failed in etcd", rest)
	}
	if request, found := strings.CutPrefix(rest, logRequestDump); found {
		return d.logRequestFailed(request)
	}
	// The dump's first string is the message. Unlike the plain one, it shows where it ends.
	err, _ := cutQuoted(rest[max(strings.IndexByte(rest, '"'), 0):])
	switch {
	case strings.HasPrefix(rest, "context.deadlineExceededError{"), err == "context canceled":
		return true
	case err == "http: Handler timeout":
		return d.timeoutCompanion("")
	case isEtcdError(err):
		return d.tooLarge("", err) || d.etcdCallFailed("a request failed in etcd", err)
	case strings.HasPrefix(err, "error dialing backend: "):
		return d.backendDialFailed(err)
	}
	return d.objectError("", err)
}

// cacherError handles "<resource>): unexpected ListAndWatch error: failed to list <type>: <error>; reinitializing...".
func (d *Detector) cacherError(rest string) bool {
	resource, err, found := strings.Cut(firstLine(rest), "): unexpected ListAndWatch error: ")
	if list, failed := strings.CutPrefix(err, "failed to list "); failed {
		_, err, _ = strings.Cut(list, ": ")
	}
	if err = strings.TrimSuffix(err, "; reinitializing..."); isEtcdError(err) {
		return d.tooLarge(resource, err) || d.etcdCallFailed("a list failed in etcd", err)
	}
	return found && (d.objectError(resource, err) || d.undecodable(resource, err))
}

// endpointSyncError handles the server's own write of its address, which goes straight to etcd.
func (d *Detector) endpointSyncError(err string) bool {
	d.State.IsAPIServer = true
	return isEtcdError(err) && (containsAny(err, etcdNoise...) || d.apply(evidence.Event{Kind: evidence.FailedOwnCall})) && d.etcdCallFailed("renewing the server's own lease failed", err)
}

func (d *Detector) watchError(rest string) bool {
	d.State.IsAPIServer = true
	err := d.errorText(rest)
	if isEtcdError(err) {
		return d.etcdFailed("", "a watch failed in etcd", err)
	}
	_, repeated := classify(err, decodingErrors) // decodingError has counted it
	return d.objectError("", err) || repeated
}

// decodingError is about what etcd has already sent, so a gRPC error in it is not etcd's.
func (d *Detector) decodingError(rest string) bool {
	err := d.errorText(rest)
	return d.objectError("", err) || d.undecodable("", err)
}

func isEtcdError(err string) bool { return hasAnyPrefix(err, "etcdserver: ", "rpc error: ") }

// objectError handles a failure to convert or decrypt a stored object.
func (d *Detector) objectError(resource, err string) bool {
	const conversion = "conversion webhook for "
	if rest, found := strings.CutPrefix(err, conversion); found {
		return d.conversionFailed(rest)
	}
	// From 1.37 an object that cannot be converted is called corrupt, as one that cannot be decrypted is.
	if hasAnyPrefix(strings.TrimPrefix(err, "Internal error occurred: "), "failed to read one or more", "StorageError: corrupt object") {
		_, why, _ := strings.Cut(err, "AdditionalErrorMsg: object not decodable")
		if _, rest, found := strings.Cut(why, ": "+conversion); found {
			return d.conversionFailed(rest)
		}
		if why != "" {
			return false
		}
	}
	return d.transformFailed(resource, err)
}
