package analysis_test

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/engine"
)

// floodReader makes its pieces as they are read, and notes the most memory in use meanwhile.
type floodReader struct {
	piece        func(i int) string
	pieces, next int
	pending      string
	peak         int64
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (r *floodReader) Read(p []byte) (int, error) {
	if r.pending == "" {
		if r.next == r.pieces {
			return 0, io.EOF
		}
		if r.pending, r.next = r.piece(r.next), r.next+1; r.next%(r.pieces/16) == 0 {
			r.peak = max(r.peak, heapInUse())
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func TestFloodsLeaveMemoryFlatAndLaterLinesRead(t *testing.T) {
	const floodBytes, allowedBytes = 12 << 20, 7 << 20
	const title = "I" + headerAtFive + `trace.go:236] Trace[%d]: "Get" (02-Jan-2027 04:59:59.000) (total time: 900ms):` + "\n"
	same := func(unit string) func(int) string {
		block := strings.Repeat(unit, 4096/len(unit))
		return func(int) string { return block }
	}
	for name, tc := range map[string]struct {
		start     string
		piece     func(i int) string
		end       string
		truncated bool
	}{
		"a huge line":                  {realFailure[:50] + "\n" + realFailure[:50], same("word "), "\n", true},
		"a huge line with no newline":  {realFailure[:50], same("word "), " ", true},
		"a huge line of open quotes":   {"I" + headerAtFive + `a.go:1] "`, same(`\"`), "\n", true},
		"a huge line in fragments":     {"", same("2027-01-02T05:00:00Z stderr P " + realFailure[:90] + "\n"), "", true},
		"a record with no end":         {"E" + headerAtFive + "a.go:1] \"Failed\" err=<\n", same("\ta line of an error's text\n"), "", true},
		"a trace with no end":          {fmt.Sprintf(title, 1), same(`Trace[1]: ["span" 1ms (05:00:00.000)` + "\n"), "", true},
		"traces that have no ends":     {"", func(i int) string { return fmt.Sprintf(title, i) }, "", false},
		"a trace that others continue": {fmt.Sprintf(title, 1), same("I" + headerAtFive + "a.go:1] a line of another record\n"), "", false},
		"distinct webhook names": {"", func(i int) string {
			return strings.NewReplacer("real.", fmt.Sprintf("h%d.", i), "closed", "open").Replace(realFailure)
		}, "", false},
		"distinct unknown errors": {"", func(i int) string { return fmt.Sprintf("E%sa.go:%d] %200s\n", headerAtFive, i, "") }, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			flood := &floodReader{piece: tc.piece, pieces: floodBytes / len(tc.piece(0))}
			before := heapInUse()
			result, err := readLog(io.MultiReader(strings.NewReader(tc.start), flood, strings.NewReader(tc.end+realFailure)))
			if err != nil {
				t.Fatal(err)
			}
			if grown := flood.peak - before; grown > allowedBytes {
				t.Errorf("the heap grew by %d KiB", grown>>10)
			}
			if got := result.Counts.Truncated; (got == 1) != tc.truncated {
				t.Errorf("%d lines were counted as cut", got)
			}
			if !slices.Contains(listFindings(result), realFinding) {
				t.Errorf("the line after the flood was not read: %q", listFindings(result))
			}
			checkInert(t, result)
		})
	}
}

func TestAFloodOfSmallFindingsPushesOutNoWorseOne(t *testing.T) {
	var log strings.Builder
	for second := range 5 {
		log.WriteString(strings.NewReplacer(":00.", fmt.Sprintf(":0%d.", second), "closed", "open", "real.", "steady.").Replace(realFailure))
	}
	log.WriteString(realFailure)
	for i := range 5000 {
		log.WriteString(strings.NewReplacer(":00.", ":05.", "closed", "open", "real.", fmt.Sprintf("h%d.", i)).Replace(realFailure))
	}

	result := analyzeLog(t, log.String())
	if err := engine.Fit(&result.Status); err != nil {
		t.Fatal(err)
	}
	status := &result.Status
	active := slices.DeleteFunc(slices.Clone(status.Findings), func(f api.Finding) bool { return !f.Active })
	if len(active) != 2 || active[0].Subject != "real.example.com" || active[1].Subject != "steady.example.com" {
		t.Errorf("the active findings are %+v", active)
	}
	if got := int64(len(status.Findings)) + status.OmittedFindings; got != 5002 {
		t.Errorf("%d findings are listed or counted as omitted, want 5002", got)
	}
}
