package redact_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"loghealth.dev/loghealth/internal/redact"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain text":        "plain text",
		"naïve 日本":          "naïve 日本",
		"a\tb\r\nc":         "a b  c",
		"\x1b[2J\x07":       "?[2J?",
		"\u202eb\u200b\x9b": "?b??",
		"0123456789abcdef":  "0123456789abcdef",
		"0123456789abcdefg": "0123456789abc...",
		"日本語日本語":            "日本語日...",
	} {
		if got := redact.Printable(text, 16); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestPrintableIsAlwaysShortAndInert(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "text")
		limit := rapid.IntRange(3, 40).Draw(t, "limit")
		got := redact.Printable(text, limit)
		if len(got) > limit || !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsGraphic(r) }) {
			t.Fatalf("got %q", got)
		}
	})
}

func TestIsName(t *testing.T) {
	for text, want := range map[string]bool{
		"webhook.cert-manager.io": true, "Widget": true, "127.0.0.1": true,
		"": false, "--all": false, ".hidden": false, "a b": false, "a;b": false, "$(a)": false, "a`b": false, "é": false, strings.Repeat("a", 254): false,
	} {
		if got := redact.IsName(text); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
