package apiserver

import (
	"path"
	"strings"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

const providerSubject = "provider"

var encryptionMatchers = []matcher{
	{"failed to decrypt data", (*Detector).providerFailed},
	{"failed to encrypt data", (*Detector).providerFailed},
	{"failed to create connection to unix socket", (*Detector).kmsSocketFailed},
	{"error processing encryption config file", (*Detector).encryptionConfigFailed},
}

var encryptionErrors = []knownError{
	{"no matching prefix found", api.CauseKeyMissing},
	{"no matching key was found", api.CauseKeyMissing},
	{"identity transformer tried to read encrypted data", api.CauseKeyMissing},
	{"message authentication failed", api.CauseKeyMissing},
	{"invalid padding on input", api.CauseKeyMissing},
	{"connection refused", api.CauseKMSUnreachable},
	{"no such file or directory", api.CauseKMSUnreachable},
	{"code = Unavailable", api.CauseKMSUnreachable},
	{"context deadline exceeded", api.CauseKMSUnreachable},
	{"failed to decrypt DEK", api.CauseOther},
	{"failed to encrypt DEK", api.CauseOther},
}

func (d *Detector) providerFailed(rest string) bool {
	err := d.errorText(rest)
	if strings.HasSuffix(err, "context canceled") {
		return true
	}
	d.State.TransformErrAt, d.State.IsAPIServer = d.record.Time, true
	found, _ := classify(err, encryptionErrors)
	return d.encryptionFailed(providerSubject, strings.TrimSuffix(d.record.Message, rest), found)
}

// transformFailed handles a storage error that may be a failed decryption.
func (d *Detector) transformFailed(resource, err string) bool {
	err = strings.TrimPrefix(err, "Internal error occurred: ")
	if key, found := strings.CutPrefix(err, "unable to transform key "); found {
		key, err = cutQuoted(key)
		if parts := strings.SplitN(key, "/", 4); resource == "" && len(parts) == 4 { // /registry/<resource>/...
			resource = parts[2]
		}
	} else if !hasAnyPrefix(err, "no matching ", "identity transformer", "failed to decrypt DEK", "failed to encrypt DEK",
		"error while decrypting key", "cipher: message authentication failed", "invalid padding on input",
		"failed to read one or more", "StorageError: corrupt object", "data from the storage is not transformable") {
		return false
	}
	// A provider that failed has just said so itself.
	if strings.HasSuffix(err, "context canceled") || d.record.Time.Sub(d.State.TransformErrAt).Abs() < time.Second {
		return true
	}
	found, known := classify(err, encryptionErrors)
	if !known && hasAnyPrefix(err, "failed to read one or more", "StorageError") && !strings.Contains(err, "not transformable") {
		return false // corrupt for another reason
	}
	return d.encryptionFailed(resource, "unable to transform a stored object", found)
}

func (d *Detector) kmsSocketFailed(rest string) bool {
	if rest == "" {
		return d.kmsUnreachable(d.record.Field("addr"), d.record.Field("err"))
	}
	socket, err, _ := strings.Cut(strings.TrimPrefix(rest, ": "), ", error: ")
	return d.kmsUnreachable(socket, err)
}

func (d *Detector) kmsUnreachable(socket, err string) bool {
	found, _ := classify(err, encryptionErrors)
	found.cause = api.CauseKMSUnreachable
	return d.encryptionFailed(path.Base(socket), "cannot connect to the KMS plugin's socket", found)
}

func (d *Detector) encryptionConfigFailed(string) bool {
	return d.encryptionFailed("configuration", "error processing encryption config file", knownError{cause: api.CauseOther})
}

func (d *Detector) encryptionFailed(subject, lead string, found knownError) bool {
	if !redact.IsName(subject) {
		subject = providerSubject
	}
	return d.observe(evidence.Observation{
		Key:      evidence.Key{Type: api.EncryptionFailed, Subject: subject, Cause: found.cause},
		Doubt:    deadlineDoubt(found),
		Evidence: func() string { return joinParts(lead, found.phrase) },
	})
}

// deadlineDoubt is for a call that runs on the deadline of a client's request.
func deadlineDoubt(found knownError) evidence.Doubt {
	if found.cause == api.CauseTimeout || found.phrase == "context deadline exceeded" {
		return evidence.ShortDeadline
	}
	return evidence.NoDoubt
}
