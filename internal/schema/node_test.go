package schema

import (
	"strings"
	"testing"
)

// The tables of accepted and refused specs are in controllers/crd_test.go, which has an API server to compare with.

func TestASchemaThatCannotBeAppliedInFullIsAnError(t *testing.T) {
	for _, test := range []struct{ schema, want string }{
		{`{"properties": {"a": {"pattern": "^a$"}}}`, `unknown field "properties.a.pattern"`},
		{`{"format": "date-time"}`, `unknown format "date-time"`},
		{`{"x-kubernetes-list-type": "set"}`, `unknown list type "set"`},
		{`{"x-kubernetes-validations": [{"rule": "true", "messageExpression": "'a'"}]}`, "messageExpression"},
		{`{"x-kubernetes-validations": [{"rule": "isURL(self)"}]}`, "undeclared reference to 'isURL'"},
	} {
		if _, err := parse(test.schema); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.schema, err, test.want)
		}
	}
}
