package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"loghealth.dev/loghealth/internal/top"
)

type topOptions struct {
	by, order, format   choice
	limit               int
	since, until        moment
	cluster             cluster
	selector, container string
	sampleFor           time.Duration
}

func newTop() *cobra.Command {
	o := topOptions{
		by:     choice{string(top.ByClient), keysOf(top.Groupings)},
		order:  choice{string(top.ByTime), keysOf(top.Orders)},
		format: choice{string(formatText), []string{string(formatText), string(formatJSON)}},
	}
	cmd := &cobra.Command{
		Use:   "top [PATH...|-]",
		Short: "Rank the clients by the server time that they take",
		Long: `Rank the API server's clients by the time that it spends on their requests.

It reads audit logs of any size, in the forms that analyze reads, and every file
in a folder. Watches and other streams count as requests, but not as time.

With no argument it asks the cluster; give - for standard input. It reads the
last five minutes of audit events from the API server pods' logs. If there are
none, it samples the requests in flight, which needs get on the non-resource URL
/debug/api_priority_and_fairness/dump_requests.`,
		Example: `  # Who loads the API server now?
  kubectl loghealth top

  # Who did during an incident?
  kubectl loghealth top /var/log/kubernetes/audit \
    --since '2026-04-10 14:20' --until '2026-04-10 14:45'

  # Who sends an expired token?
  kubectl loghealth top audit.log --by address --sort unauthenticated`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.Var(&o.by, "by", "Group the requests by "+o.by.list())
	flags.Var(&o.order, "sort", "Rank by "+o.order.list())
	flags.IntVar(&o.limit, "limit", 20, "List this many rows, or all of them if 0")
	flags.VarP(&o.format, "output", "o", o.format.list())
	flags.Var(&o.since, "since", "Leave out what came before this `time`: '2026-04-10 14:20' in UTC, RFC 3339, or a duration before now such as 30m")
	flags.Var(&o.until, "until", "Leave out what came after this `time`")
	flags.DurationVar(&o.sampleFor, "sample-for", 5*time.Second, "How long to sample the requests in flight")
	flags.StringVarP(&o.selector, "selector", "l", "", "The pods' labels (default component=kube-apiserver)")
	flags.StringVarP(&o.container, "container", "c", "", "The API server's container (default kube-apiserver)")
	for name, flag := range map[string]*choice{"by": &o.by, "sort": &o.order, "output": &o.format} {
		completeFlag(cmd, name, cobra.FixedCompletions(flag.allowed, cobra.ShellCompDirectiveNoFileComp))
	}
	for _, name := range []string{"limit", "since", "until", "sample-for", "selector", "container"} {
		completeFlag(cmd, name, cobra.NoFileCompletions)
	}
	o.cluster.bind(cmd, "The pods' namespace (default kube-system, whatever the context's)")
	return cmd
}

func (o *topOptions) run(cmd *cobra.Command, paths []string) error {
	switch {
	case o.limit < 0:
		return errors.New("--limit cannot be negative")
	case o.sampleFor <= 0:
		return errors.New("--sample-for must be positive")
	case !o.until.IsZero() && o.until.Before(o.since.Time):
		return fmt.Errorf("--until %s is before --since %s", &o.until, &o.since)
	}
	counter := top.NewCounter(top.Grouping(o.by.value), o.since.Time, o.until.Time)
	var err error
	if len(paths) == 0 {
		err = o.countLive(cmd.Context(), counter)
	} else {
		err = countFiles(paths, counter)
	}
	if err != nil {
		return err
	}
	report := counter.Report(top.Order(o.order.value), o.limit)
	if format(o.format.value) == formatJSON {
		return report.WriteJSON(cmd.OutOrStdout())
	}
	return report.WriteText(cmd.OutOrStdout())
}

func countFiles(paths []string, counter *top.Counter) error {
	files, err := filesIn(paths)
	if err != nil {
		return err
	}
	logs, err := findLogs(files)
	if err != nil {
		return err
	}
	for _, log := range logs {
		// A folder may hold other files beside its audit logs.
		err := countFile(log, counter)
		if err != nil && (slices.Contains(paths, log.path) || !errors.Is(err, top.ErrNoEvents)) {
			return fileError(log.path, err)
		}
	}
	if counter.IsEmpty() {
		return errors.New("no audit event of a finished request was found; check the paths, --since and --until")
	}
	return nil
}

// filesIn replaces each folder with the files in it.
func filesIn(paths []string) (files []string, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); path == standardInput || err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, fileError(path, err)
		}
		for _, entry := range entries {
			if entry.Type().IsRegular() {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files, nil
}

func countFile(log savedLog, counter *top.Counter) (err error) {
	file := os.Stdin
	if log.path != standardInput {
		if file, err = os.Open(log.path); err != nil {
			return err
		}
		defer file.Close()
	}
	size := unknownSize
	if log.info.Mode().IsRegular() {
		size = log.info.Size()
	}
	progress := newProgress(log.name, size)
	defer progress.clear()
	return counter.ReadLog(io.TeeReader(file, progress))
}

// choice is a flag with a few allowed values.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return errors.New("give " + c.list())
	}
	c.value = text
	return nil
}

func (c *choice) String() string { return c.value }
func (*choice) Type() string     { return "name" }

func (c *choice) list() string {
	last := len(c.allowed) - 1
	return strings.Join(c.allowed[:last], ", ") + " or " + c.allowed[last]
}

func keysOf[K ~string, V any](table map[K]V) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		keys = append(keys, string(key))
	}
	return keys
}
