package evidence

import "time"

// Certificate is the dates of one.
type Certificate struct{ NotBefore, NotAfter time.Time }

// NearExpiry reports whether less than a tenth of its life is left, and less than
// 30 days. Whatever renews a short-lived one by itself has done so long before.
func (c Certificate) NearExpiry(now time.Time) bool {
	return c.NotAfter.Sub(now) < min(c.NotAfter.Sub(c.NotBefore)/10, 30*24*time.Hour)
}
