package logline_test

import (
	"testing"

	"loghealth.dev/loghealth/internal/logline"
)

func TestTheErrorsThatEndK3sAreKept(t *testing.T) {
	for pairs, want := range map[string]string{
		`level=fatal msg="kubelet exited: no"`:          "Error: kubelet exited: no",
		`level=fatal msg="leaderelection lost for k3s"`: "Error: leaderelection lost for k3s",
		`level=error msg="containerd exited: no"`:       "",
	} {
		line := logline.Line{Text: `time="2027-01-02T05:00:00Z" ` + pairs}
		if kept := logline.UnwrapLogrus(&line); kept != (want != "") || kept && line.Text != want {
			t.Errorf("%s gives %q (%t), want %q", pairs, line.Text, kept, want)
		}
	}
}
