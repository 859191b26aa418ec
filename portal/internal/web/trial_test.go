package web_test

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

// confirmation returns the action of the button that saves a draft which has been tried.
func (r reply) confirmation() string {
	r.t.Helper()
	action := regexp.MustCompile(`save-tried \w+`).FindString(r.body)
	require.NotEmpty(r.t, action)
	return action
}

func (f *fixture) agentRoles() []string {
	return must(f.admin("acme").Policies().Get(f.t.Context(), "agents")).Roles
}

func TestAPolicyThatWouldRefuseCallsIsSavedOnlyAsItWasShown(t *testing.T) {
	f := newFixture(t).calledByAgents()
	shown := f.change(agentsPolicy, "roles", "manager").want(http.StatusOK, "This would have refused 2 of last week's calls", "support-listCustomers", "needs one of the roles", markup).
		want(http.StatusOK, "Newly refused", `<td class="number">2</td>`).lacks("Newly allowed")
	assert.Equal(t, []string{"agent"}, f.agentRoles())

	f.post(admin, agentsPolicy, shown.filledIn("do", shown.confirmation(), "roles", "auditor")).want(http.StatusOK, "would have refused 2")
	assert.Equal(t, []string{"agent"}, f.agentRoles())

	confirmed := shown.filledIn("do", shown.confirmation())
	f.post(admin, agentsPolicy, confirmed).want(http.StatusSeeOther)
	assert.Equal(t, []string{"manager"}, f.agentRoles())
	f.change(agentsPolicy, "roles", "auditor").want(http.StatusSeeOther)
	f.post(admin, agentsPolicy, confirmed).want(http.StatusPreconditionFailed)
	assert.Equal(t, []string{"auditor"}, f.agentRoles())

	f.change(agentsPolicy, "roles", "agent").want(http.StatusOK, "would have allowed 2 more")
}

func TestADraftThatChangesNoCallIsSavedAtOnceUnlessItIsOnlyTried(t *testing.T) {
	f := newFixture(t).calledByAgents()
	f.change(agentsPolicy, "roles", "agent\nmanager", "do", "try").want(http.StatusOK, "would have changed none of last week's calls")
	f.change(agentsPolicy, "when", "nonsense", "do", "try").want(http.StatusUnprocessableEntity)
	f.edit(publisher, supportEditor).set("title", "Care").do("try").want(http.StatusOK, "would have changed none")
	assert.Equal(t, []string{"agent"}, f.agentRoles())
	assert.Empty(t, f.support().Title)

	f.change(agentsPolicy, "roles", "agent\nmanager").want(http.StatusSeeOther)
	f.change(agentsPolicy, "type", "approval").want(http.StatusOK, "would have held 2 of last week's calls for approval")
}

func TestAToolsetThatWouldRefuseCallsIsShownSoBeforeItIsSaved(t *testing.T) {
	f := newFixture(t).calledByAgents()
	shown := f.edit(publisher, supportEditor).set("title", "Care").do("remove-client helpdesk").do("save")
	shown.want(http.StatusOK, "This would have refused 2 of last week's calls", "not assigned")
	assert.NotEmpty(t, f.support().Clients)

	shown.do(shown.confirmation()).want(http.StatusSeeOther)
	assert.Empty(t, f.support().Clients)
	assert.Equal(t, "Care", f.support().Title)
}

type unreadableAudit struct{ payloadlog.Store }

func (unreadableAudit) Query(context.Context, payloadlog.Query) ([]payloadlog.Record, string, error) {
	return nil, "", errors.New("the disk is gone")
}

func TestADraftCanBeSavedWhileTheAuditLogCannotBeRead(t *testing.T) {
	f := newFixture(t, func(o *mcpgov.Options) { o.Audit = unreadableAudit{memory.New()} })
	shown := f.change(agentsPolicy, "roles", "manager").want(http.StatusOK, "could not be tried").lacks("disk")
	f.post(admin, agentsPolicy, shown.filledIn("do", shown.confirmation())).want(http.StatusSeeOther)
	assert.Equal(t, []string{"manager"}, f.agentRoles())
}
