package objects

import (
	"net"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"loghealth.dev/loghealth/internal/evidence"
)

var (
	// commandFlag also finds a flag inside a shell script.
	commandFlag = regexp.MustCompile(`(?:^|\s)--?(v|vmodule|secure-port|etcd-servers|quota-backend-bytes|config-file|config|leader-elect[-a-z]*)[= ]["']?([^\s"']+)`)
	// apiServerName does not match a sidecar such as kube-apiserver-healthcheck.
	apiServerName = regexp.MustCompile(`(?:^|[\s/])kube-apiserver(?:-(?:amd64|arm64|ppc64le|s390x))?(?:$|[\s:@])|--etcd-servers`)
	imageVersion  = regexp.MustCompile(`(?:apiserver|kubernetes|hyperkube)[^:/]*:(v1\.\d+\.\d+[-\w.]{0,40})`)
)

// readinessLag is the longest that a pod's Ready condition takes to follow a new container.
const readinessLag = 30 * time.Second

// NewPod reads the facts about one container of a pod.
func NewPod(pod *corev1.Pod, container string) evidence.Pod {
	p := evidence.Pod{
		ServerID: evidence.ServerID{Namespace: pod.Namespace, Name: pod.Name, Container: container}, Node: pod.Spec.NodeName,
		Created: pod.CreationTimestamp.Time, Deleting: pod.DeletionTimestamp != nil,
		Static:   pod.Annotations[corev1.MirrorPodAnnotationKey] != "",
		Finished: pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded,
	}
	if i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container }); i >= 0 {
		readSpec(&p, &pod.Spec.Containers[i], pod.Status.PodIP)
	} else {
		for i := range pod.Spec.Containers {
			p.OtherContainers = append(p.OtherContainers, pod.Spec.Containers[i].Name)
		}
	}
	for i := range pod.Status.ContainerStatuses {
		if status := &pod.Status.ContainerStatuses[i]; status.Name == container {
			readStatus(&p, status)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			p.Ready = condition.Status == corev1.ConditionTrue && !p.Stopped
			p.WasReady = p.Ready || !p.Started.IsZero() && condition.LastTransitionTime.Sub(p.Started) > readinessLag
		}
	}
	return p
}

func readSpec(p *evidence.Pod, container *corev1.Container, ip string) {
	command := strings.Join(slices.Concat(container.Command, container.Args), " ")
	p.NamesAPIServer = apiServerName.MatchString(container.Image + " " + command)
	if tag := imageVersion.FindStringSubmatch(container.Image); tag != nil {
		p.Version = tag[1]
	}

	flags := map[string]string{"secure-port": "6443"}
	for _, flag := range commandFlag.FindAllStringSubmatch(command, -1) {
		flags[flag[1]] = flag[2] // the last one counts
	}
	p.TracesOn = evidence.FlagLogsTraces("v", flags["v"]) || evidence.FlagLogsTraces("vmodule", flags["vmodule"])
	p.OneEtcdEndpoint = strings.Count(flags["etcd-servers"], "://") == 1
	p.EtcdQuota = etcdQuota(container, flags)
	p.HoldsLease = flags["leader-elect"] == "true" && flags["leader-elect-resource-name"]+flags["leader-elect-resource-namespace"]+flags["config"] == ""
	if port := flags["secure-port"]; net.ParseIP(ip) != nil && strings.Trim(port, "0123456789") == "" {
		p.Address = net.JoinHostPort(ip, port)
	}
}

// etcdQuota gives etcd's default only where no file, variable or wrapper could have set another.
func etcdQuota(container *corev1.Container, flags map[string]string) int64 {
	const byDefault = 2 << 30
	given, isSet := flags["quota-backend-bytes"]
	for _, variable := range container.Env {
		if variable.Name == "ETCD_QUOTA_BACKEND_BYTES" || variable.Name == "ETCD_CONFIG_FILE" {
			given, isSet = variable.Value, true
		}
	}
	quota, _ := strconv.ParseInt(given, 10, 64) // what is no number tells nothing
	switch {
	case flags["config-file"] != "":
		return 0
	case given == "0", !isSet && len(container.EnvFrom) == 0 && len(container.Command) > 0 && path.Base(container.Command[0]) == "etcd":
		return byDefault
	}
	return max(quota, 0)
}

func readStatus(p *evidence.Pod, status *corev1.ContainerStatus) {
	p.Restarts = status.RestartCount
	exit, ordinal := status.LastTerminationState.Terminated, status.RestartCount+1
	switch state := status.State; {
	case state.Running != nil:
		p.Started = state.Running.StartedAt.Time
		ordinal--
	case state.Terminated != nil:
		p.Stopped, exit = true, state.Terminated
	case state.Waiting != nil:
		p.Stopped, p.Waiting = true, state.Waiting.Reason
	}
	if exit == nil {
		return
	}
	p.LastExit = evidence.Exit{
		ContainerID: exit.ContainerID[max(len(exit.ContainerID)-12, 0):],
		Started:     exit.StartedAt.Time, Finished: exit.FinishedAt.Time, Ordinal: ordinal,
		Code: exit.ExitCode, OOMKilled: exit.Reason == "OOMKilled",
	}
	if p.Stopped {
		p.Started = exit.StartedAt.Time
	}
}
