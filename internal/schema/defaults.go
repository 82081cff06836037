package schema

import "k8s.io/apimachinery/pkg/runtime"

// dropNulls removes the known fields that are null, which the API server takes as unset.
func (n *node) dropNulls(value any) {
	n.eachObject(value, func(n *node, object map[string]any) {
		for name, value := range object {
			if value == nil && n.property(name) != nil {
				delete(object, name)
			}
		}
	})
}

// setDefaults fills in the unset fields that have a default.
func (n *node) setDefaults(value any) {
	n.eachObject(value, func(n *node, object map[string]any) {
		for name, property := range n.Properties {
			if object[name] == nil && property.Default != nil {
				object[name] = runtime.DeepCopyJSONValue(property.Default)
			}
		}
	})
}

// eachObject visits the objects in a value that have a schema, outermost first.
func (n *node) eachObject(value any, visit func(*node, map[string]any)) {
	if n == nil {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		visit(n, value)
		for name, child := range value {
			n.property(name).eachObject(child, visit)
		}
	case []any:
		for _, item := range value {
			n.Items.eachObject(item, visit)
		}
	}
}
