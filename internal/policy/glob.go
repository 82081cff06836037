package policy

// matchesGlob reports whether all of text matches glob, in which * is any text and ? any one
// character. As regular expressions, a spec's globs could keep megabytes.
func matchesGlob(glob, text string) bool {
	pattern, runes := []rune(glob), []rune(text)
	// Only the latest star ever needs to take more: star is its index, and taken is where its text ends.
	p, star, taken := 0, -1, 0
	for t := 0; t < len(runes); {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, taken = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == runes[t]):
			p, t = p+1, t+1
		case star >= 0:
			taken++
			p, t = star+1, taken
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}
