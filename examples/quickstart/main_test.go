package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTourShowsEachStep(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))

	steps := regexp.MustCompile(`(?m)^\d\. .*\n`).Split(out.String(), -1)[1:]
	require.Len(t, steps, 6)
	assert.Contains(t, steps[0], "name the source.\n\n    Keep what the tool said")
	assert.Contains(t, steps[1], `"name": "research-find_research_experts"`)
	assert.Contains(t, steps[2], `"name": "Example Person B"`)
	assert.Contains(t, steps[2], `"source": "AI4X research directory"`)
	assert.Contains(t, steps[2], `"completeness": "partial"`)
	assert.Contains(t, steps[3], "topic: is required")
	assert.Contains(t, steps[4], "taken offline")
	assert.Regexp(t, `(?s) ok .* invalid .* quarantined `, steps[5])
	assert.NotRegexp(t, `kw_txt|rl_cd|inst_id|prsn_nm|emp_no|`+directoryToken, strings.Join(steps, ""))
}
