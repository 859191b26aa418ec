package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

// A check is one finding of a scenario.
type check struct{ ID, Status, ErrorMessage string }

// A run is the checks of each scenario, for one protocol version.
type run struct {
	Required  []string
	Scenarios map[string][]check
}

// passes is the suite's own verdict, for a scenario that checked something.
func passes(checks []check) bool {
	has := func(status string) bool {
		return slices.ContainsFunc(checks, func(c check) bool { return c.Status == status })
	}
	return has("SUCCESS") && !has("FAILURE")
}

// figures returns the run's row of the table in the manual.
func (r run) figures(version string) string {
	var required, others int
	for scenario, checks := range r.Scenarios {
		if passes(checks) && slices.Contains(r.Required, scenario) {
			required++
		} else if passes(checks) {
			others++
		}
	}
	return fmt.Sprintf("| %s | %d of %d | %d of %d |", version, required, len(r.Required), others, len(r.Scenarios)-len(r.Required))
}

// An entry of the list gives the reason why some checks are unmet.
type entry struct {
	Reason string
	// Scenarios holds the IDs of the checks, by scenario.
	Scenarios map[string][]string
}

type list []entry

func (l list) find(scenario, id string) *entry {
	if i := slices.IndexFunc(l, func(e entry) bool { return slices.Contains(e.Scenarios[scenario], id) }); i >= 0 {
		return &l[i]
	}
	return nil
}

// unmet returns a scenario's failures and warnings. One that has neither, and no
// success, was not exercised: then all its checks are unmet.
func unmet(checks []check) []check {
	if !slices.ContainsFunc(checks, func(c check) bool { return c.Status != "INFO" && c.Status != "SKIPPED" }) {
		return checks
	}
	return slices.DeleteFunc(slices.Clone(checks), func(c check) bool { return c.Status != "FAILURE" && c.Status != "WARNING" })
}

// disagreements returns, sorted, where the list is not the truth about the runs.
func (l list) disagreements(runs map[string]run) (found []string) {
	seen := map[[2]string]bool{}
	for version, r := range runs {
		for scenario, checks := range r.Scenarios {
			for _, c := range unmet(checks) {
				seen[[2]string{scenario, c.ID}] = true
				if l.find(scenario, c.ID) == nil {
					found = append(found, fmt.Sprintf("%s/%s is unmet in %s, and not listed: %s", scenario, c.ID, version, c.ErrorMessage))
				}
			}
			for _, c := range checks {
				if c.Status == "SUCCESS" && l.find(scenario, c.ID) != nil {
					seen[[2]string{scenario, c.ID}] = true
					found = append(found, fmt.Sprintf("%s/%s is listed, and passes in %s", scenario, c.ID, version))
				}
			}
		}
	}
	for _, e := range l {
		for scenario, ids := range e.Scenarios {
			for _, id := range ids {
				if !seen[[2]string{scenario, id}] {
					found = append(found, fmt.Sprintf("%s/%s is listed, and did not run", scenario, id))
				}
				delete(seen, [2]string{scenario, id}) // So that a second mention is reported.
			}
		}
	}
	slices.Sort(found)
	return found
}

func readList(t *testing.T) (l list) {
	data, err := os.ReadFile("testdata/unmet.json")
	require.NoError(t, err)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&l))
	for _, e := range l {
		require.NotEmpty(t, e.Reason, e.Scenarios)
	}
	return l
}

func TestTheGatewayPassesEveryScenarioThatTheOfficialSuiteRequires(t *testing.T) {
	program, runs := buildReference(t), map[string]run{}
	for version, stateless := range map[string]bool{"2025-11-25": false, "2026-07-28": true} {
		var r run
		require.NoError(t, rig.StartScript(t, "testdata/suite.js", startSubject(t, program, stateless), version, t.TempDir()).Receive(&r))
		require.NotEmpty(t, r.Required)
		for _, scenario := range r.Required {
			if !passes(r.Scenarios[scenario]) {
				t.Errorf("%s requires %s, which does not pass", version, scenario)
			}
		}
		runs[version] = r
	}
	for _, disagreement := range readList(t).disagreements(runs) {
		t.Error(disagreement)
	}

	manual, err := os.ReadFile("../../../../docs/reference/protocol.md")
	require.NoError(t, err)
	for version, r := range runs {
		row := r.figures(version)
		assert.True(t, bytes.Contains(manual, []byte(row)), "docs/reference/protocol.md needs the row %s", row)
	}
}

func TestTheListIsEnforcedBothWays(t *testing.T) {
	l := list{{Scenarios: map[string][]string{"known": {"a"}, "mended": {"a"}, "gone": {"a"}}}}
	assert.Equal(t, []string{
		"gone/a is listed, and did not run",
		"idle/a is unmet in v, and not listed: ",
		"known/b is unmet in v, and not listed: why",
		"mended/a is listed, and passes in v",
	}, l.disagreements(map[string]run{"v": {Scenarios: map[string][]check{
		"fine":   {{"a", "SUCCESS", ""}, {"b", "INFO", ""}},
		"known":  {{"a", "FAILURE", ""}, {"b", "WARNING", "why"}},
		"mended": {{"a", "SUCCESS", ""}},
		"idle":   {{"a", "SKIPPED", ""}},
	}}}))
}
