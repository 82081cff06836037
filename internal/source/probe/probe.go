// Package probe asks an API server directly for what its log leaves out.
package probe

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"

	"loghealth.dev/loghealth/internal/evidence"
	"loghealth.dev/loghealth/internal/redact"
)

const (
	readyzInterval = 5 * time.Second
	// readyzTimeout allows for several etcd checks that take two seconds each to fail.
	readyzTimeout  = 10 * time.Second
	maxReadyzBytes = 64 << 10
	// urgentPause is the least time between two checks, however much the log shows that needs one.
	urgentPause    = 2 * time.Second
	scrapeInterval = 30 * time.Second
	// earlyScrapes is how many may come before their time in a row. One is earned back in each interval.
	earlyScrapes  = 2
	scrapeTimeout = 10 * time.Second
	// firstDelay spreads out the probes of an operator that has just started.
	firstDelay = 500 * time.Millisecond
)

// Prober probes one API server.
type Prober struct {
	// Client must come from NewClient.
	Client  *http.Client
	Address string
	// Slow is the least time that counts as slow in a histogram.
	Slow time.Duration
	Sink evidence.ProbeSink
}

// Run probes until ctx ends, or until the peer proves to be another cluster's.
func (p Prober) Run(ctx context.Context) {
	var others sync.WaitGroup
	defer others.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A scrape can hang, and must not hold up the check that says why.
	ready, news := make(chan struct{}), make(chan struct{}, 1)
	defer close(ready)
	others.Go(func() { p.scrapeWhenReady(ctx, ready, news) })
	others.Go(func() { p.sampleInTrouble(ctx, news) })

	var asked time.Time
	for pause := time.NewTimer(wait.Jitter(firstDelay, 1)); ; {
		select {
		case <-ctx.Done():
			return
		case <-pause.C:
		case <-p.Sink.Urgent():
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Until(asked.Add(urgentPause))):
			}
		}
		asked = time.Now()
		pause.Reset(readyzInterval)
		readiness := p.readyz(ctx)
		p.Sink.Readiness(readiness)
		if readiness.Untrusted {
			return
		}
		nudge(news)
		// /metrics hangs while etcd does, and is empty while the server starts.
		if readiness.Err == nil && !readiness.InTransition() && !readiness.EtcdFailing() {
			nudge(ready)
		}
	}
}

// nudge sends a value, unless that would block.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// scrapeWhenReady scrapes after the first good answer to /readyz of each interval, or sooner if the sink wants it.
func (p Prober) scrapeWhenReady(ctx context.Context, ready <-chan struct{}, news chan<- struct{}) {
	var before *snapshot
	var scraped time.Time
	early := rate.NewLimiter(rate.Every(scrapeInterval), earlyScrapes)
	for range ready {
		age := time.Now().Add(urgentPause / 2).Sub(scraped) // the answers do not come to the millisecond
		if age < scrapeInterval && (age < readyzInterval || !p.Sink.WantsLatencies() || !early.Allow()) {
			continue
		}
		scraped = time.Now()
		var latencies evidence.Latencies
		latencies, before = p.scrape(ctx, before)
		p.Sink.Latencies(latencies)
		nudge(news)
	}
}

func (p Prober) readyz(ctx context.Context) evidence.Readiness {
	var failing []string
	var chain []evidence.Certificate
	asked := time.Now()
	// etcd-readiness repeats the check etcd, and would double the wait for a frozen one.
	err := p.get(ctx, "/readyz?verbose&exclude=etcd-readiness", readyzTimeout, func(response *http.Response) error {
		chain = chainOf(response)
		lines := bufio.NewScanner(io.LimitReader(response.Body, maxReadyzBytes))
		for lines.Scan() {
			if check, failed := strings.CutPrefix(lines.Text(), "[-]"); failed {
				name, _, _ := strings.Cut(check, " ")
				failing = append(failing, redact.Printable(name, 100))
			}
		}
		if status := response.StatusCode; status != http.StatusOK && (status != http.StatusInternalServerError || failing == nil) {
			return statusError(status)
		}
		return lines.Err()
	})
	return evidence.Readiness{Time: time.Now(), Took: time.Since(asked), Failing: failing, Chain: chain, Err: err, Untrusted: isUntrusted(err)}
}

// scrape returns what the histograms gained since before, and the snapshot to compare the next with.
func (p Prober) scrape(ctx context.Context, before *snapshot) (evidence.Latencies, *snapshot) {
	var now *snapshot
	err := p.get(ctx, "/metrics", scrapeTimeout, func(response *http.Response) (err error) {
		if response.StatusCode != http.StatusOK {
			return statusError(response.StatusCode)
		}
		now, err = readSnapshot(response.Body, p.Slow, time.Now())
		return err
	})
	if err != nil {
		return evidence.Latencies{Time: time.Now(), Err: err}, before
	}
	return now.since(before), now
}

// get words its errors without the parts that vary, since they go into a condition's message.
func (p Prober) get(ctx context.Context, path string, timeout time.Duration, read func(*http.Response) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := p.exchange(ctx, path, read)
	if err == nil {
		return nil
	}
	path, _, _ = strings.Cut(path, "?")
	if ctx.Err() != nil {
		return fmt.Errorf("%s gave no answer within %s", path, timeout)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		err = network.Err
	} else if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return fmt.Errorf("%s at %s: %w", path, p.Address, err)
}

func (p Prober) exchange(ctx context.Context, path string, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+p.Address+path, http.NoBody)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/plain")
	response, err := p.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return read(response)
}

func statusError(status int) error { return fmt.Errorf("%d %s", status, http.StatusText(status)) }
