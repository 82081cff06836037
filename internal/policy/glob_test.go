package policy

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAGlobMatchesAsItsRegularExpressionDoes(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune(`aaé**?/[`)), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		glob := text.Draw(t, "glob")
		expression := regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(glob)) + "$")
		for _, subject := range []string{text.Draw(t, "any subject"), rapid.StringMatching(expression.String()).Draw(t, "a match")} {
			if got := matchesGlob(glob, subject); got != expression.MatchString(subject) {
				t.Fatalf("%q on %q: got %t", glob, subject, got)
			}
		}
	})
}
