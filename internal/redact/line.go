package redact

import (
	"slices"
	"strings"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// maxTermBytes bounds the work on one term. No name or path worth showing is longer.
const maxTermBytes = 512

// namingWords are followed by the name of something, where other words are followed by a value.
var namingWords = []string{
	"container", "field", "for", "gate", "group", "kind", "mode", "namespace", "plugin", "pod", "poststarthook", "resource", "version", "webhook",
}

// punctuated splits a term into opening punctuation, the rest, and closing punctuation.
var punctuated = pattern(`^(\[[-+]\]|[(\[]?)(.*?(?:\[\d+\]|\.\.\.)?)([)\]]{0,2}[.,:;]?)$`)

// Line returns what is known to be safe of the first line of an error, in at
// most limit bytes: the words that upstream's errors are made of, flags, paths,
// hosts, field paths and small numbers. All else becomes "...", since an error
// can quote any part of a configuration file. Line leaves its own result unchanged.
func Line(text string, limit int) string {
	text, _, _ = strings.Cut(text, "\n")
	var kept []string
	size := -1
	for text = strings.TrimSpace(text); text != "" && size <= limit; {
		end := termEnd(text)
		previous := ""
		if len(kept) > 0 {
			previous = kept[len(kept)-1]
		}
		term := safeTerm(text[:end], strings.ToLower(previous))
		if isHidden(term) && isHidden(previous) {
			kept, size = kept[:len(kept)-1], size-len(previous)-1
		}
		kept, size = append(kept, term), size+len(term)+1
		text = strings.TrimSpace(text[end:])
	}
	if size <= limit {
		return strings.Join(kept, " ")
	}
	// A term that is cut in two would no longer be known.
	for len(kept) > 0 && (size+1+len(ellipsis) > limit || isHidden(kept[len(kept)-1])) {
		kept, size = kept[:len(kept)-1], size-len(kept[len(kept)-1])-1
	}
	return strings.Join(append(kept, ellipsis), " ")
}

// Evidence returns a stored finding's evidence as this version would have stored it.
func Evidence(finding *api.Finding) string {
	if slices.Contains([]api.FindingType{api.StartupFailed, api.EtcdError, api.Panic}, finding.Type) {
		return Line(finding.Evidence, api.MaxTextLength)
	}
	return finding.Evidence
}

func isHidden(term string) bool { return strings.TrimRight(term, ",:;") == ellipsis }

// termEnd finds the first space outside a quotation or a dump of a value. One that is not closed takes all the rest.
func termEnd(text string) int {
	for i := 0; i < len(text); i++ {
		var length int
		switch c, rest := text[i], text[i+1:]; {
		case c == ' ':
			return i
		case c == '"', c == '`', c == '\'' && (i == 0 || strings.IndexByte("([=:", text[i-1]) >= 0):
			length = closingQuote(rest, c) + 1
		// The last bracket ends a dump, since its values are not escaped and may hold brackets.
		case c == '{':
			length = strings.LastIndexByte(rest, '}') + 1
		case c == '[' && strings.HasSuffix(text[:i], "map") && !strings.HasPrefix(rest, "string]"):
			length = strings.LastIndexByte(rest, ']') + 1
		default:
			continue
		}
		if length == 0 {
			break
		}
		i += length
	}
	return len(text)
}

func closingQuote(text string, quote byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case quote:
			return i
		case '\\':
			i++
		}
	}
	return -1
}

// safeTerm judges a term whole, so that no piece of a secret passes for a word. previous is in lower case.
func safeTerm(term, previous string) string {
	if len(term) <= maxTermBytes && isPlainASCII(term) {
		if term == "=" || term == "-" || isHost(term, false) {
			return term
		}
		if parts := punctuated().FindStringSubmatch(term); !strings.ContainsAny(term, "{}") {
			if safe, ok := safeText(parts[2], previous); ok {
				return parts[1] + safe + parts[3]
			}
			// The bracket may be that of an IPv6 address.
			if isHost(parts[1]+parts[2], false) {
				return term
			}
		}
	}
	if last := term[len(term)-1:]; strings.ContainsAny(last, ",:;") {
		return ellipsis + last
	}
	return ellipsis
}

func safeText(text, previous string) (safe string, ok bool) {
	if flag, value, found := strings.Cut(text, "="); found && isFlag(flag) {
		if safe, ok := safeLocation(value); ok {
			return flag + "=" + safe, true
		}
		return flag + "=" + ellipsis, true
	}
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') {
		safe, ok := safeLocation(text[1:last])
		if !ok && slices.Contains(namingWords, previous) {
			safe, ok = safeName(text[1:last])
		}
		return text[:1] + safe + text[:1], ok
	}
	if safe, ok := safeLocation(text); ok {
		return safe, true
	}
	if isSmallNumber(text, previous) || isHost(text, previous == "lookup") {
		return text, true
	}
	if from, to, found := strings.Cut(text, "->"); found {
		return text, isHost(from, false) && isHost(to, false)
	}
	return safeName(text)
}

// safeLocation keeps a URL, a host or a path, which are safe even in quotes.
func safeLocation(text string) (safe string, ok bool) {
	switch {
	case strings.Contains(text, "://"):
		return safeURL(text)
	case isHost(text, false):
		return text, true
	}
	return safePath(text)
}
