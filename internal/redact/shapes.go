package redact

import (
	"net/netip"
	"regexp"
	"strings"
	"sync"
)

// pattern compiles on first use, which most runs of the plugin never reach.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	// shortWord is a part of a name that a person chose, such as "acme" or "cp1".
	shortWord = pattern(`^(?:[a-z]{0,12}\d{0,3})$`)
	fileName  = pattern(`\.(?:ya?ml|json|conf|config|kubeconfig|csv|jsonl|txt|log|crt|cert|pem|key|pub|sock|socket)$`)
	systemDir = pattern(`^/(?:etc|var|run|srv|opt|usr|mnt|tmp|home|root|data|dev|proc|readyz|livez|healthz)(?:/|$)`)
	domain    = pattern(`\.(?:svc|local|internal|com|net|org|io|dev)$`)
	hostPort  = pattern(`^(.*):\d{1,5}$`)
	anyURL    = pattern(`^((?:https?|tcp|unix)://)(?:.*@)?([^/?#]*)(.*)$`)
	quantity  = pattern(`^(?:\d{1,3}|v?\d{1,2}(?:\.\d{1,2}){1,2}|(?:\d{1,3}(?:h|m|s|ms)){1,3})$`)
	position  = pattern(`^\d{1,5}$`)
	listField = pattern(`^(.*\[\d{1,3}\])\.`)
)

// isReadable reports whether a name is short lower-case words. A password can
// be that too, so something else must show that the name is a flag, file or host.
func isReadable(name string) bool {
	for word := range strings.FieldsFuncSeq(name, func(c rune) bool { return strings.ContainsRune("-_.", c) }) {
		if !shortWord().MatchString(word) && !isKnownWord(word) {
			return false
		}
	}
	return true
}

func isFlag(text string) bool {
	return len(text) > 2 && strings.HasPrefix(text, "--") && isReadable(text)
}

// isHost reports whether text is a host, with or without a port. expected says that its place in the error is a host's.
func isHost(text string, expected bool) bool {
	if parts := hostPort().FindStringSubmatch(text); parts != nil && !isIP(text) {
		if text, expected = parts[1], true; text == "" {
			return true
		}
	}
	// A name without a dot could be the user of "user:password".
	dotted := strings.Contains(strings.Trim(text, "."), ".")
	return isIP(text) || isReadable(text) &&
		(domain().MatchString(text) || expected && (dotted || text == "localhost" || strings.HasPrefix(text, "etcd")))
}

func isIP(text string) bool {
	address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	return err == nil && address.Zone() == ""
}

// safeURL keeps the scheme and the host, since any other part can be a credential.
func safeURL(text string) (safe string, ok bool) {
	parts := anyURL().FindStringSubmatch(text)
	if parts == nil {
		return "", false
	}
	scheme, host := parts[1], parts[2]
	if path, ok := safePath(parts[3]); ok && scheme == "unix://" && host == "" {
		return scheme + path, true
	}
	return scheme + host, isHost(host, true) && !strings.HasSuffix(host, ":")
}

// safePath keeps what it can of a path. A key in base64 can begin with a
// slash, and one that is given in place of a file's name is joined to a directory.
func safePath(text string) (safe string, ok bool) {
	isFile := fileName().MatchString(text)
	if !isFile && !systemDir().MatchString(text) {
		return "", false
	}
	names := strings.Split(text, "/")
	for i, name := range names {
		if name == "" || isKnown(name) || isFile && isReadable(name) {
			continue
		}
		// Short names before the unknown one may be the start of the same key.
		for i > 1 && len(names[i-1]) < len("etc") {
			i--
		}
		if last := names[len(names)-1]; isFile && isReadable(last) {
			return strings.Join(append(names[:i], ellipsis, last), "/"), true
		}
		kept := strings.Join(append(names[:i], ellipsis), "/")
		return kept, systemDir().MatchString(kept)
	}
	return text, true
}

// safeName keeps a known name, or of a field path the list item that holds an unknown field.
func safeName(text string) (safe string, ok bool) {
	if isKnown(text) || isFlag(text) {
		return text, true
	}
	if parts := listField().FindStringSubmatch(text); parts != nil && isKnown(parts[1]) {
		return parts[1] + ellipsis, true
	}
	return "", false
}

// isSmallNumber wants a word before the number, since Go prints bytes as a row of numbers.
func isSmallNumber(text, previous string) bool {
	if strings.HasSuffix(previous, "port") || previous == "line" {
		return position().MatchString(text)
	}
	return quantity().MatchString(text) && (isKnown(strings.TrimRight(previous, ":,")) || isFlag(previous))
}
