// Package cli holds the commands of the kubectl plugin.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"loghealth.dev/loghealth/internal/redact"
	"loghealth.dev/loghealth/internal/version"
)

const (
	exitAnalyzed = 0
	exitMatched  = 1
	exitBadInput = 2

	// completer is the program that kubectl runs to complete this plugin's arguments.
	completer = "kubectl_complete-loghealth"

	maxErrorBytes = 4 << 10
)

// Run runs the command line, whose first word is the program, and returns the exit code.
func Run(commandLine []string) int {
	args := commandLine[1:]
	if strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe") == completer {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root := newRoot()
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return exitAnalyzed
	}
	// An error may quote a file's name, a spec or a server.
	fmt.Fprintln(os.Stderr, "error:", redact.Printable(strings.Join(strings.Fields(err.Error()), " "), maxErrorBytes))
	if errors.Is(err, errMatched) {
		return exitMatched
	}
	return exitBadInput
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:         "kubectl-loghealth",
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl loghealth"},
		Long: `Say whether kube-apiserver is healthy and, if not, which component is to blame.

Exit codes: 0 analyzed, whatever was found; 1 --fail-on matched; 2 bad input or
usage.`,
		Example: `  # The cluster answers: read its API servers' logs, with nothing installed
  kubectl loghealth check

  # It does not: diagnose a saved log
  kubectl loghealth analyze kube-apiserver.log

  # The operator is installed: read its report
  kubectl loghealth describe

  # It is overloaded: see which client takes its time
  kubectl loghealth top`,
		Version:       version.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", ".FlagUsagesWrapped 80 "))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newAnalyze(), newCheck(), newDescribe(), newTop(), newCompletion(), newVersion())
	for _, cmd := range root.Commands() {
		cmd.Flags().SortFlags = false // a command's own flags come before kubectl's
	}
	return root
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the plugin's version",
		Example:           "  kubectl loghealth version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), cmd.Root().Name(), version.Version)
			return err
		},
	}
}
