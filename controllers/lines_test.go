package controllers

import (
	"fmt"
	"slices"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

// The lines here are as kube-apiserver 1.34 words them.

const webhook = "policy.example.com"

// failedCalls selects the findings that failures makes.
var failedCalls = testcluster.Findings{Type: api.WebhookFailedClosed, Subject: webhook, Cause: api.CauseConnectionRefused, Source: api.SourceLog}

func klogAt(at time.Time, severity, location, message string) string {
	return fmt.Sprintf("%s%s       1 %s] %s", severity, at.UTC().Format("0102 15:04:05.000000"), location, message)
}

func klog(severity, location, message string) string {
	return klogAt(time.Now(), severity, location, message)
}

func openingLines() []string {
	return []string{
		klog("I", "options.go:263", "external host was not specified, using 192.0.2.10"),
		klog("I", "server.go:150", "Version: v1.34.3"),
	}
}

func startLines() []string {
	return append(openingLines(),
		klog("I", "instance.go:239", "Using reconciler: lease"),
		klog("I", "secure_serving.go:211", "Serving securely on [::]:6443"),
		klog("I", "cache.go:39", "Caches are synced for autoregister controller"),
		klog("I", "storage_scheduling.go:111", "all system priority classes are created successfully or already exist."),
	)
}

func refusedCall(at time.Time, failing, name string) string {
	return klogAt(at, "W", "dispatcher.go:217", fmt.Sprintf(`Failed calling webhook, failing %s %s: failed calling webhook %[2]q: `+
		`failed to call webhook: Post "https://policy.default.svc:443/?timeout=10s": dial tcp 192.0.2.20:443: connect: connection refused`, failing, name))
}

func failedOpen(name string) string { return refusedCall(time.Now(), "open", name) }

// failures returns identical lines, so that only their place in the log tells them apart.
func failures(count int) []string {
	return slices.Repeat([]string{refusedCall(time.Now(), "closed", webhook)}, count)
}
