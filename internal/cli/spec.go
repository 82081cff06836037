package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	api "loghealth.dev/loghealth/api/v1alpha1"
)

const maxSpecBytes = 1 << 20

// readSpec returns the spec, as JSON, in a file that holds a LogHealthReport or a bare spec.
func readSpec(path string) ([]byte, error) {
	document, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(document, &fields) != nil {
		return nil, fmt.Errorf("it is neither a %s nor the spec of one", api.Kind)
	}
	if fields["kind"] == nil && fields["spec"] == nil {
		return document, nil
	}

	var report struct {
		api.LogHealthReport
		Spec *json.RawMessage `json:"spec"`
	}
	// An unknown field is an error, since it may be a misspelt or misplaced part of the spec.
	strictErrs, err := strictjson.UnmarshalStrict(document, &report)
	switch {
	case report.Kind != "" && report.Kind != api.Kind:
		return nil, fmt.Errorf("it is a %s, not a %s", report.Kind, api.Kind)
	case report.APIVersion != "" && report.APIVersion != api.GroupVersion.String():
		return nil, fmt.Errorf("its apiVersion is %s, not %s", report.APIVersion, api.GroupVersion)
	case err != nil || len(strictErrs) > 0:
		return nil, errors.Join(err, errors.Join(strictErrs...))
	case report.Spec == nil:
		return []byte("{}"), nil
	}
	return *report.Spec, nil
}

// readDocument returns a file's only YAML document, as JSON.
func readDocument(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSpecBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxSpecBytes {
		return nil, errors.New("it is too large to be a spec")
	}

	var documents [][]byte
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err != nil {
			return nil, err
		}
		if string(document) != "null" { // only comments
			documents = append(documents, document)
		}
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("it holds %d YAML documents, not one", len(documents))
	}
	return documents[0], nil
}

// invalidSpec puts the complaints about a spec on one line.
func invalidSpec(err error) error {
	return errors.New("invalid spec: " + strings.ReplaceAll(err.Error(), "\n", "; "))
}
