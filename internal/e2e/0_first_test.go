//go:build e2e

package e2e

import "testing"

// Tests run in the order of their files' names, and this one needs a cluster that no other has broken.
func TestStrangers(t *testing.T) { testStrangers(t) }
