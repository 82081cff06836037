package apiserver

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"sort"
	"unicode/utf8"
)

// explainPattern adds the position of the mistake, which package regexp does not give.
func explainPattern(pattern string, err error) error {
	mistake, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return err
	}
	return fmt.Errorf("%s at character %d", mistake.Code, utf8.RuneCountInString(pattern[:mistakeOffset(pattern, mistake)])+1)
}

// mistakeOffset parses only a few prefixes, since one parse of large classes takes megabytes.
func mistakeOffset(pattern string, mistake *syntax.Error) int {
	if mistake.Code == syntax.ErrMissingParen || mistake.Code == syntax.ErrUnexpectedParen {
		return unpairedParenthesis(pattern)
	}
	holdsMistake := func(end int) bool {
		_, err := syntax.Parse(pattern[:end], syntax.Perl)
		found, ok := errors.AsType[*syntax.Error](err)
		return ok && *found == *mistake
	}
	// Any other error quotes the mistake, which ends where the shortest prefix that holds it does.
	// One that is due to the pattern's end is not searched for, since a prefix may be cut off in the same way.
	end := len(pattern)
	if holdsMistake(end - 1) {
		end = sort.Search(end-1, holdsMistake)
	}
	// A trailing backslash is not quoted.
	return max(end-max(len(mistake.Expr), 1), 0)
}

// unpairedParenthesis returns the offset of the first parenthesis that has no partner.
func unpairedParenthesis(pattern string) int {
	// Quoted text, escapes and classes are matched so that the parentheses in them are passed over.
	tokens := regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]|[()]`)
	depth, outermost := 0, 0
	for _, token := range tokens.FindAllStringIndex(pattern, -1) {
		switch at := token[0]; pattern[at] {
		case '(':
			if depth++; depth == 1 {
				outermost = at
			}
		case ')':
			if depth--; depth < 0 {
				return at
			}
		}
	}
	return outermost
}
