package clients

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
)

// forEachEndpoint runs a test at the tenant's endpoint and at that of the toolset "research".
func forEachEndpoint(t *testing.T, test func(t *testing.T, c client, path string)) {
	t.Parallel()
	for name, path := range map[string]string{"tenant": "", "toolset": "/research"} {
		t.Run(name, func(t *testing.T) {
			forEachClient(t, func(t *testing.T, c client) { test(t, c, path) })
		})
	}
}

func TestAnEndpointServesItsOwnPromptsAndTools(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		const research, support = "Name your source.\n\n" + rig.ClientPrompt, "Never quote <prices> & fees."
		g := startDirectory(t,
			toolset.Toolset{Name: "research", Prompt: "Name your source.", Clients: []toolset.Assignment{{Client: rig.Client, UseClientPrompt: true}}},
			toolset.Toolset{Name: "support", Prompt: support},
			toolset.Toolset{Name: "payroll", Prompt: "Not for this client.", Clients: []toolset.Assignment{}},
		)

		tenant := c.connect(t, g.URL, g.Key)
		assert.Regexp(t, `(?s)research\s+Name your source\..*support\s+`+support, tenant.instructions)
		assert.Contains(t, tenant.instructions, rig.ClientPrompt)
		assert.NotContains(t, tenant.instructions, "Not for this client.")
		assert.Equal(t, map[string]string{"research": research, "support": support}, tenant.prompts())
		assert.Equal(t, []string{"research-find", "research-ping", "support-find", "support-ping"}, tenant.toolNames())

		one := c.connect(t, g.URL+"/research", g.Key)
		assert.Equal(t, research, one.instructions)
		assert.Equal(t, map[string]string{"research": research}, one.prompts())
		assert.Equal(t, []string{"research-find", "research-ping"}, one.toolNames())
		one.unknown("support-find")
	})
}

func TestEveryOutcomeOfACallReachesTheClientAndTheAuditLog(t *testing.T) {
	forEachEndpoint(t, func(t *testing.T, c client, path string) {
		g := startDirectory(t, toolset.Toolset{Name: "research"}, toolset.Toolset{Name: "payroll", Clients: []toolset.Assignment{}})
		s := c.connect(t, g.URL+path, g.Key)

		answer := s.succeeds("research-find", question)
		assert.JSONEq(t, found, string(answer.Results))
		assert.Equal(t, "directory", answer.Provenance.Source)
		assert.Equal(t, "2026-01-10T00:00:00Z", answer.Provenance.LastUpdated)
		assert.Equal(t, "partial", answer.Provenance.Completeness)
		_, err := time.Parse(time.RFC3339, answer.Provenance.RetrievedAt)
		assert.NoError(t, err)

		rejection := s.fails("research-find", `{"role": "professor"}`)
		assert.Regexp(t, `(?m)^- role: .*faculty`, rejection)
		assert.Regexp(t, `(?m)^- topic: `, rejection)

		missing := s.unknown("research-lose")
		assert.Equal(t, strings.ReplaceAll(missing, "research-lose", "payroll-find"), s.unknown("payroll-find"))

		g.Quarantine(t, "research-find")
		offline := s.fails("research-find", question)
		assert.Contains(t, offline, "offline")

		records := g.Records(t)
		var outcomes []payloadlog.Outcome
		for _, r := range records {
			outcomes = append(outcomes, r.Outcome)
		}
		require.Equal(t, []payloadlog.Outcome{
			payloadlog.OutcomeOK, payloadlog.OutcomeInvalid, payloadlog.OutcomeUnknownTool,
			payloadlog.OutcomeDenied, payloadlog.OutcomeQuarantined,
		}, outcomes)
		assert.Equal(t, records[0].ExecutionID, answer.Provenance.ExecutionID)
		assert.Contains(t, rejection, records[1].ExecutionID)
		assert.Contains(t, offline, records[4].ExecutionID)
	})
}

func TestAClientHearsThatItsListsChanged(t *testing.T) {
	forEachEndpoint(t, func(t *testing.T, c client, path string) {
		g := startDirectory(t, toolset.Toolset{Name: "research", Prompt: "Name your source."})
		s := c.connect(t, g.URL+path, g.Key)
		g.Server.AwaitStream(t)
		require.Equal(t, []string{"research-find", "research-ping"}, s.toolNames())
		require.Len(t, s.prompts(), 1)

		g.Quarantine(t, "research-find")
		s.hears(toolsChanged)
		assert.Equal(t, []string{"research-ping"}, s.toolNames())

		g.PublishToolset(t, toolset.Toolset{Name: "research", Status: toolset.Inactive}, "directory")
		s.hears(toolsChanged, promptsChanged)
		assert.Empty(t, s.tools())
		assert.Empty(t, s.prompts())
	})
}

func TestAWrongKeyCannotConnect(t *testing.T) {
	forEachClient(t, func(t *testing.T, c client) {
		g := rig.Start(t)
		_, err := c.tryConnect(t, g.URL, g.Key+"x")
		require.Error(t, err)
		assert.Regexp(t, `(?i)401|unauthorized|authorization required`, err.Error())
	})
}
