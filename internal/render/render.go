// Package render lays out a report for a person at a terminal, in 80 columns.
package render

import (
	"io"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/engine"
)

// Printer prints reports.
type Printer struct {
	Out    io.Writer
	Colour bool
	// Height is the terminal's, or 0. A report that scrolls its verdict away ends with it again.
	Height int
	// All gives every finding an entry of its own, however many there are.
	All bool
}

// origin is where a report came from.
type origin uint8

const (
	savedLogs origin = iota
	livePods
	storedReport
)

// view is a report on its way to a page.
type view struct {
	page
	engine.Analysis
	origin origin
	// now is the end of saved logs, and otherwise the present.
	now    time.Time
	window time.Duration
	// name and stale are a stored report's. stale says why its verdict may no longer hold.
	name, stale string
	problems    []problem
}

// Saved prints the analysis of saved logs.
func (p Printer) Saved(analysis *engine.Analysis, spec *api.LogHealthReportSpec) error {
	return p.print(&view{Analysis: *analysis, origin: savedLogs, now: analysis.Status.LastEvaluatedTime.Time}, spec)
}

// Live prints the analysis of running pods.
func (p Printer) Live(analysis *engine.Analysis, spec *api.LogHealthReportSpec) error {
	return p.print(&view{Analysis: *analysis, origin: livePods, now: analysis.Status.LastEvaluatedTime.Time}, spec)
}

// Stored prints reports that the operator wrote.
func (p Printer) Stored(reports []api.LogHealthReport, now time.Time) error {
	for i := range reports {
		report := &reports[i]
		v := &view{origin: storedReport, now: now, name: report.Name, stale: staleness(report, now)}
		v.Status = report.Status
		if len(reports) > 1 {
			if i > 0 {
				v.line()
			}
			// Among several, a repeated verdict could be taken for the next report's.
			p.Height = 0
			v.line(span{plain, ansi.Truncate("══ "+report.Name+" "+strings.Repeat("═", width), width, "")})
		}
		if err := p.print(v, &report.Spec); err != nil {
			return err
		}
	}
	return nil
}

func (p Printer) print(v *view, spec *api.LogHealthReportSpec) error {
	v.colour, v.window = p.Colour, spec.WithDefaults().Window.Duration
	v.problems = gather(&v.Analysis, p.All, v.origin == savedLogs)

	v.verdict()
	v.conditions()
	v.scope()
	v.findings()
	v.timeline()
	v.blindSpots()
	v.servers()
	v.unrecognized()
	if p.Height > 0 && strings.Count(v.out.String(), "\n") >= p.Height {
		v.line()
		v.verdict()
	}
	_, err := io.WriteString(p.Out, v.out.String())
	return err
}

// ago places a time before the view's present.
func (v *view) ago(t time.Time) string {
	switch {
	case v.origin != savedLogs:
		return between(t, v.now) + " ago"
	case t.Unix() >= v.now.Unix():
		return "at the end"
	}
	return between(t, v.now) + " before the end"
}
