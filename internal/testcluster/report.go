package testcluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"loghealth.dev/loghealth/api/v1alpha1"
)

// Expectation returns a complaint about a report, or nil.
type Expectation func(*v1alpha1.LogHealthReport) error

// CheckReport returns the stored report if its status is for the current spec and
// meets every expectation. An error shows the status.
func CheckReport(ctx context.Context, c client.Reader, name string, expectations ...Expectation) (*v1alpha1.LogHealthReport, error) {
	report := &v1alpha1.LogHealthReport{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, report); err != nil {
		return nil, err
	}
	var complaints error
	if report.Status.ObservedGeneration != report.Generation {
		complaints = fmt.Errorf("the status is for generation %d, not %d", report.Status.ObservedGeneration, report.Generation)
	}
	for _, expectation := range expectations {
		complaints = errors.Join(complaints, expectation(report))
	}
	if complaints == nil {
		return report, nil
	}
	report.Status.Checkpoint = ""
	status, err := yaml.Marshal(report.Status)
	return nil, errors.Join(fmt.Errorf("report %s: %w\n%s", name, complaints, status), err)
}

// WaitForReport repeats CheckReport until it succeeds.
func WaitForReport(ctx context.Context, c client.Reader, name string, timeout time.Duration, expectations ...Expectation) (*v1alpha1.LogHealthReport, error) {
	var report *v1alpha1.LogHealthReport
	err := Eventually(ctx, timeout, func(ctx context.Context) (err error) {
		report, err = CheckReport(ctx, c, name, expectations...)
		return err
	})
	return report, err
}

// IsTrue expects a condition to be True.
func IsTrue(condition v1alpha1.ConditionType) Expectation {
	return hasCondition(condition, metav1.ConditionTrue, "")
}

// IsFalse expects a condition to be False because of a type of finding, or for another Reason.
func IsFalse[R v1alpha1.FindingType | v1alpha1.Reason](condition v1alpha1.ConditionType, reason R) Expectation {
	return hasCondition(condition, metav1.ConditionFalse, string(reason))
}

// IsUnknown expects a condition to be Unknown for a reason.
func IsUnknown(condition v1alpha1.ConditionType, reason v1alpha1.Reason) Expectation {
	return hasCondition(condition, metav1.ConditionUnknown, string(reason))
}

// NoneIs expects no condition to have a status. It leaves out Stalled, for which False is the good one.
func NoneIs(status metav1.ConditionStatus) Expectation {
	return func(report *v1alpha1.LogHealthReport) (err error) {
		for _, condition := range report.Status.Conditions {
			if condition.Status == status && condition.Type != string(v1alpha1.Stalled) {
				err = errors.Join(err, fmt.Errorf("%s is %s with the reason %s", condition.Type, status, condition.Reason))
			}
		}
		return err
	}
}

func hasCondition(condition v1alpha1.ConditionType, status metav1.ConditionStatus, reason string) Expectation {
	return func(report *v1alpha1.LogHealthReport) error {
		got := meta.FindStatusCondition(report.Status.Conditions, string(condition))
		switch {
		case got == nil:
			return fmt.Errorf("%s is not set, want %s", condition, status)
		case got.Status != status:
			return fmt.Errorf("%s is %s, want %s", condition, got.Status, status)
		case reason != "" && got.Reason != reason:
			return fmt.Errorf("%s has the reason %s, want %s", condition, got.Reason, reason)
		default:
			return nil
		}
	}
}

// Findings selects the findings that match every field it sets.
type Findings struct {
	Type    v1alpha1.FindingType
	Subject string
	Cause   v1alpha1.Cause
	Source  v1alpha1.Source
}

// In returns the selected findings of a report.
func (f Findings) In(report *v1alpha1.LogHealthReport) []v1alpha1.Finding {
	var selected []v1alpha1.Finding
	for _, finding := range report.Status.Findings {
		if matches(f.Type, finding.Type) && matches(f.Subject, finding.Subject) && matches(f.Cause, finding.Cause) && matches(f.Source, finding.Source) {
			selected = append(selected, finding)
		}
	}
	return selected
}

func matches[T ~string](want, got T) bool {
	return want == "" || want == got
}

// Listed expects at least one of the findings.
func (f Findings) Listed() Expectation {
	return func(report *v1alpha1.LogHealthReport) error {
		if len(f.In(report)) == 0 {
			return fmt.Errorf("no finding matches %+v", f)
		}
		return nil
	}
}

// Total expects the findings' counts to add up to exactly want, which may be 0.
func (f Findings) Total(want int64) Expectation {
	return func(report *v1alpha1.LogHealthReport) error {
		var got int64
		for _, finding := range f.In(report) {
			got += finding.Count
		}
		if got != want {
			return fmt.Errorf("the findings that match %+v count %d, want %d", f, got, want)
		}
		return nil
	}
}
