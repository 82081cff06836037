package testcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yaml]
scrape_configs:
  - job_name: %s
    static_configs: [{targets: [%q]}]
`

// Prometheus is a real Prometheus, from PATH, that scrapes one target and evaluates rules every second.
type Prometheus struct {
	api promv1.API
	cmd *exec.Cmd
	log sharedBuffer
}

// StartPrometheus runs it with its files in dir. rules is the text of a rule file. The caller must Stop it.
func StartPrometheus(ctx context.Context, dir, job, target, rules string) (*Prometheus, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.Config{Address: "http://" + address})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "prometheus.yaml"), fmt.Appendf(nil, prometheusConfig, job, target), 0o600),
		os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(rules), 0o600),
	); err != nil {
		return nil, err
	}
	p := &Prometheus{api: promv1.NewAPI(client)}
	p.cmd = exec.CommandContext(ctx, "prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = dir, &p.log, &p.log
	return p, p.cmd.Start()
}

// Stop kills it, and returns its output and how it ended.
func (p *Prometheus) Stop() string {
	_ = p.cmd.Process.Kill()
	err := p.cmd.Wait()
	return fmt.Sprintf("Prometheus ended with %v:\n%s", err, &p.log)
}

// Query returns the series that a query selects now.
func (p *Prometheus) Query(ctx context.Context, query string) (Metrics, error) {
	result, _, _, err := p.api.Query(ctx, query, time.Time{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query, err)
	}
	vector, ok := result.(model.Vector)
	if !ok {
		return nil, fmt.Errorf("%s gives a %s, not a vector", query, result.Type())
	}
	return Metrics(vector), nil
}

// WaitFor repeats a query until it returns data.
func (p *Prometheus) WaitFor(ctx context.Context, timeout time.Duration, query string) (Metrics, error) {
	var series Metrics
	err := Eventually(ctx, timeout, func(ctx context.Context) (err error) {
		if series, err = p.Query(ctx, query); err == nil && len(series) == 0 {
			return fmt.Errorf("no data for %s", query)
		}
		return err
	})
	return series, err
}

// CheckRules complains unless there are alerting rules, and the last evaluation of each succeeded.
func (p *Prometheus) CheckRules(ctx context.Context) error {
	result, err := p.api.Rules(ctx, nil)
	if err != nil {
		return err
	}
	alerts := 0
	for _, group := range result.Groups {
		for _, rule := range group.Rules {
			if alert, ok := rule.(promv1.AlertingRule); ok {
				alerts++
				if alert.Health != promv1.RuleHealthGood {
					return fmt.Errorf("the health of %s is %s: %s", alert.Name, alert.Health, alert.LastError)
				}
			}
		}
	}
	if alerts == 0 {
		return errors.New("no alerting rule is loaded")
	}
	return nil
}
