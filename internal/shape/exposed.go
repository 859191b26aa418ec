package shape

import "github.com/mcpgov/mcpgov/internal/shape/fieldmap"

// Exposed returns the name by which a model knows one of the endpoint's own
// arguments, or "" for one that it does not see.
func (s *Shape) Exposed(argument string) string {
	switch f := s.request.Field(argument); {
	case f == nil:
		return argument
	case f.Fate == fieldmap.Shown:
		return f.Exposed
	}
	return ""
}
