package logline

import (
	"slices"
	"strings"
)

const logrusStart = `time="`

// UnwrapLogrus replaces a line of k0s or k3s with the API server's line inside
// it. It reports false for one that another component wrote, and leaves a line
// of any other kind as it is.
func UnwrapLogrus(line *Line) bool {
	return !strings.HasPrefix(line.Text, logrusStart) || unwrapLogrus(line)
}

func unwrapLogrus(line *Line) bool {
	pairs := Record{fields: line.Text}
	message := pairs.Field("msg")
	switch component := pairs.Field("component"); {
	case component == "kube-apiserver":
		// k0s splits a very long line, and the later chunks start with anyone's text.
		if strings.Contains(line.Text, " chunk=") && !slices.Contains([]string{"", "1"}, pairs.Field("chunk")) {
			return false
		}
		line.Text = message
	case component != "":
		return false
	case strings.HasPrefix(message, "apiserver panic: "):
		// k3s turns klog's fatal exit into a panic.
		if line.Text = strings.TrimPrefix(message, "apiserver panic: "); !hasKlogTime(line.Text) {
			line.Text = "panic: " + line.Text
		}
	case strings.HasPrefix(message, "apiserver exited: ") && pairs.Field("level") == "fatal":
		line.Text = "Error: " + strings.TrimPrefix(message, "apiserver exited: ")
	case pairs.Field("level") == "fatal" && (strings.HasPrefix(message, "leaderelection lost") || endsComponent(message)):
		line.Text = "Error: " + message
	default:
		return false
	}
	if line.Time.IsZero() {
		line.Time = WallClock(ParseTime(pairs.Field("time")))
	}
	return true
}

// endsComponent reports whether a message of k3s is "<component> exited: ..." or "<component> panic: ...".
func endsComponent(message string) bool {
	_, rest, _ := strings.Cut(message, " ")
	return strings.HasPrefix(rest, "exited: ") || strings.HasPrefix(rest, "panic: ")
}
