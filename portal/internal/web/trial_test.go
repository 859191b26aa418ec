package web_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

const agentsPolicy = "policies/acme/agents"

// calledByAgents puts support under the policy "agents", and has an agent call it twice.
func (f *fixture) calledByAgents() *fixture {
	f.changeSupport(func(t *toolset.Toolset) { t.Mappings[0].Policy = "agents" })
	agent := access.Caller{Tenant: "acme", Client: "helpdesk", Subject: markup, Claims: access.Claims{Roles: []string{"agent"}}}
	for range 2 {
		must(f.gateway.Call(f.t.Context(), agent, mcpgov.Request{Tool: "support-listCustomers"}))
	}
	return f
}

func (f *fixture) agentRoles() []string {
	return must(f.admin("acme").Policies().Get(f.t.Context(), "agents")).Roles
}

func TestAPolicyThatWouldRefuseCallsIsSavedOnlyAsItWasShown(t *testing.T) {
	f := newFixture(t).calledByAgents()
	shown := f.propose(agentsPolicy, "roles", "manager").want(http.StatusOK, "This would have refused 2 of last week's calls", "support-listCustomers", "needs one of the roles", markup).
		want(http.StatusOK, "Newly refused", `<td class="number">2</td>`).lacks("Newly allowed")
	assert.Equal(t, []string{"agent"}, f.agentRoles())

	f.submit(admin, agentsPolicy, shown.filledIn("do", shown.confirmation(), "roles", "auditor")).want(http.StatusOK, "would have refused 2")
	assert.Equal(t, []string{"agent"}, f.agentRoles())

	confirmed := shown.filledIn("do", shown.confirmation())
	f.submit(admin, agentsPolicy, confirmed).want(http.StatusSeeOther)
	assert.Equal(t, []string{"manager"}, f.agentRoles())
	f.change(agentsPolicy, "roles", "auditor").want(http.StatusSeeOther)
	confirmed.Set("once", "another")
	f.submit(admin, agentsPolicy, confirmed).want(http.StatusPreconditionFailed)
	assert.Equal(t, []string{"auditor"}, f.agentRoles())

	f.propose(agentsPolicy, "roles", "agent").want(http.StatusOK, "would have allowed 2 more")
}

func TestAHarmlessDraftIsSavedAtOnceUnlessItIsOnlyTried(t *testing.T) {
	f := newFixture(t).calledByAgents()
	f.propose(agentsPolicy, "roles", "agent\nmanager", "do", "try").want(http.StatusOK, "would have changed none of last week's calls")
	f.propose(agentsPolicy, "when", "nonsense", "do", "try").want(http.StatusUnprocessableEntity)
	f.edit(publisher, supportEditor).set("title", "Care").do("try").want(http.StatusOK, "would have changed none")
	assert.Equal(t, []string{"agent"}, f.agentRoles())
	assert.Empty(t, f.support().Title)

	f.propose(agentsPolicy, "roles", "agent\nagent").want(http.StatusSeeOther)
	f.propose(agentsPolicy, "type", "approval").want(http.StatusOK, "would have held 2 of last week's calls for approval")
}

func TestAToolsetThatWouldRefuseCallsIsShownSoBeforeItIsSaved(t *testing.T) {
	f := newFixture(t).calledByAgents()
	draft := f.edit(publisher, supportEditor).set("title", "Care").do("remove-client helpdesk")
	shown := f.submit(publisher, supportEditor, draft.set("do", "save").values)
	shown.want(http.StatusOK, "This would have refused 2 of last week's calls", "not assigned")
	assert.NotEmpty(t, f.support().Clients)

	draft.values = formValues(t, shown.content())
	f.submit(publisher, supportEditor, draft.set("do", shown.confirmation()).values).want(http.StatusSeeOther)
	assert.Empty(t, f.support().Clients)
	assert.Equal(t, "Care", f.support().Title)
}

type unreadableAudit struct{ payloadlog.Store }

func (unreadableAudit) Query(context.Context, payloadlog.Query) ([]payloadlog.Record, string, error) {
	return nil, "", errors.New("the disk is gone")
}

func TestADraftCanBeSavedWhileTheAuditLogCannotBeRead(t *testing.T) {
	f := newFixture(t, func(o *mcpgov.Options) { o.Audit = unreadableAudit{memory.New()} })
	f.changeSupport(func(t *toolset.Toolset) { t.Mappings[0].Policy = "agents" })
	shown := f.propose(agentsPolicy, "roles", "manager").want(http.StatusOK, "could not be tried").lacks("disk")
	f.submit(admin, agentsPolicy, shown.filledIn("do", shown.confirmation())).want(http.StatusSeeOther)
	assert.Equal(t, []string{"manager"}, f.agentRoles())
}
