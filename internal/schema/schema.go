// Package schema validates a spec against the generated CRD, for use where there
// is no API server to do so.
//
// It applies the OpenAPI keywords itself, because the packages that do so for the
// API server take milliseconds to initialize, in every run of a program that links them.
package schema

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

// Decode reads a spec in JSON, unless the API server would refuse it. Fields
// that it leaves out stay unset.
func Decode(document []byte) (*api.LogHealthReportSpec, error) {
	var value any
	if err := utiljson.Unmarshal(document, &value); err != nil {
		return nil, err
	}
	root, err := specSchema()
	if err != nil {
		return nil, err
	}
	root.dropNulls(value)
	stored := runtime.DeepCopyJSONValue(value)
	root.setDefaults(stored)
	if errs := root.validate(field.NewPath("spec"), stored); len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	if document, err = json.Marshal(value); err != nil {
		return nil, err
	}
	var spec api.LogHealthReportSpec
	return &spec, utiljson.Unmarshal(document, &spec)
}

// Validate returns why the API server would refuse a spec, one reason to a line.
func Validate(spec *api.LogHealthReportSpec) error {
	document, err := json.Marshal(spec)
	if err == nil {
		_, err = Decode(document)
	}
	return err
}
