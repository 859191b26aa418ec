package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/toolset"
)

func TestTheHistoryIsFiltered(t *testing.T) {
	f := newFixture(t)
	f.get(viewer, "changes?kind=target&name=crm&actor=operator").want(http.StatusOK, `Created target "crm"`).lacks(`Created mapping`, "/restore")
	f.get(viewer, "changes?until=2001-01-01T00:00").want(http.StatusOK, "No change matches")
	f.get(viewer, "changes?name="+url.QueryEscape(markup)).want(http.StatusOK, "No change matches")
	f.get(viewer, "changes?kind=toolsets").want(http.StatusUnprocessableEntity, "not a kind of change")
	f.get(viewer, "changes?since=yesterday").want(http.StatusUnprocessableEntity, "Must be a date").lacks("Nothing was changed")
}

func TestRestoringIsForThoseWhoMayWrite(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		tryEveryone(t, func(f *fixture, w who) reply {
			then := must(f.admin("acme").Revision(f.t.Context()))
			f.changeSupport(func(ts *toolset.Toolset) { ts.Prompt = "Be brief." })
			asked := url.Values{"revision": {fmt.Sprint(then)}, "from": {fmt.Sprint(then + 1)}}
			if method == http.MethodGet {
				return f.get(w, "changes/acme/restore?"+asked.Encode())
			}
			return f.post(w, "changes/acme/restore", asked)
		}, publisher, admin)
	}
}

func TestARestoreIsPlannedFirstAndNeitherAStalePageNorASecondSubmitDoesMore(t *testing.T) {
	f := newFixture(t)
	stored := func() toolset.Toolset { return must(f.admin("acme").Toolsets().Get(t.Context(), "support")) }
	then := stored().Version
	f.changeSupport(func(ts *toolset.Toolset) { ts.Prompt, ts.Mappings[0].Policy = markup, "agents" })
	address := fmt.Sprintf("changes/acme/restore?kind=toolset&name=support&revision=%d", then)
	f.get(publisher, "changes").want(http.StatusOK, address).lacks("restore?revision", "kind=policy")
	plan := f.get(publisher, address).want(http.StatusOK, "may allow more than is allowed now", `Callers no longer need one of the roles ["agent"]`).
		lacks(`"plan-notes"><p>Callers no longer need`)

	f.changeSupport(func(ts *toolset.Toolset) { ts.Title = "Unseen" })
	plan = f.post(publisher, "changes/acme/restore", formValues(t, plan.content())).want(http.StatusPreconditionFailed, "Nothing was changed", "Unseen")
	f.post(publisher, "changes/acme/restore", url.Values{"revision": {fmt.Sprint(then)}}).want(http.StatusUnprocessableEntity, "look at this plan first")
	assert.Equal(t, "Unseen", stored().Title)

	version := stored().Version
	for range 2 {
		done := f.post(publisher, "changes/acme/restore", formValues(t, plan.content())).want(http.StatusSeeOther)
		f.get(publisher, done.location).want(http.StatusOK, "Restored.", `Restored toolset "support" to revision`)
		assert.Equal(t, version+1, stored().Version)
	}
	assert.Empty(t, stored().Prompt)
	f.get(publisher, address).want(http.StatusOK, "Nothing to restore")
	f.get(admin, "changes/acme/restore?revision=999").want(http.StatusUnprocessableEntity, "has no revision 999")
}
