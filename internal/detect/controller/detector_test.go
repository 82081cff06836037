package controller

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"loghealth.dev/loghealth/internal/logline"
)

func TestHowAProcessEnds(t *testing.T) {
	const header = "E0301 12:00:00.000000       1 "
	lease := func(err string) string {
		return header + `leaderelection.go:1] error retrieving resource lock kube-system/kube-scheduler: Get "https://10.0.0.1:6443/x": ` + err
	}
	lost, stopped := header+`server.go:1] "Leaderelection lost"`, header+`controllermanager.go:1] "leaderelection lost/stopped"`
	for name, c := range map[string]struct {
		lines []string
		// want is the cause, whether no server was there, and the start of the text.
		want string
	}{
		"a wrong flag":      {[]string{"Usage:", "  kube-scheduler [flags]", "Error: unknown flag: --port"}, "FatalError false unknown flag: --port"},
		"a missing file":    {[]string{header + `run.go:1] "command failed" err="stat /etc/x.conf: no such file or directory"`}, "FatalError false stat /etc/"},
		"a quoted secret":   {[]string{header + `run.go:1] "command failed" err="invalid token \"hunter2hunter2\""`}, "FatalError false invalid token"},
		"a panic":           {[]string{"panic: hunter2 failed"}, "FatalError false panic"},
		"JSON":              {[]string{`{"ts":1772366400000,"caller":"cli/run.go:1","msg":"command failed","err":"invalid configuration"}`}, "FatalError false invalid configuration"},
		"a slow server":     {[]string{lease("context deadline exceeded"), lost}, "LeaseLost false error retrieving"},
		"an absent server":  {[]string{lease("dial tcp 10.0.0.1:6443: connect: connection refused"), stopped}, "LeaseLost true error retrieving"},
		"a shutdown":        {[]string{stopped, header + `run.go:1] "command failed" err="finished without leader elect"`}, ""},
		"an ordinary error": {[]string{header + `replica_set.go:1] "Unhandled Error" err="sync failed"`, lease("EOF")}, ""},
	} {
		var log Log
		assembler := logline.NewAssembler(func(r *logline.Record) { log.Record(r) })
		for _, text := range c.lines {
			assembler.Add(&logline.Line{Text: text, Time: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)})
		}
		var got string
		if assembler.Flush(); log.Ended() {
			got = fmt.Sprintf("%s %t %s", log.Exit.Cause, log.Exit.NoServer, log.Exit.Text)
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
