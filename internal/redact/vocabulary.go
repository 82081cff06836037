package redact

import (
	_ "embed"
	"strings"
	"sync"
)

// vocabularyText is written by hack/vocabulary.sh.
//
//go:embed vocabulary.txt
var vocabularyText string

var vocabulary = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(vocabularyText) {
		words[word] = true
	}
	return words
})

var (
	// index is a list's index in a field path.
	index = pattern(`\[\d{1,3}\]`)
	// camelWord is the first word of a name in camel case.
	camelWord = pattern(`^(?:[A-Z]?[a-z][a-z0-9]+|[A-Z][A-Z0-9]+s?)`)
)

// isKnown reports whether text is made of the vocabulary alone, as are
// "failed", "rbac/bootstrap-roles" and "jwt[0].claimMappings".
func isKnown(text string) bool {
	text = index().ReplaceAllString(text, "")
	for {
		end := strings.IndexAny(text, "-_./'")
		if end < 0 {
			return isKnownWord(text)
		}
		if !isKnownWord(text[:end]) {
			return false
		}
		text = text[end+1:]
	}
}

func isKnownWord(text string) bool {
	if isPlainASCII(text) && vocabulary()[strings.ToLower(text)] {
		return true
	}
	word := camelWord().FindString(text)
	if word == "" {
		return false
	}
	// The last capital of a run may begin the next word, as in "OIDCIssuer".
	for end := len(word); end >= max(len(word)-2, 2) && end < len(text); end-- {
		if next := text[end]; 'A' <= next && next <= 'Z' && vocabulary()[strings.ToLower(text[:end])] {
			return len(text)-end > 1 && isKnownWord(text[end:])
		}
	}
	return false
}
