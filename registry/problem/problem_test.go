package problem_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestNestedProblemsGetTheirFullPaths(t *testing.T) {
	var problems problem.List
	problems.Add("ignored", nil)
	require.NoError(t, problems.Err())

	problems.Add("a", problem.List{{Path: "b", Message: "1"}, {Path: "[0]", Message: "2"}, {Message: "3"}})
	problems.Add("", fmt.Errorf("wrapped: %w", problem.List{{Path: "c", Message: "4"}}))
	problems.Add("", errors.New("100%"))
	assert.EqualError(t, problems.Err(), "a.b: 1; a[0]: 2; a: 3; c: 4; 100%")
}
