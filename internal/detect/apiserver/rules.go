package apiserver

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
)

// MaxRules is the number of bits in a ruleSet.
const MaxRules = 32

type ruleSet uint32

// Rules are a spec's rules, compiled.
type Rules struct {
	rules  []rule
	filter prefilter
}

type rule struct {
	name    string
	pattern *regexp.Regexp
	// subject is the index of the group named subject, or -1.
	subject int
}

// CompileRules compiles the rules that it can, and explains the others. It
// returns nil if there is no rule to match.
func CompileRules(specs []api.Rule) (*Rules, error) {
	if len(specs) > MaxRules {
		return nil, fmt.Errorf("spec.rules: at most %d rules are allowed", MaxRules)
	}
	var rules Rules
	var patterns []*syntax.Regexp
	var errs []error
	for i, spec := range specs {
		parsed, err := syntax.Parse(spec.Pattern, syntax.Perl)
		var pattern *regexp.Regexp
		if err == nil {
			pattern, err = regexp.Compile(spec.Pattern)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("spec.rules[%d].pattern (%s): %s", i, spec.Name, explainPattern(spec.Pattern, err)))
			continue
		}
		rules.rules = append(rules.rules, rule{spec.Name, pattern, pattern.SubexpIndex("subject")})
		patterns = append(patterns, parsed)
	}
	if len(patterns) == 0 {
		return nil, errors.Join(errs...)
	}
	rules.filter = newPrefilter(patterns)
	return &rules, errors.Join(errs...)
}

// explainPattern adds the position of the mistake, which package regexp does not give.
func explainPattern(pattern string, err error) string {
	mistake, ok := errors.AsType[*syntax.Error](err)
	if !ok {
		return err.Error()
	}
	// The mistake starts where the longest prefix that parses ends.
	valid := len(pattern)
	for valid > 0 {
		if _, err := syntax.Parse(pattern[:valid], syntax.Perl); err == nil {
			break
		}
		valid--
	}
	// An error that quotes a part of the pattern points inside any group that is still open.
	if mistake.Expr != pattern && mistake.Expr != "" {
		from := max(valid-len(mistake.Expr)+1, 0)
		if at := strings.Index(pattern[from:], mistake.Expr); at >= 0 {
			valid = from + at
		}
	}
	return fmt.Sprintf("%s at character %d", mistake.Code, utf8.RuneCountInString(pattern[:valid])+1)
}

// matchRules tries the rules on the message, and then on the record as it was written.
func (d *Detector) matchRules(message string) bool {
	rules, text := d.Config.Rules, d.record.Text
	var matched ruleSet
	// Unless it had to be decoded, the message is part of the text, and has no other literals.
	inText := rules.filter.candidates(text)
	inMessage := inText
	if message != text && (inText != 0 || strings.Contains(text, `\`) || strings.Contains(text, "\n")) {
		inMessage = rules.filter.candidates(message)
	}
	for rest := inText | inMessage; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros32(uint32(rest))
		bit, r := ruleSet(1)<<i, &rules.rules[i]
		if inMessage&bit != 0 && d.matchRule(r, message) || inText&bit != 0 && message != text && d.matchRule(r, text) {
			matched |= bit
		}
	}
	return matched != 0
}

func (d *Detector) matchRule(r *rule, text string) bool {
	subject := r.name
	if r.subject < 0 {
		if !r.pattern.MatchString(text) {
			return false
		}
	} else {
		groups := r.pattern.FindStringSubmatch(text)
		if groups == nil {
			return false
		}
		if groups[r.subject] != "" {
			subject = groups[r.subject]
		}
	}
	return d.observe(evidence.Observation{Key: evidence.Key{Type: api.RuleMatched, Subject: subject, Cause: api.Cause(r.name)}, Evidence: constant("")})
}
