package host_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestAHostsServerGainsTheGovernedToolsAndKeepsItsOwn(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.EditToolset(func(s *toolset.Toolset) { s.Prompt = "Help." })
	for _, version := range []string{fixture.Legacy, fixture.Modern} {
		c := fixture.Attach(t, f.Gateway).Speaking(version)
		assert.Equal(t, append([]string{"ping"}, fixture.SupportTools...), c.Names())
		assert.Equal(t, f.Entry("support-get"), c.Entry("support-get"))
		assert.Equal(t, "The host's.\n\nHelp.", c.Instructions())
		assert.Equal(t, "pong", c.CallTool("ping", `{}`).Result.Content[0].Text)

		f.CRM.Reply(http.StatusOK, `[9007199254740993]`)
		s := c.With("X-Correlation-Id", "c-1").Succeeds("support-list", `{"after":9007199254740993}`)
		assert.Equal(t, `[9007199254740993]`, string(s.Results))
		assert.Equal(t, "/v2/customers?after=9007199254740993", f.CRM.Last().URI)
		r := f.LastRecord()
		assert.Equal(t, []string{"support-list", "user-7", "c-1"}, []string{r.Tool, r.Subject, r.CorrelationID})
	}
}

func TestGovernanceHoldsInsideAHostsServer(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	c := fixture.Attach(t, f.Gateway)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.Override("create", toolset.Override{Policy: new("leads")})
	f.Quarantine(f.ToolID("support-list"))

	c.CannotFind("support-create")
	assert.Contains(t, c.Fails("support-list", `{}`).Text, "offline")
	assert.Equal(t, []string{"cust_no"}, c.Fails("support-get", `{}`).Paths())
	for _, stranger := range []string{"", "unknown"} {
		assert.Equal(t, []string{"ping"}, c.With("X-App", stranger).Names())
		c.With("X-App", stranger).CannotFind("support-get")
	}
	assert.Empty(t, f.CRM.Received())
}

func TestAHostsOwnToolsOutliveAFailingStore(t *testing.T) {
	t.Parallel()
	st := &fixture.FlakyStore{Store: memory.New()}
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	c := fixture.Attach(t, f.Gateway)
	st.Down.Store(true)
	for _, a := range []fixture.Answer{c.Ask("tools/list"), c.CallTool("support-list", `{}`)} {
		assert.NotZero(t, a.Error.Code, a.Body)
		assert.NotContains(t, a.Body, "db.internal")
	}
	assert.Equal(t, "pong", c.CallTool("ping", `{}`).Result.Content[0].Text)
	assert.Empty(t, f.CRM.Received())
}
