package shape

import "github.com/mcpgov/mcpgov/internal/shape/validate"

// OutputValidator compiles [Shape.Output] just as it is listed. It is nil if that is.
func (s *Shape) OutputValidator() (*validate.Schema, error) {
	output := s.Output()
	if output == nil {
		return nil, nil
	}
	listed, err := s.library.definitions.Parse(output)
	if err != nil {
		return nil, err
	}
	return s.library.compiler.Compile(listed, nil)
}
