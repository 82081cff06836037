package file

import (
	"strings"

	"loghealth.dev/loghealth/internal/logline"
)

const (
	// quotedReach bounds how far an unclosed quote can hide the records after it.
	quotedReach = 16 << 10
	// stackReach bounds the text between a crash's first words and its stack.
	stackReach = 512
)

// A byte needs a look if it is a quote or a "<", or a space before a byte with which a
// line may start. As tables, that takes one branch, which is seldom taken.
var (
	isMark    = [256]uint8{'"': 1, '<': 1}
	isSpace   = [256]uint8{' ': 1}
	isInitial = [256]uint8{'I': 1, 'W': 1, 'E': 1, 'F': 1, 'T': 1, '{': 1, 'p': 1, 'f': 1}
)

// cutCollapsed splits off the first line of text whose newlines became spaces.
// Any prefix of that line ends at from.
func cutCollapsed(text string, from int) (line, rest string, found bool) {
	var h logline.Header
	if h.Parse(text[from:]) {
		from += h.Length
	}
	// These records quote the text of clients and webhooks, and their quotes pair up.
	message := text[from:]
	quoting := strings.HasPrefix(message, `"`) || strings.HasPrefix(message, `{"`) ||
		strings.HasPrefix(message, "rejected by webhook") || strings.HasPrefix(message, "Failed calling webhook")

	for i := from; i < len(text)-1; i++ {
		if isMark[text[i]]|isSpace[text[i]]&isInitial[text[i+1]] == 0 {
			continue
		}
		switch text[i] {
		case ' ':
			if startsLine(text[i+1:]) || startsCrash(text[:i], text[i+1:]) {
				return strings.TrimRight(text[:i], " \r"), text[i+1:], true
			}
		case '<':
			quoting = quoting && text[i-1] != '=' // a multi-line value is raw
		case '"':
			if !quoting {
				continue
			}
			reach := text[i:min(len(text), i+quotedReach)]
			end := logline.QuotedLength(reach)
			if quoting = end < len(reach) || reach[end-1] == '"'; quoting {
				i += end - 1
			}
		}
	}
	return text, "", false
}

// startsCrash tells the runtime's last words from the same words in a sentence.
func startsCrash(before, s string) bool {
	return (strings.HasPrefix(s, "panic: ") || strings.HasPrefix(s, "fatal error: ")) &&
		!strings.HasSuffix(before, "Observed a") && !strings.HasSuffix(before, "[recovered]") &&
		strings.Contains(s[:min(len(s), stackReach)], " [running]:")
}

// isSqueezed reports whether a line shows that its white space was collapsed.
func isSqueezed(line string) bool {
	var h logline.Header
	return !logline.HasPaddedHeader(line) && h.Parse(line) && h.Unpadded
}
