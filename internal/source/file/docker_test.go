package file

import (
	"encoding/json"
	"testing"
)

func dockerLine(escaped string) string {
	return `{"log":"` + escaped + `","stream":"stderr","time":"2027-01-02T05:00:00.123456789Z"}`
}

// FuzzDockerEntry holds the quick way to the general one.
func FuzzDockerEntry(f *testing.F) {
	for _, text := range []string{`a\n`, `a`, `\n`, ``, `\"a\" \u003c\\n`, `a","pod_s":"b`} {
		f.Add(dockerLine(text))
	}
	f.Add(`{"log":"a","stream":"stderr","time":"2027-01-02T05:00:00Z","pod_s":"b"}`)
	f.Fuzz(func(t *testing.T, line string) {
		got, isDocker := dockerEntry(line, &timeParser{})
		if want, ok := jsonEntry(line, &timeParser{}); isDocker && json.Valid([]byte(line)) && (!ok || got != want) {
			t.Fatalf("got %+v, want %+v, %t", got, want, ok)
		}
	})
}
