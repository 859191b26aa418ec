package cut

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Path leads from the root of a document to one of its values.
type Path []step

// A step is a member's name, with the index -1, or an item's index.
type step struct {
	name  string
	index int
}

// String returns a path such as items[3].body. If a name would be misread in that form,
// it returns a JSON Pointer.
func (p Path) String() string {
	var dotted strings.Builder
	var pointer jsontext.Pointer
	plain := true
	for i, s := range p {
		if s.index >= 0 {
			fmt.Fprintf(&dotted, "[%d]", s.index)
			pointer = pointer.AppendToken(strconv.Itoa(s.index))
			continue
		}
		if i > 0 {
			dotted.WriteByte('.')
		}
		dotted.WriteString(s.name)
		pointer = pointer.AppendToken(s.name)
		plain = plain && s.name != "" && !strings.ContainsAny(s.name, ".[]/@")
	}
	if plain {
		return dotted.String()
	}
	return string(pointer)
}

// split returns the names and indexes in a path of either form.
func split(path string) []string {
	if strings.HasPrefix(path, "/") {
		return slices.Collect(jsontext.Pointer(path).Tokens())
	}
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}
