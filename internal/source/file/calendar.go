package file

import (
	"math"
	"strings"
	"time"

	"loghealth.dev/loghealth/internal/logline"
)

// calendar supplies the year that a klog header lacks. Until the log names a
// year it guesses the most recent that fits, and revises that guess when a
// later line proves it wrong.
type calendar struct {
	now time.Time
	// redate moves every time given out so far by whole years.
	redate func(years int)

	// midnight began the day of the latest header, and month and day are that header's date.
	midnight time.Time
	month    time.Month
	day      int
	// yearKnown is set once the log has named a year, and dayConfirmed while it
	// has done so for the current day.
	yearKnown, dayConfirmed bool
	// utc is set by a JSON record and cleared by a klog header, whose zone is unknown.
	// It says which clock the etcd client's records must be put on to be in order with the rest.
	utc bool
}

// Observe implements logline.Calendar.
func (c *calendar) Observe(t time.Time) {
	if !c.yearKnown {
		c.confirm(t)
	}
}

// Date implements logline.Calendar.
func (c *calendar) Date(record *logline.Record, h *logline.Header) time.Time {
	switch {
	case record.Format == logline.Klog:
		return c.dateKlog(record.Text, h)
	case record.Time.IsZero():
		return time.Time{}
	case record.Format == logline.Zap && !c.utc:
		local := logline.WallClock(record.Time)
		c.confirm(local)
		return local
	}
	c.Observe(record.Time.UTC())
	return record.Time.UTC()
}

func (c *calendar) dateKlog(text string, h *logline.Header) time.Time {
	c.utc = false
	guess := c.resolve(h)
	if c.dayConfirmed || !strings.HasPrefix(text, "Trace[") {
		return guess
	}
	started, found := traceStart(text)
	if !found {
		return guess
	}
	c.confirm(started)
	return c.resolve(h)
}

// traceStart reads the date in a trace's title, which is the only year in klog text.
func traceStart(text string) (started time.Time, found bool) {
	if logline.KindOf(text) != logline.TraceLine {
		return time.Time{}, false
	}
	const layout = "02-Jan-2006 15:04:05.000"
	tag, _, _ := strings.Cut(text, ":")
	title, _, _ := strings.Cut(text, "\n"+tag+":")
	end := strings.LastIndex(title, ") (total time: ")
	if end < len(layout) {
		return time.Time{}, false
	}
	started, err := time.Parse(layout, title[end-len(layout):end])
	return started, err == nil && started.Year() > 2000 && started.Year() < 2200
}

// resolve returns a header's time, with its local clock read as UTC.
func (c *calendar) resolve(h *logline.Header) time.Time {
	if h.Day != c.day || h.Month != c.month {
		c.startDay(h.Month, h.Day)
		c.month, c.day, c.dayConfirmed = h.Month, h.Day, false
	}
	return time.Unix(c.midnight.Unix(), int64(h.TimeOfDay)).UTC()
}

func (c *calendar) startDay(month time.Month, dayOfMonth int) {
	in := func(year int) time.Time { return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC) }
	first := c.midnight.IsZero()
	nearest := c.now.Year() + 1
	if !first {
		nearest = c.midnight.Year() + yearsBetween(in(c.midnight.Year()), c.midnight)
	}
	year := nearest
	if !c.yearKnown {
		// The server's zone may be up to a day ahead of ours.
		for in(year).After(c.now.Add(24*time.Hour)) || (month == time.February && dayOfMonth == 29 && in(year).Day() != 29) {
			year--
		}
	}
	if !first && year != nearest {
		c.redate(year - nearest)
	}
	c.midnight = in(year)
}

// confirm tells the calendar the full date of the line being read.
func (c *calendar) confirm(date time.Time) {
	if !c.yearKnown && !c.midnight.IsZero() {
		if years := yearsBetween(c.midnight, date); years != 0 {
			c.redate(years)
		}
	}
	year, month, dayOfMonth := date.Date()
	c.midnight = time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
	c.month, c.day = month, dayOfMonth
	c.yearKnown, c.dayConfirmed = true, true
}

func yearsBetween(from, to time.Time) int {
	return int(math.Round(to.Sub(from).Hours() / (365.25 * 24)))
}
