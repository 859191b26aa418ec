package schema

// Subtypes is no keyword of JSON Schema, and constrains nothing. It leads from a
// definition to the list of what its value may also be.
const Subtypes Keyword = "subtypes"

// SubtypesSuffix makes the name of that list from the definition's.
const SubtypesSuffix = "+subtypes"

// These annotations say what an OpenAPI discriminator does. Neither changes what a schema accepts.
const (
	// SubtypesKeyword marks a schema whose anyOf has a branch for each subtype of an object.
	SubtypesKeyword = "x-subtypes"
	// SelectorKeyword marks the property by whose value such a branch is chosen. Its
	// examples are the values that a model is told.
	SelectorKeyword = "x-selector"
)

// HasSubtypes reports whether n has [SubtypesKeyword].
func (n *Node) HasSubtypes() bool { return n.Value(SubtypesKeyword) != nil }

// Selector returns the property of n that has [SelectorKeyword], or nil.
func (n *Node) Selector() (name string, selector *Node) {
	for name, property := range n.Each(Properties) {
		if property.Value(SelectorKeyword) != nil {
			return name, property
		}
	}
	return "", nil
}
