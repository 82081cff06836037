package apiserver

import (
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"regexp/syntax"
	"strings"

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
	var used footprint
	for i, spec := range specs {
		pattern, parsed, err := compilePattern(spec.Pattern, &used)
		if err != nil {
			errs = append(errs, fmt.Errorf("spec.rules[%d].pattern (%s): %w", i, spec.Name, err))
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

// compilePattern compiles a pattern if it fits beside those that used counts.
func compilePattern(text string, used *footprint) (*regexp.Regexp, *syntax.Regexp, error) {
	if _, err := syntax.Parse(text, syntax.Perl); err != nil {
		return nil, nil, explainPattern(text, err)
	}
	// The empty group keeps package regexp from making a one-pass program of a pattern
	// that starts with ^. Such a program copies a class for each time that it repeats.
	text = "(?:)" + text
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, nil, err
	}
	if err := used.add(footprintOf(parsed)); err != nil {
		return nil, nil, err
	}
	pattern, err := regexp.Compile(text)
	return pattern, parsed, err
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
