package file

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// csvLayout is what a CSV export's header row says.
type csvLayout struct {
	comma   rune
	columns []role
}

// parseCSVHeader reports whether a line is a row that names a text column.
func parseCSVHeader(line string) (csvLayout, bool) {
	for _, comma := range ",;\t" {
		layout := csvLayout{comma: comma}
		names, _ := newCSVReader(strings.NewReader(line), comma).Read() // no names, no header
		for _, name := range names {
			name = strings.TrimSpace(name)
			layout.columns = append(layout.columns, max(roleOf(name), roleOf(strings.ToLower(name))))
		}
		if slices.Contains(layout.columns, roleText) {
			return layout, true
		}
	}
	return csvLayout{}, false
}

func newCSVReader(r io.Reader, comma rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord, reader.ReuseRecord = comma, true, -1, true
	reader.TrimLeadingSpace = comma != '\t'
	return reader
}

// readCSV emits the rows that follow the header.
func readCSV(r io.Reader, layout csvLayout, emit func(entry)) error {
	var times timeParser
	input := entryLimiter{Reader: r}
	for reader := newCSVReader(&input, layout.comma); ; input.next() {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("the CSV export is unreadable: %w", err)
		}
		var fields entryFields
		for i, cell := range row[:min(len(row), len(layout.columns))] {
			fields.set(layout.columns[i], cell)
		}
		if fields[roleText] != "" {
			emit(fields.entry(&times))
		}
	}
}

// unquoteCell decodes a CSV cell of a file that has no header row.
func unquoteCell(cell string) string {
	var out strings.Builder
	for rest := cell[1:]; ; {
		text, tail, _ := strings.Cut(rest, `"`)
		out.WriteString(text)
		if !strings.HasPrefix(tail, `"`) {
			return out.String()
		}
		out.WriteByte('"')
		rest = tail[1:]
	}
}
