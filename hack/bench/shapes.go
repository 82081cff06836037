package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const recordedLogs = "internal/analysis/testdata/recorded"

// shape is a kind of input, made from the recorded logs.
type shape struct {
	name string
	// unit is repeated to make the input.
	unit  string
	rules bool
}

// recorded returns the recorded logs whose names match any of the patterns, as one.
func recorded(patterns ...string) (string, error) {
	var all strings.Builder
	for _, pattern := range patterns {
		names, _ := filepath.Glob(filepath.Join(recordedLogs, pattern)) // a bad pattern matches nothing
		if len(names) == 0 {
			return "", fmt.Errorf("no file matches %s/%s; run from the project's root", recordedLogs, pattern)
		}
		for _, name := range names {
			log, err := os.ReadFile(name)
			if err != nil {
				return "", err
			}
			all.Write(log)
		}
	}
	return all.String(), nil
}

func shapes() ([]shape, error) {
	text, err := recorded("v1.29-*", "v1.34-*")
	if err != nil {
		return nil, err
	}
	jsonLog, err := recorded("v1.30-json-*")
	if err != nil {
		return nil, err
	}
	at := time.Date(2027, time.January, 2, 5, 0, 0, 123456789, time.UTC)
	stamp := func() string {
		at = at.Add(time.Millisecond)
		return at.Format(time.RFC3339Nano)
	}
	return []shape{
		{name: "mixed", unit: text + jsonLog},
		{name: "JSON logs", unit: jsonLog},
		{name: "CRI", unit: mapLines(text, func(line string) string { return stamp() + " stderr F " + line })},
		{name: "journald", unit: mapLines(text, func(line string) string { return "Jan 02 05:00:00 cp1 kube-apiserver[812]: " + line })},
		{name: "Docker JSON", unit: mapLines(text, func(line string) string {
			quoted, _ := json.Marshal(line) //nolint:errchkjson // a string always encodes
			return fmt.Sprintf(`{"log":%s,"stream":"stderr","time":%q}`+"\n", quoted, stamp())
		})},
		// mtail matches once in a line, so each copy ends one.
		{name: "collapsed newlines", unit: strings.Join(strings.Fields(text), " ") + "\n"},
		{name: "only traces", unit: linesWith(text, "Trace[")},
		{name: "only webhook failures", unit: linesWith(text, "Failed calling webhook")},
		{name: "20 user rules", unit: text + jsonLog, rules: true},
	}, nil
}

func mapLines(log string, change func(line string) string) string {
	var out strings.Builder
	for line := range strings.Lines(log) {
		out.WriteString(change(line))
	}
	return out.String()
}

func linesWith(log, part string) string {
	return mapLines(log, func(line string) string {
		if strings.Contains(line, part) {
			return line
		}
		return ""
	})
}
