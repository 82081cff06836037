package engine

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestSourcesAndTheCoreMeetOnlyInEvidence(t *testing.T) {
	for packages, forbidden := range map[string]string{
		"../source/...": `/internal/(engine|ledger|instance|explain|verdict|coverage|catalog|checkpoint|policy|detect)`,
		".":             `/internal/(source|cluster)|^k8s.io/client-go|^sigs.k8s.io/controller-runtime`,
	} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", packages).Output()
		if err != nil || !strings.Contains(string(out), "/internal/evidence") {
			t.Fatalf("listing what %s imports: %v", packages, err)
		}
		if found := regexp.MustCompile("(?m)"+forbidden).FindAllString(string(out), -1); found != nil {
			t.Errorf("%s imports %q", packages, found)
		}
	}
}
