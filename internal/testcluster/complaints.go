package testcluster

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"loghealth.dev/loghealth/api/v1alpha1"
)

// Complaints collects what is wrong with the versions of a report, so that a long
// test can go on after the first fault and name each of them once.
type Complaints struct {
	seen map[string]bool
	all  []error
}

// Check applies the expectations to one version.
func (c *Complaints) Check(report *v1alpha1.LogHealthReport, expectations ...Expectation) {
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	for _, expectation := range expectations {
		err := expectation(report)
		if err == nil {
			continue
		}
		for complaint := range strings.SplitSeq(err.Error(), "\n") {
			if !c.seen[complaint] {
				c.seen[complaint] = true
				c.all = append(c.all, fmt.Errorf("%s: %s; summary: %s", time.Now().Format(time.TimeOnly), complaint, report.Status.Summary))
			}
		}
	}
}

// Err returns the complaints so far, or nil.
func (c *Complaints) Err() error {
	return errors.Join(c.all...)
}
