package apiserver

import "loghealth.dev/loghealth/internal/evidence"

// LatestDoubt says whether the latest record may be a part of an outsider's raw text, for other detectors of the same log.
func (d *Detector) LatestDoubt() evidence.Doubt { return d.doubt() }
