package testcluster

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"loghealth.dev/loghealth/api/v1alpha1"
)

// Strangers are anonymous and unprivileged clients that make a healthy API server
// log what looks like trouble. Together they send about twenty requests a second.
type Strangers struct {
	clients    *strangerClients
	slow, echo *Webhook
	loads      []load

	cancel   context.CancelFunc
	running  sync.WaitGroup
	cleanups cleanups
}

// StartStrangers starts the clients, which go on until Stop and for no longer than
// limit. admin only sets up their rights and two healthy webhooks, and config only
// says where the server is.
func StartStrangers(ctx context.Context, admin client.Client, config *rest.Config, limit time.Duration) (*Strangers, error) {
	s := &Strangers{}
	if err := s.prepare(ctx, admin, config); err != nil {
		return nil, errors.Join(err, s.cleanups.run())
	}
	ctx, s.cancel = context.WithTimeout(ctx, limit)
	s.loads = append(s.failingLoads(), s.imitatingLoads()...)
	for _, load := range s.loads {
		s.running.Go(func() { load.repeat(ctx) })
	}
	return s, nil
}

func (s *Strangers) prepare(ctx context.Context, admin client.Client, config *rest.Config) (err error) {
	if s.clients, err = newStrangerClients(ctx, config, admin, &s.cleanups); err != nil {
		return err
	}
	start := func(options WebhookOptions) (*Webhook, error) {
		hook, err := StartWebhook(ctx, admin, options)
		if err == nil {
			s.cleanups.add(func() error { return hook.Remove(context.WithoutCancel(ctx)) })
		}
		return hook, err
	}
	if s.slow, err = start(WebhookOptions{Name: "slow.strangers.example.com"}); err != nil {
		return err
	}
	s.slow.Delay(80 * time.Millisecond)
	s.echo, err = start(WebhookOptions{Name: "echo.strangers.example.com", FailOpen: true})
	return err
}

// Stop ends the clients and removes what was set up for them. It may be called again.
func (s *Strangers) Stop() error {
	s.cancel()
	s.running.Wait()
	return s.cleanups.run()
}

var criPrefix = regexp.MustCompile(`(?m)^\S+ std(?:out|err) [FP] `)

// CheckLog names each kind of record that the clients should have caused, and that
// the API server's log lacks. The log may be plain or in the CRI format.
func (s *Strangers) CheckLog(log string) (err error) {
	log = criPrefix.ReplaceAllString(log, "")
	for _, load := range s.loads {
		for _, pattern := range load.records {
			if got := len(regexp.MustCompile(pattern).FindAllStringIndex(log, load.atLeast)); got < load.atLeast {
				err = errors.Join(err, fmt.Errorf("%d records match %#q, want %d or more", got, pattern, load.atLeast))
			}
		}
	}
	return err
}

// NotQuoted expects the summary to hold none of the words that the clients made up.
func (s *Strangers) NotQuoted() Expectation {
	return func(report *v1alpha1.LogHealthReport) error {
		if strings.Contains(report.Status.Summary, madeUp) {
			return fmt.Errorf("the summary holds a client's words, %q", madeUp)
		}
		return nil
	}
}

// Listed expects a finding for each kind of event that the clients really cause, and no finding to be active.
func (s *Strangers) Listed() Expectation {
	return func(report *v1alpha1.LogHealthReport) (err error) {
		for _, findings := range []Findings{
			{Type: v1alpha1.EtcdError},
			{Subject: s.slow.Name},
			{Type: v1alpha1.RequestTimeout},
			{Type: v1alpha1.AuthenticationFailed, Cause: v1alpha1.CauseCertificateExpired},
		} {
			err = errors.Join(err, findings.Listed()(report))
		}
		for _, finding := range report.Status.Findings {
			if finding.Active {
				err = errors.Join(err, fmt.Errorf("%s of %q (%s) is active", finding.Type, finding.Subject, finding.Cause))
			}
		}
		return err
	}
}

// load is one kind of request, which a client sends again and again.
type load struct {
	period time.Duration
	// send need not report errors: most requests are meant to fail, and CheckLog tells whether they arrived.
	send func(ctx context.Context, round int)
	// records are patterns that must each match the log atLeast times.
	records []string
	atLeast int
}

func (l load) repeat(ctx context.Context) {
	ticker := time.NewTicker(l.period)
	defer ticker.Stop()
	for round := 0; ctx.Err() == nil; round++ {
		l.send(ctx, round)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}
