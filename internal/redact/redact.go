// Package redact makes text from a log safe to store and to show.
package redact

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "..."

// Printable returns text in at most limit bytes, with each character that a
// terminal or a label could take for more than text replaced.
func Printable(text string, limit int) string {
	if len(text) <= limit && isPlainASCII(text) {
		return text
	}
	var out strings.Builder
	fits := 0
	for _, char := range text {
		switch {
		case unicode.IsSpace(char):
			char = ' '
		case !unicode.IsGraphic(char), char == utf8.RuneError:
			char = '?'
		}
		if out.WriteRune(char); out.Len() > limit {
			return out.String()[:fits] + ellipsis
		}
		if out.Len() <= limit-len(ellipsis) {
			fits = out.Len()
		}
	}
	return out.String()
}

func isPlainASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// IsName reports whether text is a DNS-style name, which is inert in a shell
// command and cannot pass for a flag.
func IsName(text string) bool {
	for i := range len(text) {
		c := text[i]
		if alphanumeric := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'; !alphanumeric && (i == 0 || c != '.' && c != '-') {
			return false
		}
	}
	return text != "" && len(text) <= 253
}
