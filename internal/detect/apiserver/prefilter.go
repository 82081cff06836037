package apiserver

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	gramBytes = 4
	tableBits = 16
	maxStride = 8
)

// prefilter tells which patterns can match a text, far faster than running
// them. Nearly every pattern needs one of a few literals. A literal covers
// stride consecutive offsets with its 4-byte pieces, so looking up the text's
// piece at every stride-th offset cannot miss it.
type prefilter struct {
	// always holds the patterns that need no literal long enough.
	always ruleSet
	// folded holds the patterns with a literal that ignores case.
	folded ruleSet
	stride int
	// anchors lists, for a piece's hash, where that piece lies in which literal.
	// used marks the same hashes in a form that is quicker to ask.
	anchors map[uint32][]anchor
	used    [1 << tableBits / 64]uint64
}

type anchor struct {
	literal string
	offset  int
	rule    ruleSet
}

func newPrefilter(patterns []*syntax.Regexp) prefilter {
	filter := prefilter{stride: maxStride, anchors: map[uint32][]anchor{}}
	needs := make([][]string, len(patterns))
	for i, pattern := range patterns {
		if ignoresCase(pattern) {
			filter.folded |= 1 << i
		}
		if needs[i] = requiredLiterals(pattern); shortest(needs[i]) < gramBytes {
			filter.always |= 1 << i
			needs[i] = nil
		} else {
			filter.stride = min(filter.stride, shortest(needs[i])-gramBytes+1)
		}
	}
	for i, literals := range needs {
		for _, literal := range literals {
			for offset := range filter.stride {
				hash := hashGram(literal[offset:])
				filter.anchors[hash] = append(filter.anchors[hash], anchor{literal, offset, 1 << i})
				filter.used[hash/64] |= 1 << (hash % 64)
			}
		}
	}
	return filter
}

func (f *prefilter) candidates(text string) ruleSet {
	found := f.always
	// The Kelvin sign and the long s are the only other letters that fold to ASCII.
	if f.folded != 0 && (strings.Contains(text, "\u212a") || strings.Contains(text, "\u017f")) {
		found |= f.folded
	}
	for i := 0; i+gramBytes <= len(text); i += f.stride {
		hash := hashGram(text[i : i+gramBytes])
		if f.used[hash/64]&(1<<(hash%64)) == 0 {
			continue
		}
		for _, a := range f.anchors[hash] {
			start := i - a.offset
			if end := start + len(a.literal); start >= 0 && end <= len(text) && strings.EqualFold(text[start:end], a.literal) {
				found |= a.rule
			}
		}
	}
	return found
}

// hashGram hashes the first four bytes of s, whatever their case.
func hashGram(s string) uint32 {
	_ = s[3]
	gram := uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24 | 0x20202020
	return gram * 2654435761 >> (32 - tableBits)
}

func ignoresCase(re *syntax.Regexp) bool {
	return re.Flags&syntax.FoldCase != 0 || slices.ContainsFunc(re.Sub, ignoresCase)
}

// requiredLiterals returns strings of which every match holds at least one, or nil.
func requiredLiterals(re *syntax.Regexp) []string {
	var literals []string
	switch re.Op {
	case syntax.OpLiteral:
		// Only ASCII keeps its length when its case changes.
		if !slices.ContainsFunc(re.Rune, func(r rune) bool { return r >= utf8.RuneSelf }) {
			literals = []string{string(re.Rune)}
		}
	case syntax.OpCapture, syntax.OpPlus:
		literals = requiredLiterals(re.Sub[0])
	case syntax.OpRepeat:
		if re.Min > 0 {
			literals = requiredLiterals(re.Sub[0])
		}
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if need := requiredLiterals(sub); shortest(need) > shortest(literals) {
				literals = need
			}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			need := requiredLiterals(sub)
			if need == nil {
				return nil
			}
			literals = append(literals, need...)
		}
	default:
	}
	return literals
}

func shortest(literals []string) int {
	if len(literals) == 0 {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}
