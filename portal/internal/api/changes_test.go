package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARevisionIsFoundPlannedAndRestored(t *testing.T) {
	f := newFixture(t)
	f.do("PUT policies/night", `{"roles": ["guard"]}`)
	then, exported := f.get("revision").at("revision"), f.get("export").body
	f.do("PUT policies/night", `{"roles": ["guard"], "scopes": ["doors"]}`)
	assert.Equal(t, []any{`Changed policy "night": scopes`, `Created policy "night"`}, f.get("changes?kind=policy&name=night&since=2001-01-01T00:00:00Z").at("items.*.summary"))
	assert.Empty(t, f.get("changes?actor=nobody").at("items"))
	assert.Empty(t, f.get("changes?until=2001-01-01T00:00:00Z").at("items"))

	body := fmt.Sprintf(`{"revision": %v}`, then)
	plan := f.do("POST rollback?plan=true", body).want(http.StatusOK)
	assert.Equal(t, []any{`callers no longer need the scope "doors"`}, plan.at("changes.0.loosens"))
	assert.Equal(t, plan.at("from"), f.get("revision").at("revision"))
	f.as(admin, "POST rollback", `{}`).want(http.StatusUnprocessableEntity)
	f.as(viewer, "POST rollback?plan=true", body).want(http.StatusOK)
	f.as(publisher, "POST rollback", body).want(http.StatusForbidden)
	f.as(admin, "POST rollback", fmt.Sprintf(`{"revision": %v, "from": %[1]v}`, then)).want(http.StatusPreconditionFailed)

	f.do("POST rollback", body).want(http.StatusOK)
	assert.Equal(t, exported, f.get("export").body)
	assert.Equal(t, fmt.Sprint("Restored the tenant to revision ", then), f.get("changes").at("items.0.summary"))
}
