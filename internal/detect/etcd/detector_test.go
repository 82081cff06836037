package etcd

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

// line is a record at some second. Each of its fields follows a comma.
func line(second int, level, message, fields string) string {
	return fmt.Sprintf(`{"level":%q,"ts":"2026-03-01T12:00:%02d.000Z","caller":"etcdserver/x.go:1","msg":%q%s}`, level, second, message, fields)
}

func raft(second int, message string) string { return line(second, "info", message, "") }

func trace(second int, step, took string) string {
	return line(second, "info", "trace[7] range", fmt.Sprintf(`,"detail":"{range_begin:/k; }","duration":"3s","steps":["trace[7] '%s'  (duration: %s)"]`, step, took))
}

func TestDetector(t *testing.T) {
	const agreement = "agreement among raft nodes before linearized reading"
	var (
		start   = line(0, "info", "starting an etcd server", "")
		signal  = line(0, "info", "received signal; shutting down", "")
		closing = line(0, "info", "closing etcd server", "")
		fatal   = line(0, "fatal", "discovery failed", `,"error":"walpb: crc mismatch"`)
		lost    = raft(0, "raft.node: a1 lost leader b2 at term 3")
		won     = raft(1, "a1 became leader at term 4")
	)
	campaign := func(second int) string { return raft(second, "a1 is starting a new election at term 3") }
	elected := func(second int) string { return raft(second, "raft.node: a1 elected leader a1 at term 4") }
	drift := func(rtt string) string {
		return line(0, "warn", "prober found high clock drift", `,"remote-peer-id":"b2","clock-drift":"1.5s","rtt":"`+rtt+`"`)
	}
	for name, c := range map[string]struct{ lines, want []string }{
		"a slow sync":             {[]string{line(0, "warn", "slow fdatasync", `,"took":"1.7s"`)}, []string{"EtcdSlow m SlowDisk"}},
		"a wait for Raft":         {[]string{trace(0, agreement, "2.9s")}, []string{"EtcdSlow m SlowConsensus"}},
		"a slow write":            {[]string{trace(0, "process raft request", "2.9s")}, []string{"EtcdSlow m SlowConsensus"}},
		"a large read":            {[]string{trace(0, agreement, "20ms"), trace(1, "range keys from bolt db", "2.9s")}, nil},
		"a key that imitates one": {[]string{trace(0, "compare] '"+agreement, "2.9s")}, nil},
		"an abandoned read":       {[]string{line(0, "warn", "apply request took too long", `,"took":"4s","error":"context canceled"`)}, nil},
		"catching up":             {[]string{start, trace(5, agreement, "2.9s")}, nil},
		"a shutdown":              {[]string{signal, lost, campaign(9), trace(9, agreement, "2.9s")}, nil},
		"the first election":      {[]string{start, campaign(0), won, elected(1)}, nil},
		"a hand-over": {[]string{
			raft(0, "a1 [term 3] received MsgTimeoutNow from b2 and starts an election to get leadership."), campaign(0), lost, won, elected(1),
		}, nil},
		"a lost leader":        {[]string{lost, campaign(0), won, elected(1), campaign(30)}, []string{"EtcdError etcd LeaderChanges"}},
		"a lost quorum":        {[]string{lost, campaign(2), campaign(4), campaign(6)}, []string{"EtcdError m MemberLeaderless"}},
		"a restart in between": {[]string{lost, start, campaign(30)}, nil},
		"a refused write":      {[]string{line(0, "warn", "failed to apply request", `,"error":"etcdserver: no space"`)}, []string{"EtcdError m QuotaExceeded"}},
		"a request that imitates one": {
			[]string{line(0, "warn", "failed to apply request", `,"request":"\",\"error\":\"etcdserver: no space","error":"lease not found"`)}, nil,
		},
		"a hash mismatch":                   {[]string{line(0, "error", "Detected compaction hash mismatch", "")}, []string{"EtcdError etcd Corrupt"}},
		"a fatal error":                     {[]string{line(0, "panic", "failed to open database", ""), "panic: failed to open database"}, []string{"EtcdError m FatalError"}},
		"a failed start":                    {[]string{start, closing, fatal}, []string{"EtcdError m FatalError"}},
		"an early failure after a shutdown": {[]string{signal, closing, line(0, "info", "Running: ", ""), closing, fatal}, []string{"EtcdError m FatalError"}},
		"a fatal error in a shutdown":       {[]string{signal, closing, fatal}, nil},
		"clock drift":                       {[]string{drift("2ms")}, []string{"ClockSkew m or its peer b2"}},
		"a slow peer":                       {[]string{drift("2s")}, nil},
	} {
		var got []string
		d := Detector{Member: "m", Observe: func(o *evidence.Observation) {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", o.Type, o.Subject, o.Cause)))
			finding := api.Finding{Type: o.Type, Evidence: o.Evidence()}
			if restored := redact.Evidence(&finding); restored != finding.Evidence {
				t.Errorf("%s: a restarted operator would turn %q into %q", name, finding.Evidence, restored)
			}
		}}
		assembler := logline.NewAssembler(func(r *logline.Record) {
			if r.Time.IsZero() {
				r.Time = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
			}
			d.Record(r)
		})
		for _, text := range c.lines {
			assembler.Add(&logline.Line{Text: text})
		}
		if assembler.Flush(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
