package explain

import api "loghealth.dev/loghealth/api/v1alpha1"

// Worst returns a copy of the first limit of the sorted findings, with room kept for the worst active one of each type.
func Worst(findings []api.Finding, limit int) []api.Finding {
	for i := range findings {
		if Leads(findings, i) {
			limit--
		}
	}
	var worst []api.Finding
	for i := range findings {
		if Leads(findings, i) {
			worst = append(worst, findings[i])
		} else if limit > 0 {
			worst = append(worst, findings[i])
			limit--
		}
	}
	return worst
}

// Leads reports whether one of the sorted findings is the worst active one of its type.
func Leads(findings []api.Finding, i int) bool {
	if !findings[i].Active {
		return false
	}
	// Findings of one type are mostly adjacent, so going backward ends soonest.
	for j := i - 1; j >= 0; j-- {
		if findings[j].Type == findings[i].Type {
			return false
		}
	}
	return true
}
