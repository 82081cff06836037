package catalog

import (
	"os/exec"
	"strings"
	"testing"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// A hint that is too long has the whole status refused.
func TestEveryHintFitsAndItsCommandParses(t *testing.T) {
	const maxHint = 1024
	name := strings.Repeat("n", api.MaxNameLength)
	commands := map[string]bool{}
	for _, kind := range Kinds {
		for cause := range causePhrases {
			for _, objectKind := range []api.ObjectKind{"", api.KindPod, api.KindService} {
				step := NextStep(&api.Finding{
					Type: kind.Type, Cause: cause, Subject: name + ":2379",
					Object: api.ObjectReference{Kind: objectKind, Namespace: name, Name: name, Container: name[:63]},
				})
				if size := len(step.String()); size > maxHint {
					t.Errorf("the hint for %s (%s) has %d bytes", kind.Type, cause, size)
				}
				commands[step.Command] = true
			}
		}
	}
	for command := range commands {
		if output, err := exec.CommandContext(t.Context(), "sh", "-n", "-c", command).CombinedOutput(); err != nil {
			t.Errorf("%q does not parse: %v: %s", command, err, output)
		}
	}
}
