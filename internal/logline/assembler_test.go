package logline

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const (
	title1 = `Trace[1]: "Get" (02-Jan-2027 05:00:00.000) (total time: 900ms):`
	end1   = "Trace[1]: [900ms] [900ms] END"
)

// klog writes each @ as the header of an info record.
func klog(log string) string {
	return strings.ReplaceAll(log, "@", "I0102 05:00:00.000000       1 a.go:1] ")
}

func assemble(lines string) (records []Record, counts Counts) {
	a := NewAssembler(func(record *Record) { records = append(records, *record) })
	for text := range strings.SplitSeq(lines, "\n") {
		a.Add(&Line{Text: text})
	}
	a.Flush()
	return records, a.Counts
}

func TestAStreamsRecordIsEmittedAsSoonAsItIsKnownToBeWhole(t *testing.T) {
	for name, tc := range map[string]struct {
		lines            string
		records, waiting int
		unfinished       bool
	}{
		"a structured record":       {`@"a" k=1`, 1, 0, false},
		"a JSON record":             {jsonRecord, 1, 0, false},
		"a failed webhook call":     {"@Failed calling webhook, failing open a: b", 1, 0, false},
		"printf text":               {"@a\nb", 0, 2, false},
		"printf text, then another": {"@a\nb\n@c", 1, 1, false},
		"half a multi-line value":   {"@\"a\" k=<\n\tb", 0, 2, true},
		"a multi-line value":        {"@\"a\" k=<\n\tb\n >", 1, 0, false},
		"half a trace":              {"@" + title1 + "\n@a\nTrace[1]: b", 0, 3, true},
		"a trace":                   {"@" + title1 + "\n@a\n" + end1, 1, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			records := 0
			a := NewAssembler(func(*Record) { records++ })
			for text := range strings.SplitSeq(klog(tc.lines), "\n") {
				a.Add(&Line{Text: text, Time: time.Unix(1798866000, 0)})
			}
			if records != tc.records || a.OpenLines() != tc.waiting || a.Unfinished() != tc.unfinished {
				t.Errorf("got %d records, %d lines waiting, unfinished %t", records, a.OpenLines(), a.Unfinished())
			}
			if a.Flush(); records != tc.records+min(tc.waiting, 1) || a.OpenLines() != 0 || a.Unfinished() {
				t.Errorf("after Flush: %d records, %d lines waiting, unfinished %t", records, a.OpenLines(), a.Unfinished())
			}
		})
	}
}

func TestTheSplitterCutsLongLinesWhereverChunksEnd(t *testing.T) {
	lengths := rapid.SampledFrom([]int{0, 1, 80, MaxLineBytes - 1, MaxLineBytes, MaxLineBytes + 1, 2*MaxLineBytes + 1})
	rapid.Check(t, func(t *rapid.T) {
		var input string
		var want, got []string
		var wantCut int64
		for i, length := range rapid.SliceOfN(lengths, 1, 4).Draw(t, "lengths") {
			line := strings.Repeat(string(rune('a'+i)), length)
			input, want = input+line+"\n", append(want, line[:min(length, MaxLineBytes)])
			if length > MaxLineBytes {
				wantCut++
			}
		}
		var s Splitter
		for input += "tail"; input != ""; {
			size := rapid.IntRange(1, len(input)).Draw(t, "size")
			s.Split(input[:size], func(line string) { got = append(got, line) })
			input = input[size:]
		}
		if rest := s.Rest(); !slices.Equal(got, want) || s.Truncated != wantCut || rest != "tail" {
			t.Fatalf("got %d lines, %d cut, and then %q", len(got), s.Truncated, rest)
		}
	})
}
