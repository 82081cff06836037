package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	api "loghealth.dev/loghealth/api/v1alpha1"
	"loghealth.dev/loghealth/internal/catalog"
)

const (
	labelColumns = 32
	trackColumns = width - labelColumns
	quiet        = "·"
	// minSeconds is the shortest span in which times are worth a picture.
	minSeconds = 3
)

var bars = strings.Split("▁▂▃▄▅▆▇█", "")

// axis divides whole seconds, from first to last, among the columns of a track.
type axis struct{ first, last int64 }

// columns returns those that a time's second covers: several, if the axis is short.
func (a axis) columns(t time.Time) (from, to int) {
	second, seconds := min(max(t.Unix(), a.first), a.last)-a.first, a.last-a.first+1
	from = int(second * trackColumns / seconds)
	return from, max(from+1, int((second+1)*trackColumns/seconds))
}

func (v *view) timeline() {
	listed := slices.DeleteFunc(slices.Clone(v.problems), func(p problem) bool { return p.number == 0 })
	starts := v.starts()
	a := v.axis(listed)
	if a.last-a.first < minSeconds || len(listed) == 0 && len(starts) < 2 {
		return
	}

	v.line()
	first, last := time.Unix(a.first, 0), time.Unix(a.last, 0)
	left, right := clock(first, v.now), clock(last, v.now)
	if !sameDay(first, last) {
		right = clock(last, time.Time{})
	}
	v.line(span{bold, pad("Timeline", labelColumns)}, span{faint, ruler(left, between(first, last), right)})
	if len(starts) > 0 {
		v.track(span{plain, "  " + counted(len(starts), "start")}, cyan, startTrack(a, starts))
	}

	counts := make([][trackColumns]int64, len(listed))
	var peak int64
	for i := range listed {
		for _, burst := range listed[i].bursts {
			for column, end := a.columns(burst.Time); column < end; column++ {
				counts[i][column] += burst.Count
				peak = max(peak, counts[i][column])
			}
		}
	}
	for i := range listed {
		p := &listed[i]
		cells := burstTrack(&counts[i], peak)
		if v.origin == storedReport || p.standing == active && p.count == 1 && p.first.Before(p.last) {
			cells = spanTrack(a, p.first, p.last)
		}
		v.track(p.mark().on(fmt.Sprintf("%d. %s", p.number, trackName(p))), p.mark().style, cells)
	}
}

// trackName is the culprit where there is one, as a webhook is, and otherwise the type.
func trackName(p *problem) string {
	switch lead := p.lead(); {
	case lead.Type == api.RuleMatched:
		return string(lead.Cause)
	case catalog.KindOf(lead.Type).PerSubject && len(p.findings) == 1 && strings.Contains(lead.Subject, "."):
		return lead.Subject
	default:
		return string(lead.Type)
	}
}

// starts returns every start that is known. A stored report has only each server's latest.
func (v *view) starts() []time.Time {
	if v.origin != storedReport {
		return v.Starts
	}
	var starts []time.Time
	for i := range v.Status.Instances {
		start := v.Status.Instances[i].Startup.StartTime.Time
		// A start long before the first problem would squeeze them all into one column.
		if slices.ContainsFunc(v.problems, func(p problem) bool { return start.After(p.first.Add(-v.window)) }) {
			starts = append(starts, start)
		}
	}
	return starts
}

// axis covers the log, and every problem: a pod's status can tell of a time before it.
func (v *view) axis(problems []problem) axis {
	times := append([]time.Time{v.From, v.To, v.Status.LastEvaluatedTime.Time}, v.starts()...)
	for i := range problems {
		times = append(times, problems[i].first, problems[i].last)
	}
	if times = slices.DeleteFunc(times, time.Time.IsZero); len(times) == 0 {
		return axis{}
	}
	return axis{slices.MinFunc(times, time.Time.Compare).Unix(), slices.MaxFunc(times, time.Time.Compare).Unix()}
}

// ruler labels the two ends of a track, and the time between them.
func ruler(left, length, right string) string {
	room := max(trackColumns-len(left)-len(length)-len(right)-4, 0)
	return strings.Join([]string{left, strings.Repeat("─", room/2), length, strings.Repeat("─", room-room/2), right}, " ")
}

func quietTrack() []string { return slices.Repeat([]string{quiet}, trackColumns) }

func startTrack(a axis, starts []time.Time) []string {
	cells := quietTrack()
	for _, start := range starts {
		column, _ := a.columns(start)
		cells[column] = "▲"
	}
	return cells
}

// burstTrack scales its bars by logarithm, so that one event shows beside ten thousand.
func burstTrack(counts *[trackColumns]int64, peak int64) []string {
	cells := quietTrack()
	for column, count := range counts {
		if count > 0 {
			height := math.Log1p(float64(count)) / math.Log1p(float64(peak))
			cells[column] = bars[int(height*float64(len(bars)-1))]
		}
	}
	return cells
}

// spanTrack is for a problem of which only the first and the last time are known.
func spanTrack(a axis, first, last time.Time) []string {
	cells := quietTrack()
	from, _ := a.columns(first)
	to, _ := a.columns(last)
	for column := from; column < to; column++ {
		cells[column] = "─"
	}
	cells[from], cells[to] = "●", "●"
	return cells
}

func (v *view) track(label span, style ansi.Style, cells []string) {
	label.text = pad(ansi.Truncate(label.printable(), labelColumns-1, "…"), labelColumns)
	spans := []span{label}
	for i, cell := range cells {
		switch {
		case i > 0 && (cell == quiet) == (cells[i-1] == quiet):
			spans[len(spans)-1].text += cell
		case cell == quiet:
			spans = append(spans, span{faint, cell})
		default:
			spans = append(spans, span{style, cell})
		}
	}
	v.line(spans...)
}

func pad(text string, columns int) string {
	return text + strings.Repeat(" ", max(columns-ansi.StringWidth(text), 0))
}
