package evidence

import (
	"path"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// VersionLogsTraces reports whether a Kubernetes version prints traces at default verbosity, in the layout that is read.
func VersionLogsTraces(gitVersion string) bool {
	parsed, err := version.ParseGeneric(gitVersion)
	return err == nil && parsed.Major() == 1 && parsed.Minor() >= 19 && parsed.Minor() <= 30
}

// FlagLogsTraces reports whether a flag, named without its dashes, turns traces on.
func FlagLogsTraces(name, value string) bool {
	atLeastTwo := func(level string) bool {
		n, err := strconv.Atoi(level)
		return err == nil && n >= 2
	}
	if name == "vmodule" {
		for setting := range strings.SplitSeq(value, ",") {
			pattern, level, _ := strings.Cut(setting, "=")
			if matched, _ := path.Match(pattern, "trace"); matched { // a bad pattern matches nothing
				return atLeastTwo(level)
			}
		}
	}
	return name == "v" && atLeastTwo(value)
}
