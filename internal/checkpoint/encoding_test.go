package checkpoint_test

import (
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/checkpoint"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unpack reads a checkpoint without the types under test.
func unpack(t *testing.T, text string) (contents map[string]any) {
	t.Helper()
	must(t, json.NewDecoder(flate.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(text[len("v1."):])))).Decode(&contents))
	return contents
}

func TestAStoredCheckpointLosesNoField(t *testing.T) {
	text, err := os.ReadFile("../../controllers/testdata/report_v1.yaml")
	must(t, err)
	var report api.LogHealthReport
	must(t, yaml.Unmarshal(text, &report))

	decoded, err := checkpoint.Decode(report.Status.Checkpoint)
	must(t, err)
	again, err := decoded.Encode()
	must(t, err)
	if diff := cmp.Diff(unpack(t, report.Status.Checkpoint), unpack(t, again)); diff != "" {
		t.Errorf("(-stored +encoded again):\n%s", diff)
	}
	for _, finding := range report.Status.Findings {
		stored := decoded.Findings[checkpoint.FindingID(&finding)]
		if seconds := checkpoint.Seconds(stored.Steps); !slices.Contains(seconds, finding.LastSeen.Unix()) || !slices.Equal(checkpoint.Steps(seconds), stored.Steps) {
			t.Errorf("%s has the seconds %v, from the steps %v", finding.Subject, seconds, stored.Steps)
		}
	}
}

func TestWhatIsNoCheckpointIsRefused(t *testing.T) {
	bomb, err := (&checkpoint.Checkpoint{Report: checkpoint.Report{Target: strings.Repeat("a", 2<<20)}}).Encode()
	must(t, err)
	for _, text := range []string{"", "v9.AAAA", "v1.garbage", bomb} {
		if _, err := checkpoint.Decode(text); err == nil {
			t.Errorf("%.20q was accepted", text)
		}
	}
}
