package file

import "loghealth.dev/loghealth/internal/logline"

// fragment describes text that a container runtime may have split off a longer line.
type fragment struct {
	// fromRuntime is false for text that no container runtime wrapped.
	fromRuntime, stdout, partial bool
}

func newFragment(stream string, partial bool) fragment {
	return fragment{fromRuntime: true, stdout: stream == "stdout", partial: partial}
}

// criFragment reads the end of a CRI prefix: "stderr F " or "stderr P ".
func criFragment(prefix string) fragment {
	switch tag := prefix[max(len(prefix)-len("stderr F "), 0):]; tag {
	case "stderr F ", "stdout F ", "stderr P ", "stdout P ":
		return newFragment(tag[:len("stderr")], tag[len("stderr ")] == 'P')
	}
	return fragment{}
}

// fragments puts split lines together again.
type fragments struct{ stderr, stdout splitLine }

type splitLine struct {
	// first has the time and writer of the first fragment.
	first logline.Line
	text  logline.Splitter
}

// isWhole reports whether text of this kind needs no joining.
func (f *fragments) isWhole(piece fragment) bool {
	return !piece.partial && f.stderr.text.Buffered()+f.stdout.text.Buffered() == 0
}

// join takes the next piece, and emits the lines that it completes.
func (f *fragments) join(line logline.Line, piece fragment, emit func(*logline.Line)) {
	if !piece.fromRuntime {
		// The runtime did not write the fragments before this, so they must not outlast it.
		f.flush(emit)
		emit(&line)
		return
	}
	split := &f.stderr
	if piece.stdout {
		split = &f.stdout
	}
	if split.text.Buffered() == 0 {
		split.first = logline.Line{Time: line.Time, Writer: line.Writer}
	}
	if split.text.Append(line.Text); !piece.partial {
		split.end(emit)
	}
}

func (f *fragments) flush(emit func(*logline.Line)) {
	for _, split := range []*splitLine{&f.stderr, &f.stdout} {
		if split.text.Buffered() > 0 {
			split.end(emit)
		}
	}
}

func (f *fragments) truncated() int64 { return f.stderr.text.Truncated + f.stdout.text.Truncated }

func (s *splitLine) end(emit func(*logline.Line)) {
	line := s.first
	line.Text = s.text.Rest()
	emit(&line)
}
