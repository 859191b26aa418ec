package mcpgov_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// collide republishes a second mapping so that its "create" takes the name of the
// first one's "list", and returns the two tools' UUIDs.
func collide(f *fixture) (senior, junior string) {
	put(f.t, f.admin.Mappings(), mapping.Mapping{Name: "erp", API: crmAPI(f.t), Endpoints: map[string]mapping.Rules{"create": {Name: "add"}}})
	f.editToolset(func(s *toolset.Toolset) {
		s.Mappings = append(s.Mappings, toolset.Binding{Mapping: "erp", Target: "crm", Include: []string{"create"}})
	})
	senior, junior = f.toolID("support-list"), f.toolID("support-add")
	put(f.t, f.admin.Mappings(), mapping.Mapping{Name: "erp", Endpoints: map[string]mapping.Rules{"create": {Name: "list"}, "list": {Name: "all"}}})
	return senior, junior
}

func TestCollidingToolsBothStayCallableAndNeitherAnswersForTheOther(t *testing.T) {
	f := newFixture(t)
	senior, junior := collide(f)
	assert.ElementsMatch(t, append([]string{junior}, supportTools...), f.names())

	f.succeeds("support-list", `{}`)
	assert.Equal(t, http.MethodGet, f.crm.last().method)
	assert.Equal(t, senior, f.lastRecord().ToolID)

	f.succeeds(junior, `{"full_nm":"A"}`)
	assert.Equal(t, http.MethodPost, f.crm.last().method)
	assert.Equal(t, junior, f.lastRecord().ToolID)
	assert.Equal(t, "support-list", f.lastRecord().Tool, "it keeps its registered name")
	f.cannotFind(senior)
}

func TestCollidingToolsKeepTheirOwnRules(t *testing.T) {
	f := newFixture(t)
	_, junior := collide(f)
	put(t, f.admin.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.override("list", toolset.Override{Policy: new("leads")})
	f.cannotFind("support-list")
	f.succeeds(junior, `{"full_nm":"A"}`)
}

func TestANameStaysWithItsHolderWhileThatIsQuarantined(t *testing.T) {
	f := newFixture(t)
	senior, junior := collide(f)
	f.quarantine(senior)
	assert.ElementsMatch(t, []string{"support-create", "support-get", junior}, f.names())
	assert.Contains(t, f.fails("support-list", `{"full_nm":"A"}`).text, "offline")
	assert.Empty(t, f.crm.received())
}

func TestDeselectingTheHolderGivesTheLaterToolItsName(t *testing.T) {
	f := newFixture(t)
	_, junior := collide(f)
	require.Contains(t, f.names(), junior)
	f.editToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"get"} })
	assert.Equal(t, []string{"support-get", "support-list"}, f.names())
	f.succeeds("support-list", `{"full_nm":"A"}`)
	assert.Equal(t, junior, f.lastRecord().ToolID)
}

func TestAToolWhoseNameARepublishMadeTooLongGoesByItsUUID(t *testing.T) {
	f := newFixture(t)
	id := f.toolID("support-list")
	f.setRules("list", mapping.Rules{Name: strings.Repeat("x", 60)})
	assert.ElementsMatch(t, []string{"support-create", "support-get", id}, f.names())
	f.succeeds(id, `{}`)
}

func TestARenamedToolAnswersOnlyToItsNewName(t *testing.T) {
	f := newFixture(t)
	id := f.toolID("support-list")
	f.succeeds("support-list", `{}`)
	f.editToolset(func(s *toolset.Toolset) { s.Name = "a-b" })
	f.cannotFind("support-list")
	f.only("a-b").succeeds("a-b-list", `{}`)
	assert.Equal(t, id, f.lastRecord().ToolID)
}
