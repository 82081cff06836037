package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/testcluster"
)

const (
	// onNode is the argument with which this program runs itself on the node.
	onNode         = "--on-node"
	nodeKubeconfig = "/etc/kubernetes/super-admin.conf"
	backlogBytes   = 150e6
	backlogPod     = "backlog"
	backlogName    = "kube-apiserver"
)

func measureBacklog(ctx context.Context, _ string) error {
	if _, err := exec.LookPath("stern"); err != nil {
		return fmt.Errorf("%w; conda-forge has it", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// An interrupt reaches the script by itself, which then stops the node.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), "hack/node.sh", "run", self, onNode)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

func measureBacklogOnNode(ctx context.Context) error {
	config, err := clientcmd.BuildConfigFromFlags("", nodeKubeconfig)
	if err != nil {
		return err
	}
	if _, err := testcluster.Run(ctx, "kubectl", "--kubeconfig", nodeKubeconfig, "apply", "--filename", "config/crd/bases"); err != nil {
		return err
	}
	admin, err := testcluster.NewClient(config)
	if err != nil {
		return err
	}
	lines, err := createBacklog(ctx, admin)
	if err != nil {
		return err
	}

	readers := []struct {
		name string
		read func() (usage, error)
	}{
		{"loghealth", func() (usage, error) { return readWithOperator(ctx, admin, lines) }},
		{"stern", func() (usage, error) {
			return readWithPeer(ctx, lines, "stern", "pod/"+backlogPod, "--no-follow", "--output", "raw", "--only-log-lines")
		}},
		{"kubectl logs", func() (usage, error) { return readWithPeer(ctx, lines, "kubectl", "logs", backlogPod) }},
		// The operator needs the timestamps, which cost the kubelet time.
		{"--timestamps", func() (usage, error) { return readWithPeer(ctx, lines, "kubectl", "logs", "--timestamps", backlogPod) }},
	}
	cpu, wall := make([][]float64, len(readers)), make([][]float64, len(readers))
	for range rounds {
		for i, reader := range readers {
			u, err := reader.read()
			if err != nil {
				return fmt.Errorf("%s: %w", reader.name, err)
			}
			cpu[i], wall[i] = append(cpu[i], u.cpu.Seconds()), append(wall[i], u.wall.Seconds())
		}
	}
	fmt.Printf("%.0f MB in %d lines, median of %d\n%-14s %8s %8s\n", backlogBytes/1e6, lines, rounds, "", "CPU s", "wall s")
	for i, reader := range readers {
		fmt.Printf("%-14s %8.2f %8.2f\n", reader.name, median(cpu[i]), median(wall[i]))
	}
	fmt.Printf("loghealth takes %.2fx stern's CPU and %.2fx kubectl's wall time, or %.2fx with --timestamps\n",
		median(cpu[0])/median(cpu[1]), median(wall[0])/median(wall[2]), median(wall[0])/median(wall[3]))
	return nil
}

// createBacklog puts the log in a container that has ended, which the kubelet
// does not rotate. Another container keeps the pod running.
func createBacklog(ctx context.Context, admin client.Client) (lines int, err error) {
	const image = "localhost/node:latest"
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: backlogPod, Labels: map[string]string{"component": "kube-apiserver"}},
		Spec: corev1.PodSpec{HostNetwork: true, RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{
			{Name: backlogName, Image: image, ImagePullPolicy: corev1.PullNever, Command: []string{"busybox", "true"}},
			{Name: "sleep", Image: image, ImagePullPolicy: corev1.PullNever},
		}},
	}
	if err := admin.Create(ctx, pod); err != nil {
		return 0, err
	}
	if _, err := testcluster.Run(ctx, "kubectl", "--kubeconfig", nodeKubeconfig, "wait", "pod/"+backlogPod, "--timeout", waitLimit.String(),
		"--for", "jsonpath={.status.containerStatuses[0].state.terminated.reason}=Completed"); err != nil {
		return 0, err
	}

	log, err := recorded("*")
	if err != nil {
		return 0, err
	}
	// A finding refreshes the operator's metrics at once, so they show when the last line was read.
	log += webhookFailure("policy.example.com")
	path := fmt.Sprintf("/var/log/pods/%s_%s_%s/%s/0.log", pod.Namespace, pod.Name, pod.UID, backlogName)
	err = writeFile(path, func(w io.Writer) error {
		buffered, at := bufio.NewWriter(w), time.Now().Add(-time.Hour)
		for written := 0; written < backlogBytes; written += len(log) {
			for line := range strings.Lines(log) {
				lines, at = lines+1, at.Add(time.Millisecond)
				fmt.Fprintf(buffered, "%s stderr F %s", at.Format(time.RFC3339Nano), line)
			}
		}
		return buffered.Flush()
	})
	return lines, err
}

// readWithPeer sends the output to a file, where it costs least and can be counted.
func readWithPeer(ctx context.Context, lines int, command ...string) (usage, error) {
	output, err := os.CreateTemp("", "loghealth-bench")
	if err != nil {
		return usage{}, err
	}
	defer os.Remove(output.Name())
	defer output.Close()
	cmd := exec.CommandContext(ctx, command[0], append(command[1:], "--container", backlogName, "--kubeconfig", nodeKubeconfig)...)
	cmd.Stdout, cmd.Stderr = output, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return usage{}, err
	}
	u := usage{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), wall: time.Since(start)}
	text, err := os.ReadFile(output.Name())
	if got := bytes.Count(text, []byte("\n")); err == nil && got != lines {
		err = fmt.Errorf("read %d lines of %d", got, lines)
	}
	return u, err
}

// readWithOperator measures from the report's creation until the last line is parsed.
// The CPU time includes the operator's start.
func readWithOperator(ctx context.Context, admin client.Client, lines int) (u usage, err error) {
	report := newReport(backlogPod, metav1.NamespaceDefault, api.ProbeDisabled)
	o := &operator{kubeconfig: nodeKubeconfig}
	defer func() { err = errors.Join(err, o.stop(), admin.Delete(ctx, report)) }()
	if err := errors.Join(o.start(ctx), testcluster.Sleep(ctx, time.Second)); err != nil {
		return u, err
	}
	start := time.Now()
	if err := admin.Create(ctx, report); err != nil {
		return u, err
	}
	for {
		metrics, err := o.metrics(ctx)
		if err != nil {
			return u, err
		}
		read, took := metrics.Sum("loghealth_lines_total", nil), time.Since(start)
		if read == float64(lines) {
			used, err := o.cost()
			return usage{cpu: used.cpu, wall: took}, err
		}
		if read > float64(lines) || took > waitLimit {
			return u, fmt.Errorf("read %.0f lines of %d", read, lines)
		}
		// A scrape costs the operator CPU too, so they come often only near the end.
		remaining := time.Duration(float64(took) * (float64(lines)/max(read, 1) - 1))
		if err := testcluster.Sleep(ctx, min(max(remaining/2, 50*time.Millisecond), time.Second)); err != nil {
			return u, err
		}
	}
}
