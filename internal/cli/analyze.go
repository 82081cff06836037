package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"loghealth.dev/loghealth/internal/analysis"
	"loghealth.dev/loghealth/internal/render"
)

const standardInput = "-"

type analyzeOptions struct {
	reportOptions
	since, until moment
}

func newAnalyze() *cobra.Command {
	var o analyzeOptions
	cmd := &cobra.Command{
		Use:   "analyze [FILE...|-]",
		Short: "Diagnose saved logs, with no cluster",
		Long: `Diagnose saved logs of the control plane, or standard input.

Each file is one API server, etcd member, controller manager or scheduler, or it
is an audit log. The verdict is as of its last line, and the findings cover all
of it. The format is detected: kubectl and crictl output, CRI and Docker files,
journald, syslog, and cloud exports, gzipped or not.

` + failOnHelp(),
		Example: `  # A saved log
  kubectl loghealth analyze kube-apiserver.log

  # On the node, while the API server is down
  crictl logs "$(crictl ps -a -q --latest --name '^kube-apiserver$')" 2>&1 |
    kubectl loghealth analyze

  # Three servers, during an incident
  kubectl loghealth analyze cp1.log cp2.log cp3.log.gz \
    --since '2026-04-10 14:20' --until '2026-04-10 14:45'

  # With etcd's log and the audit log, which can name a slow disk or a client
  kubectl loghealth analyze kube-apiserver.log etcd.log audit.log

  # Fail a CI job if a webhook ever rejected a request by failing
  kubectl loghealth analyze --fail-on WebhookFailedClosed kube-apiserver.log`,
		RunE: o.run,
	}
	o.bind(cmd)
	cmd.Flags().Var(&o.since, "since", "Leave out what came before this `time`: '2026-04-10 14:20' in UTC, RFC 3339, or a duration before now such as 30m")
	cmd.Flags().Var(&o.until, "until", "Judge the logs as if they ended at this `time`")
	completeFlag(cmd, "since", cobra.NoFileCompletions)
	completeFlag(cmd, "until", cobra.NoFileCompletions)
	return cmd
}

func (o *analyzeOptions) run(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		if printers.IsTerminal(os.Stdin) {
			return errors.New("name a log file, or pipe a log in; to read a live cluster, use kubectl loghealth check")
		}
		paths = []string{standardInput}
	}
	if !o.until.IsZero() && o.until.Before(o.since.Time) {
		return fmt.Errorf("--until %s is before --since %s", &o.until, &o.since)
	}
	spec, err := o.spec()
	if err != nil {
		return err
	}
	p, err := compile(spec)
	if err != nil {
		return err
	}
	logs, err := findLogs(paths)
	if err != nil {
		return err
	}

	analyzer := analysis.New(p, time.Now())
	analyzer.Since, analyzer.Until = o.since.Time, o.until.Time
	for _, log := range logs {
		if err := log.readInto(analyzer); err != nil {
			return fileError(log.path, err)
		}
	}
	result, err := analyzer.Analysis()
	if err != nil {
		return fmt.Errorf("%w; without --since and --until, the report gives the times that the log covers", err)
	}
	if err := o.report(cmd, p, &result, render.Printer.Saved); err != nil || len(o.failOn) == 0 {
		return err
	}
	// A gate must not pass a log that it could not judge.
	return requireVerdict(&result.Status)
}

// savedLog is one API server's log.
type savedLog struct {
	path string
	// name is the server's in the report.
	name string
	info fs.FileInfo
}

// findLogs refuses a wrong path before time is spent on the others.
func findLogs(paths []string) ([]savedLog, error) {
	var logs []savedLog
	for _, path := range paths {
		log := savedLog{path: path, name: path}
		var err error
		if path == standardInput {
			log.name = "stdin"
			log.info, err = os.Stdin.Stat()
		} else {
			log.info, err = os.Stat(path)
		}
		switch {
		case err != nil:
			return nil, fileError(path, err)
		case log.info.IsDir():
			return nil, fileError(path, errors.New("it is a directory; name the log files in it"))
		case slices.ContainsFunc(logs, func(other savedLog) bool { return os.SameFile(other.info, log.info) }):
			return nil, fileError(path, errors.New("it is given twice, which would count each event twice"))
		}
		// The name goes into sentences, so it is as short as can be told from the others.
		hasNamesake := slices.ContainsFunc(paths, func(other string) bool { return other != path && filepath.Base(other) == filepath.Base(path) })
		if log.info.Mode().IsRegular() && !hasNamesake {
			log.name = filepath.Base(log.name)
		}
		logs = append(logs, log)
	}
	return logs, nil
}

func (l savedLog) readInto(analyzer *analysis.Analyzer) (err error) {
	file := os.Stdin
	if l.path != standardInput {
		if file, err = os.Open(l.path); err != nil {
			return err
		}
		defer file.Close()
	}
	size, modified := unknownSize, time.Now()
	if l.info.Mode().IsRegular() {
		size, modified = l.info.Size(), l.info.ModTime()
	}
	progress := newProgress(l.name, size)
	defer progress.clear()
	return analyzer.Read(l.name, progress.file(file), modified)
}

// fileError names the file once, whether or not err does.
func fileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if path == standardInput {
		path = "standard input"
	}
	return fmt.Errorf("cannot read %s: %w", path, err)
}
