package problem_test

import (
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func Example() {
	err := access.Policy{Name: "support", Roles: []string{"agent", ""}, Scopes: []string{""}}.Validate()

	if problems, ok := errors.AsType[problem.List](err); ok {
		for _, p := range problems {
			fmt.Println(p.Path, p.Message)
		}
	}
	// Output:
	// roles[1] is empty; give a value or remove it
	// scopes[0] is empty; give a value or remove it
}
