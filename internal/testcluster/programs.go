package testcluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const (
	// apiServerVariable has the name that envtest gives it.
	apiServerVariable = "TEST_ASSET_KUBE_APISERVER"
	versionVariable   = "TEST_KUBE_APISERVER_VERSION"
)

// RepoPath returns the absolute form of a path in the repository.
func RepoPath(path string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", path)
}

// Run runs a program and returns its standard output. An error carries its standard error.
func Run(ctx context.Context, name string, args ...string) (string, error) {
	return output(exec.CommandContext(ctx, name, args...))
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return string(stdout), fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), nil
}

func apiServerProgram() (string, error) {
	if path := os.Getenv(apiServerVariable); path != "" {
		return exec.LookPath(path)
	}
	return Program("kube-apiserver")
}

// Program returns the path of etcd, kube-apiserver or kubectl.
func Program(name string) (string, error) {
	path, err := exec.LookPath(filepath.Join(cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), RepoPath("bin/tools")), name))
	if err != nil {
		return "", fmt.Errorf(`%w; run "make tools", or set KUBEBUILDER_ASSETS`, err)
	}
	return path, nil
}
