// Package crd gives Go code the generated CustomResourceDefinition. It is here
// because a package can embed only the files beneath it.
package crd

import _ "embed"

// YAML is the CRD of LogHealthReport.
//
//go:embed bases/loghealth.dev_loghealthreports.yaml
var YAML []byte
