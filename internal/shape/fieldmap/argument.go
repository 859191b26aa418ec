package fieldmap

import (
	"errors"

	"github.com/mcpgov/mcpgov/internal/shape/schema"
)

// FieldNames returns the names on the source path of one field of a request, which is in no list or map.
func FieldNames(root *schema.Node, aliases map[string]string, path string) (names []string, _ error) {
	readings, err := resolve(root, aliases, path)
	if err != nil {
		return nil, err
	}
	for _, s := range readings[0] {
		if names = append(names, s.name); s.listed || s.rest {
			return nil, errors.New("name one field, not those of a list or a map")
		}
	}
	return names, nil
}

// Conceals reports whether a rule hides or fills the field at the end of names, or one that it is in.
func (o *ObjectRules) Conceals(names []string) bool {
	f := o.Field(names[0])
	return f != nil && (f.Handling == Hidden || f.Handling == Filled || len(names) > 1 && f.Next.Conceals(names[1:]))
}
