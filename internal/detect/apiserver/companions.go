package apiserver

import (
	"slices"

	"loghealth.dev/loghealth/internal/evidence"
)

// companions are the lines that repeat a main line. They are counted in its
// place in a saved log that has no main line: an excerpt, or what a search for errors left.
type companions struct {
	mainSeen bool
	kept     []evidence.Observation
}

func (c *companions) seeMain() { c.mainSeen, c.kept = true, nil }

// keep keeps the latest limit observations.
func (c *companions) keep(observation evidence.Observation, limit int) {
	if !c.mainSeen {
		c.kept = append(c.kept[max(len(c.kept)-limit+1, 0):], observation)
	}
}

// Finish ends a log that will have no more records.
func (d *Detector) Finish() {
	for _, observation := range slices.Concat(d.timeouts.kept, d.openFailures.kept, d.uninitialized.kept, d.oversized.kept) {
		d.observe(observation)
	}
	d.timeouts, d.openFailures, d.uninitialized, d.oversized = companions{}, companions{}, companions{}, companions{}
	d.endWithSibling()
}
