package top

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"loghealth.dev/loghealth/internal/load"
	"loghealth.dev/loghealth/internal/logline"
	"loghealth.dev/loghealth/internal/redact"
)

// Order is the column that rows are ranked by.
type Order string

// ByTime is the usual order.
const ByTime Order = "time"

// Orders gives the value that each ranks by.
var Orders = map[Order]func(*load.Usage) int64{
	ByTime:            func(u *load.Usage) int64 { return int64(u.Time) },
	"requests":        func(u *load.Usage) int64 { return u.Requests },
	"rejected":        func(u *load.Usage) int64 { return u.Rejected },
	"errors":          func(u *load.Usage) int64 { return u.Errors },
	"unauthenticated": func(u *load.Usage) int64 { return u.Unauthenticated },
}

// Report is a ranking, as it is printed.
type Report struct {
	By   Grouping  `json:"by"`
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Samples is zero for a report from audit events.
	Samples int   `json:"samples,omitempty"`
	Total   Usage `json:"total"`
	Rows    []Row `json:"rows"`
	// OmittedRows lie beyond the limit.
	OmittedRows int `json:"omittedRows,omitempty"`
	// UnrankedRequests are in the total and in no row, for lack of room.
	UnrankedRequests int64 `json:"unrankedRequests,omitempty"`
	// TruncatedLines were too long to be read to the timestamps at their end.
	TruncatedLines int64 `json:"truncatedLines,omitempty"`
}

// Row is one client, or whatever the requests are grouped by. Verb and Resource are those that took most of its time.
type Row struct {
	Name string `json:"name"`
	Usage
	Verb     string `json:"verb"`
	Resource string `json:"resource"`
}

// Usage has no Counts where it comes from samples, which show neither how many requests there were nor how they ended.
type Usage struct {
	Seconds float64 `json:"seconds"`
	*Counts
}

// Counts are numbers of requests. Errors includes Unauthenticated, but not Rejected.
type Counts struct {
	Requests        int64 `json:"requests"`
	Rejected        int64 `json:"rejected"`
	Errors          int64 `json:"errors"`
	Unauthenticated int64 `json:"unauthenticated"`
}

// Report returns the first limit rows in some order, or all of them if limit is zero.
func (c *Counter) Report(order Order, limit int) *Report {
	ranking, value := c.table.Rank(), Orders[order]
	slices.SortStableFunc(ranking.Rows, func(a, b load.Row) int { return cmp.Compare(value(&b.Usage), value(&a.Usage)) })
	shown := ranking.Rows[:min(len(ranking.Rows), cmp.Or(limit, len(ranking.Rows)))]
	r := &Report{
		By: c.by, From: c.first.UTC(), To: c.last.UTC(), Samples: c.samples, Total: c.usage(ranking.Total), Rows: []Row{},
		OmittedRows: len(ranking.Rows) - len(shown), UnrankedRequests: c.table.Forgotten.Requests, TruncatedLines: c.truncated,
	}
	for _, row := range shown {
		r.Rows = append(r.Rows, Row{printable(row.Name), c.usage(row.Usage), printable(row.Verb), printable(row.Resource)})
	}
	return r
}

func printable(text string) string { return redact.Printable(text, maxNameBytes) }

func (c *Counter) usage(u load.Usage) Usage {
	usage := Usage{Seconds: u.Time.Round(time.Microsecond).Seconds()}
	if c.samples == 0 {
		usage.Counts = &Counts{u.Requests, u.Rejected, u.Errors, u.Unauthenticated}
	}
	return usage
}

// WriteJSON prints the report for a program.
func (r *Report) WriteJSON(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "    ")
	return encoder.Encode(r)
}

// WriteText prints the report as a table.
func (r *Report) WriteText(out io.Writer) error {
	var page strings.Builder
	span := fmt.Sprintf("%s to %s UTC", r.From.Format(time.DateTime), strings.TrimPrefix(r.To.Format(time.DateTime), r.From.Format(time.DateOnly)+" "))
	if r.Samples > 0 {
		fmt.Fprintf(&page, "%d samples of the requests in flight, %s\n", r.Samples, span)
	} else {
		fmt.Fprintf(&page, "%d requests took %.2fs, %s\n", r.Total.Requests, r.Total.Seconds, span)
	}
	page.WriteString("\n")
	r.writeTable(&page)
	if r.OmittedRows > 0 {
		fmt.Fprintf(&page, "\nRows left out: %d. --limit 0 lists them all.\n", r.OmittedRows)
	}
	if r.UnrankedRequests > 0 {
		fmt.Fprintf(&page, "\nRequests of the rarest kinds that are in no row, for lack of room: %d.\n", r.UnrankedRequests)
	}
	if r.TruncatedLines > 0 {
		fmt.Fprintf(&page, "\nLines that were cut, at %d KiB or by the file's end, and whose time is missing: %d.\n", logline.MaxLineBytes>>10, r.TruncatedLines)
	}
	_, err := io.WriteString(out, page.String())
	return err
}

func (r *Report) writeTable(page *strings.Builder) {
	if len(r.Rows) == 0 {
		page.WriteString("No request was being executed in any of them.\n")
		return
	}
	table := tabwriter.NewWriter(page, 0, 0, 2, ' ', 0)
	counts := ""
	if r.Samples == 0 {
		counts = "REQUESTS\tREJECTED\tERRORS\t401\t"
	}
	fmt.Fprintf(table, "%s\tTIME\tSHARE\t%sMOSTLY\n", strings.ToUpper(string(r.By)), counts)
	for _, row := range r.Rows {
		if row.Counts != nil {
			counts = fmt.Sprintf("%d\t%d\t%d\t%d\t", row.Requests, row.Rejected, row.Errors, row.Unauthenticated)
		}
		share := 100 * row.Seconds / cmp.Or(r.Total.Seconds, 1)
		fmt.Fprintf(table, "%s\t%.2fs\t%.0f%%\t%s%s %s\n", row.Name, row.Seconds, share, counts, row.Verb, row.Resource)
	}
	_ = table.Flush() // a Builder takes every write
}
