package problem_test

import (
	"errors"
	"fmt"
	"strings"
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

func TestAListIsBoundedAndCountsTheRest(t *testing.T) {
	var inner, outer problem.List
	for range problem.MaxListed + 50 {
		inner.Addf("a", "is %s", strings.Repeat("é", 5000))
	}
	outer.Addf("", "first")
	outer.Add("b", inner)
	outer.Add("c", inner)
	require.Len(t, outer, problem.MaxListed+1)
	assert.Equal(t, "and 50 more not listed", inner[problem.MaxListed].String())
	assert.Equal(t, "and 201 more not listed", outer[problem.MaxListed].String())
	assert.Less(t, len(outer[1].Message), 5000)
}
