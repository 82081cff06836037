package logline

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"k8s.io/klog/v2/textlogger"
	"pgregory.net/rapid"
)

func TestRecordsAreTakenApart(t *testing.T) {
	type parts struct {
		format                 Format
		severity               Severity
		location, message, err string
	}
	for line, want := range map[string]parts{
		"W0102 05:00:00.000000       1 dispatcher.go:225] a: b":                      {Klog, Warning, "dispatcher.go:225", "a: b", ""},
		"F0102 05:00:00.000000 1769072 a.go:1] b":                                    {Klog, Fatal, "a.go:1", "b", ""},
		"E0102 05:00:00.000000  a.go:1] b":                                           {Klog, Error, "a.go:1", "b", ""},
		klog(`@"a \"b\"" n=1 obj={"k":"x err=y"} note="z err=\"z\"" err="c\td\x01"`): {Klog, Info, "a.go:1", `a "b"`, "c\td\x01"},
		klog("@\"a\" note=<\n\terr=x\n > err=<\n\tb\n\tc\n > n=1"):                   {Klog, Info, "a.go:1", "a", "b\nc"},
		klog(`@"a" err=< b c > n=1`):                                                 {Klog, Info, "a.go:1", "a", "b c"},
		klog(`@"a" err="cut in \"half\`):                                             {Klog, Info, "a.go:1", "a", `cut in "half`},
		klog(`@"a": err="b"`):                                                        {Klog, Info, "a.go:1", `"a": err="b"`, ""},

		`{"ts":1798866000000.1,"caller":"mutating/dispatcher.go:210","msg":"a\n","v":0}`:     {JSON, Info, "dispatcher.go:210", "a", ""},
		`{"ts":1798866000000,"caller":"a.go:1","msg":"a","o":{"err":"x}"},"err":"\u003c\/"}`: {JSON, Error, "a.go:1", "a", "</"},
		`{"msg" : "a\ud83d\ude00b", "ts" : 1798866000000, "v" : 0 }`:                         {JSON, Info, "", "a\ufffd\ufffdb", ""},
		`{"level":"warn","ts":"2027-01-02T05:00:00Z","caller":"v3/a.go:1","msg":"cut in h`:   {Zap, Warning, "a.go:1", "cut in h", ""},
		"Error: unknown flag: --a": {Headerless, Fatal, "", "Error: unknown flag: --a", ""},
	} {
		records, _ := assemble(line)
		r := records[0]
		if got := (parts{r.Format, r.Severity, r.Location, r.Message, r.Field("err")}); got != want {
			t.Errorf("%s: got %+v, want %+v", line, got, want)
		}
	}
}

func TestWhatKlogWritesIsReadBack(t *testing.T) {
	text := rapid.Map(rapid.SliceOf(rapid.SampledFrom([]string{"a", " ", `"`, `\`, "\n", "\t", "é", "err=", "=<", " >", klog("@"), end1})),
		func(parts []string) string { return "a" + strings.Join(parts, "") + "z" })
	rapid.Check(t, func(t *rapid.T) {
		message, note, err := text.Draw(t, "message"), text.Draw(t, "note"), text.Draw(t, "err")
		var log strings.Builder
		textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&log))).Info(message, "note", note, "err", err)
		records, _ := assemble(log.String() + klog("@next"))
		if len(records) != 2 {
			t.Fatalf("got %+v", records)
		}
		if r := records[0]; r.Message != message || r.Field("note") != note || r.Field("err") != err {
			t.Fatalf("got %q, %q and %q from %s", r.Message, r.Field("note"), r.Field("err"), &log)
		}
	})
}

const jsonRecord = `{"ts":1798869262221.2087,"caller":"mutating/dispatcher.go:225","msg":"failed calling webhook \"a\": EOF","v":0,"o":{"a":[1,"]"]}}`

func TestACutObjectIsReadAsFarAsItGoes(t *testing.T) {
	for object, want := range map[string]string{
		`{"a":"b`:            `a="b`,
		`{"a":1, "b" : "c\`:  `a=1 b="c\`,
		`{"a":"b:","c":"d}`:  `a="b:" c="d}`,
		`{"a":1,"b":{"c":"d`: `a=1 b={"c":"d`,
		`{"a":1,"b":[73,4`:   `a=1 b=[73,4`,
		`{"a":1,"b":23`:      `a=1 b=23`,
		`{"a":1,"b":`:        `a=1`,
		`{"a":1,"b`:          `a=1`,
		`{"a":"b"`:           `a="b"`,
		`{"a":"b" "c":"d"}`:  `a="b"`,
		`"a":"b"`:            ``,
	} {
		var members []string
		for key, value := range JSONMembers(object) {
			members = append(members, key+"="+value)
		}
		if got := strings.Join(members, " "); got != want {
			t.Errorf("%s: got %s, want %s", object, got, want)
		}
	}
}

// FuzzJSON holds the reader to encoding/json wherever that accepts the line.
func FuzzJSON(f *testing.F) {
	f.Add(jsonRecord)
	f.Add(`{"level":"warn","ts":"2027-01-02T05:00:00.1+0800","msg":"\u003c\\\/\b", "n" : null}`)
	f.Fuzz(func(t *testing.T, line string) {
		parseJSON(line, &Record{})

		hasSurrogate := strings.Contains(strings.ToLower(line), `\ud`)
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &want) != nil || !utf8.ValidString(line) || hasSurrogate {
			return
		}
		got := maps.Collect(JSONMembers(line))
		if !maps.EqualFunc(got, want, func(a string, b json.RawMessage) bool { return a == string(b) }) {
			t.Fatalf("got %q, want %s", got, want)
		}
		usual, general := Record{}, Record{}
		if parseUsualJSON(line, &usual) && (!parseAnyJSON(line, &general) || usual.Message != general.Message || !usual.Time.Equal(general.Time)) {
			t.Fatalf("the quick way gives %+v, and the general one %+v", usual, general)
		}
		for _, value := range got {
			var text string
			if json.Unmarshal([]byte(value), &text) == nil && JSONText(value) != text {
				t.Fatalf("%s: got %q, want %q", value, JSONText(value), text)
			}
		}
	})
}

func BenchmarkParseJSON(b *testing.B) {
	b.SetBytes(int64(len(jsonRecord)))
	var record Record
	for b.Loop() {
		parseJSON(jsonRecord, &record)
	}
}

func BenchmarkParseHeader(b *testing.B) {
	line := klog("@a message")
	var h Header
	for b.Loop() {
		h.Parse(line)
	}
}

func TestNearMissesAreNoRecords(t *testing.T) {
	for _, line := range []string{
		"X0102 05:00:00.000000       1 a.go:1] a",
		"I1302 05:00:00.000000       1 a.go:1] a",
		"I0102 25:00:00.000000       1 a.go:1] a",
		"I0102 05:00:00.00000x       1 a.go:1] a",
		"I0102 05:00:00.000000       1 a.go] a",
		"I0102 05:00:00.000000       1 a.g",
		`{"msg":"a"}`,
		end1,
	} {
		if records, counts := assemble(line); len(records) > 0 || counts.Unparsed != 1 {
			t.Errorf("%s: got %+v, %+v", line, records, counts)
		}
	}
}
