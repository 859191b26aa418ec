package shape

import (
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/fieldmap"
)

// Exposed returns the path by which a model knows a part of the arguments, given
// its source path, as in "orders[2].ord_no". The path stops short of a field that
// the model does not see.
func (s *Shape) Exposed(path string) string {
	var exposed []string
	for object := s.request; path != ""; {
		end := nameEnd(object, path)
		name, next := path[:end], (*fieldmap.ObjectRules)(nil)
		if f := object.Field(name); f != nil && f.Handling != fieldmap.Shown {
			break
		} else if f != nil {
			name, next = f.Exposed, f.Next
		} else if object != nil && object.Rest != nil {
			next = object.Rest.Next
		}
		indexes, rest, _ := strings.Cut(path[end:], ".")
		exposed, object, path = append(exposed, name+indexes), next, rest
	}
	return strings.Join(exposed, ".")
}

// nameEnd returns the length of a path's first name. One that has a rule may hold dots.
func nameEnd(object *fieldmap.ObjectRules, path string) int {
	first := len(path)
	for end := len(path); end > 0; end-- {
		if end == len(path) || path[end] == '.' || path[end] == '[' {
			if object.Field(path[:end]) != nil {
				return end
			}
			first = end
		}
	}
	return first
}
