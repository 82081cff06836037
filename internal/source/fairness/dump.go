package fairness

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"loghealth.dev/loghealth/internal/evidence"
)

const (
	// maxDumpBytes is enough for the full queues of a large server.
	maxDumpBytes = 16 << 20
	maxRowBytes  = 1 << 20
	// maxRows is more than a server has seats, with room for long queues.
	maxRows = 8192
	// leftQueue is the place in its queue of a request that is being executed.
	leftQueue = "-1"
)

var errNoHeader = errors.New("the answer is no list of requests")

// flow is what priority and fairness tells requests apart by. The distinguisher is a user, a namespace or empty.
type flow struct{ level, schema, distinguisher string }

// row is one request. Only a dump with details has more than its flow.
type row struct {
	flow
	user, verb, path, resource, subresource string
	queued                                  bool
}

func readRows(dump io.Reader) ([]row, error) {
	lines := bufio.NewScanner(io.LimitReader(dump, maxDumpBytes))
	lines.Buffer(nil, maxRowBytes)
	lines.Scan()
	header := cells(lines.Text())
	if header[0] != "PriorityLevelName" {
		return nil, cmp.Or(lines.Err(), errNoHeader)
	}
	pathColumn := slices.Index(header, "APIPath")

	var rows []row
	for len(rows) < maxRows && lines.Scan() {
		line := cells(lines.Text())
		if len(line) < len(header) {
			continue
		}
		// The columns vary by release. Nothing is quoted and a path may hold commas, so those after it are counted from the right.
		cell := func(column string) string {
			switch i := slices.Index(header, column); {
			case i < 0:
				return ""
			case i > pathColumn && pathColumn >= 0:
				return line[i+len(line)-len(header)]
			default:
				return line[i]
			}
		}
		if place := cell("RequestIndexInQueue"); place != "<none>" { // which stands for an exempt level
			rows = append(rows, row{
				flow{line[0], cell("FlowSchemaName"), cell("FlowDistingsher")}, // misspelt upstream
				cell("UserName"), cell("Verb"), cell("APIPath"), cell("Resource"), cell("SubResource"), place != leftQueue,
			})
		}
	}
	return rows, lines.Err()
}

func cells(line string) []string {
	cells := strings.Split(line, ",")
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

func (r *row) request() evidence.ServedRequest {
	return evidence.ServedRequest{
		PriorityLevel: r.level, User: r.user, Verb: r.verb, Resource: cmp.Or(r.resource, evidence.PathStart(r.path)), Subresource: r.subresource,
	}
}
