package health

import (
	"errors"
	"fmt"
	"slices"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// maxThresholdSeconds is the most that the CRD lets a threshold or a rule ask for.
const maxThresholdSeconds = 600

// validate refuses unknown causes, which the CRD does not list.
func validate(spec *api.LogHealthReportSpec) error {
	var errs []error
	isCause := func(cause api.Cause) bool { return cause == "" || cause == api.CauseOther || causePhrases[cause] != "" }
	for i, t := range spec.Thresholds {
		if !isCause(t.Cause) {
			errs = append(errs, fmt.Errorf("spec.thresholds[%d].cause: %q is not a cause", i, t.Cause))
		}
	}
	for i, m := range spec.Mute {
		isRule := slices.ContainsFunc(spec.Rules, func(rule api.Rule) bool { return rule.Name == string(m.Cause) })
		if !isCause(m.Cause) && !isRule {
			errs = append(errs, fmt.Errorf("spec.mute[%d].cause: %q is neither a cause nor a rule", i, m.Cause))
		}
	}
	return errors.Join(errs...)
}
