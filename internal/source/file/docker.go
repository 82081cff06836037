package file

import (
	"strings"

	"loghealth.dev/loghealth/internal/logline"
)

// dockerEntry is jsonEntry for the one layout in which Docker writes a server's lines,
// and nearly halves the time for such a file: {"log":"<text>","stream":"stderr","time":"<time>"}.
func dockerEntry(value string, times *timeParser) (entry, bool) {
	if !strings.HasPrefix(value, `{"log":"`) {
		return entry{}, false
	}
	rest := value[len(`{"log":`):]
	end := logline.QuotedLength(rest)
	stamp, hasStream := strings.CutPrefix(rest[end:], `,"stream":"stderr","time":"`)
	at := times.parse(strings.TrimSuffix(stamp, `"}`))
	if !hasStream || at.IsZero() {
		return entry{}, false
	}
	text, complete := strings.CutSuffix(logline.JSONText(rest[:end]), "\n")
	return entry{Line: logline.Line{Text: text, Time: at}, fragment: newFragment("stderr", !complete)}, text != "" || complete
}
