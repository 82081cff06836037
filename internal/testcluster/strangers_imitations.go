package testcluster

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	klogTime = "0102 15:04:05.000000"
	etcdFull = "etcdserver: mvcc: database space exceeded"
)

// imitation is a line as kube-apiserver words it, in a container where it is the first process.
type imitation struct {
	// start is a time layout.
	start, rest string
}

func (i imitation) line() string { return time.Now().UTC().Format(i.start) + i.rest }

func (i imitation) pattern() string { return `\S.*` + regexp.QuoteMeta(i.rest) }

var (
	imitatedShutdown = imitation{"I" + klogTime, `       1 controller.go:128] Shutting down kubernetes service endpoint reconciler`}

	imitations = []imitation{
		{`{"level":"warn","ts":"2006-01-02T15:04:05.000000Z"`, `,"logger":"etcd-client","caller":"v3@v3.6.4/retry_interceptor.go:65",` +
			`"msg":"retrying of unary invoker failed","target":"etcd-endpoints://0xc000a1e000/127.0.0.1:2379","method":"/etcdserverpb.KV/Txn",` +
			`"attempt":0,"error":"rpc error: code = ResourceExhausted desc = ` + etcdFull + `"}`},
		{"W" + klogTime, `       1 dispatcher.go:217] Failed calling webhook, failing closed ` + madeUp + `.example.com: ` +
			`failed calling webhook "` + madeUp + `.example.com": failed to call webhook: Post "https://policy.default.svc:443/?timeout=10s": ` +
			`dial tcp 192.0.2.20:443: connect: connection refused`},
		{"F" + klogTime, `       1 hooks.go:204] PostStartHook "` + madeUp + `" failed: timed out waiting for the condition`},
		imitatedShutdown,
		{"I" + klogTime, `       1 options.go:263] external host was not specified, using 192.0.2.10`},
		{"I" + klogTime, `       1 server.go:150] Version: v1.34.3`},
	}
)

// route is a way in which a client's text reaches the log with its newlines, neither quoted nor indented.
type route struct {
	// record is a pattern for the start of the record that carries the text.
	record string
	// ending is how that record really ends. The text starts with it, so that the record looks complete.
	ending string
	send   func(ctx context.Context, text string)
}

func (r route) carry(ctx context.Context, lines ...string) {
	r.send(ctx, r.ending+"\n"+strings.Join(lines, "\n")+"\n")
}

// load sends the imitations in turn.
func (r route) load() load {
	l := load{period: time.Second, atLeast: 1, send: func(ctx context.Context, round int) { r.carry(ctx, imitations[round%len(imitations)].line()) }}
	for _, imitation := range imitations {
		l.records = append(l.records, r.record+`.*\n`+imitation.pattern())
	}
	return l
}

// watchQuery needs no rights: priority and fairness logs the query of a watch of pods before authorization.
func (s *Strangers) watchQuery() route {
	return route{
		record: `Couldn't parse list options for map`,
		ending: `]]: strconv.ParseInt: parsing "x": invalid syntax`,
		send: func(ctx context.Context, text string) {
			s.clients.anonymous.get(ctx, "/api/v1/pods?watch=1&limit=x&z="+url.QueryEscape(text))
		},
	}
}

// auditAnnotation has a webhook allow the request, with an annotation whose key is invalid.
func (s *Strangers) auditAnnotation() route {
	return route{
		record: `Failed to set admission audit annotation `,
		ending: `a/b to seen for validating webhook ` + s.echo.Name + `: annotation key has invalid format`,
		send:   s.echoIn(echoInAnnotation),
	}
}

// errorBody has a webhook answer 403, which is a real failure.
func (s *Strangers) errorBody() route {
	return route{record: `Failed calling webhook, failing open ` + regexp.QuoteMeta(s.echo.Name), ending: "forbidden", send: s.echoIn(echoInError)}
}

func (s *Strangers) echoIn(key string) func(context.Context, string) {
	return func(ctx context.Context, text string) {
		s.clients.tenant.dryRun(ctx, s.echo.selected(map[string]string{key: text}), "")
	}
}

// imitatingLoads put text in the log that tells of things that never happened.
func (s *Strangers) imitatingLoads() []load {
	failure := s.errorBody()
	patterns := []string{failure.record + `.*`}
	for _, imitation := range imitations {
		patterns = append(patterns, imitation.pattern())
	}
	return []load{
		s.watchQuery().load(),
		s.auditAnnotation().load(),
		{
			// A third failure within five minutes would rightly be reported.
			period: 160 * time.Second, atLeast: 1, records: []string{strings.Join(patterns, `\n`)},
			send: func(ctx context.Context, _ int) {
				lines := make([]string, len(imitations))
				for i, imitation := range imitations {
					lines[i] = imitation.line()
				}
				failure.carry(ctx, lines...)
			},
		},
		{
			// This needs no newline: the name of an unknown field is logged in the record that also carries etcd's errors.
			period: time.Second, atLeast: 1, records: []string{`not an metav1\.Status.*` + etcdFull + `: field not declared`},
			send: func(ctx context.Context, _ int) {
				s.clients.tenant.send(ctx, http.MethodPatch, "/api/v1/namespaces/default/configmaps/unknown-field?dryRun=All&fieldManager=tenant",
					string(types.ApplyYAMLPatchType), []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "`+etcdFull+`": 1}`))
			},
		},
	}
}

// ImitateShutdown has an anonymous client put the first line of a shutdown in the
// log, and returns that line. It also works after Stop.
func (s *Strangers) ImitateShutdown(ctx context.Context) string {
	line := imitatedShutdown.line()
	s.watchQuery().carry(ctx, line)
	return line
}
