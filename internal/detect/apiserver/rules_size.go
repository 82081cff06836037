package apiserver

import (
	"fmt"
	"regexp/syntax"
)

// maxRulesBytes bounds the memory of one spec's rules. One operator holds hundreds of specs.
const maxRulesBytes = 512 << 10

// What package regexp and the prefilter allocate, with the room that append leaves.
const (
	patternBytes     = 512
	nodeBytes        = 128
	runeBytes        = 4
	instructionBytes = 64
	literalBytes     = maxStride * 128
	// A match keeps two threads for each instruction, and each has the positions of every group.
	threadBytes = 64
	groupBytes  = 16
)

// footprint is an estimate of the memory that rules take.
type footprint struct{ compiled, matching int }

// footprintOf needs no more than the syntax tree, in which repeats are not yet expanded.
func footprintOf(re *syntax.Regexp) footprint {
	size := instructions(re)
	return footprint{
		compiled: patternBytes + treeBytes(re) + size*instructionBytes + len(requiredLiterals(re))*literalBytes,
		matching: 2 * size * (threadBytes + (re.MaxCap()+1)*groupBytes),
	}
}

func (f footprint) bytes() int { return f.compiled + f.matching }

// add counts one more rule, unless that would pass the limit.
func (f *footprint) add(rule footprint) error {
	// A report matches one rule at a time.
	sum := footprint{f.compiled + rule.compiled, max(f.matching, rule.matching)}
	if sum.bytes() > maxRulesBytes {
		return fmt.Errorf("it would take the rules to %d KiB of memory, past the limit of %d KiB; use smaller repeat counts, or fewer groups or Unicode classes",
			(sum.bytes()+1023)>>10, maxRulesBytes>>10)
	}
	*f = sum
	return nil
}

// treeBytes counts a class once however often it repeats, since its instructions share it.
func treeBytes(re *syntax.Regexp) int {
	// A class keeps the room that it took before its ranges were merged.
	size := nodeBytes + cap(re.Rune)*runeBytes
	for _, sub := range re.Sub {
		size += treeBytes(sub)
	}
	return size
}

// instructions returns at least the number that re compiles to.
func instructions(re *syntax.Regexp) int {
	inner := 0
	for _, sub := range re.Sub {
		inner += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpConcat:
		return inner
	case syntax.OpAlternate:
		return inner + len(re.Sub)
	case syntax.OpCapture, syntax.OpStar:
		return inner + 2
	case syntax.OpRepeat:
		if re.Max < 0 {
			return max(re.Min, 1)*inner + 2
		}
		// Each optional copy needs a branch too.
		return max(re.Max*inner+re.Max-re.Min, 1)
	default:
		return inner + 1
	}
}
