package logline

import (
	"strings"
	"testing"
	"time"
)

func TestAuditEventsAreRecordsOfTheirOwn(t *testing.T) {
	const (
		stamp = `"stageTimestamp":"2026-03-01T12:00:00.000000Z"`
		usual = auditStart + `v1","requestObject":{"stageTimestamp":"2099-01-01T00:00:00Z"},` + stamp + `}`
		klog  = "I0301 12:00:00.000000       1 a.go:1] "
	)
	for name, test := range map[string]struct {
		log  string
		want int
	}{
		"as the server writes it":   {usual, 1},
		"with sorted keys":          {`{"auditID":"1","kind":"Event",` + stamp + `}`, 1},
		"after a klog record":       {klog + "text\n" + usual, 1},
		"inside a multi-line value": {klog + "\"text\" err=<\n" + usual + "\n >", 0},
		"inside a trace":            {klog + "Trace[1]: \"List\" accept:\n" + usual + "\nTrace[1]: [1s] [1s] END", 0},
		"a record that has the key": {`{"ts":1772366400000,"msg":"a","auditID":"1",` + stamp + `}`, 0},
	} {
		got := 0
		assembler := NewAssembler(func(r *Record) {
			if r.Format == Audit && r.Time.Equal(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)) {
				got++
			}
		})
		for line := range strings.SplitSeq(test.log, "\n") {
			assembler.Add(&Line{Text: line})
		}
		if assembler.Flush(); got != test.want {
			t.Errorf("%s: %d audit events, want %d", name, got, test.want)
		}
	}
}
