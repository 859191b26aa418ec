package calls_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// collide republishes a second mapping so that its "create" takes the name of the
// first one's "list", and returns the two tools' UUIDs.
func collide(f *fixture.Fixture) (senior, junior string) {
	fixture.Put(f.T, f.Config.Mappings(), mapping.Mapping{Name: "erp", API: fixture.CRMAPI(f.T), Endpoints: map[string]mapping.Rules{"create": {Name: "add"}}})
	f.EditToolset(func(s *toolset.Toolset) {
		s.Mappings = append(s.Mappings, toolset.Binding{Mapping: "erp", Target: "crm", Include: []string{"create"}})
	})
	senior, junior = f.ToolID("support-list"), f.ToolID("support-add")
	fixture.Put(f.T, f.Config.Mappings(), mapping.Mapping{Name: "erp", Endpoints: map[string]mapping.Rules{"create": {Name: "list"}, "list": {Name: "all"}}})
	return senior, junior
}

func TestCollidingToolsBothStayCallableAndNeitherAnswersForTheOther(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	senior, junior := collide(f)
	assert.ElementsMatch(t, append([]string{junior}, fixture.SupportTools...), f.Names())

	f.Succeeds("support-list", `{}`)
	assert.Equal(t, http.MethodGet, f.CRM.Last().Method)
	assert.Equal(t, senior, f.LastRecord().ToolID)

	f.Succeeds(junior, `{"full_nm":"A"}`)
	assert.Equal(t, http.MethodPost, f.CRM.Last().Method)
	assert.Equal(t, junior, f.LastRecord().ToolID)
	assert.Equal(t, "support-list", f.LastRecord().Tool, "it keeps its registered name")
	f.CannotFind(senior)
}

func TestCollidingToolsKeepTheirOwnRules(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	_, junior := collide(f)
	fixture.Put(t, f.Config.Policies(), access.Policy{Name: "leads", Roles: []string{"lead"}})
	f.Override("list", toolset.Override{Policy: new("leads")})
	f.CannotFind("support-list")
	f.Succeeds(junior, `{"full_nm":"A"}`)
}

func TestANameStaysWithItsHolderWhileThatIsQuarantined(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	senior, junior := collide(f)
	f.Quarantine(senior)
	assert.ElementsMatch(t, []string{"support-create", "support-get", junior}, f.Names())
	assert.Contains(t, f.Fails("support-list", `{"full_nm":"A"}`).Text, "offline")
	assert.Empty(t, f.CRM.Received())
}

func TestDeselectingTheHolderGivesTheLaterToolItsName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	_, junior := collide(f)
	require.Contains(t, f.Names(), junior)
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"get"} })
	assert.Equal(t, []string{"support-get", "support-list"}, f.Names())
	f.Succeeds("support-list", `{"full_nm":"A"}`)
	assert.Equal(t, junior, f.LastRecord().ToolID)
}

func TestAToolWhoseNameARepublishMadeTooLongGoesByItsUUID(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.ToolID("support-list")
	f.SetRules("list", mapping.Rules{Name: strings.Repeat("x", 60)})
	assert.ElementsMatch(t, []string{"support-create", "support-get", id}, f.Names())
	f.Succeeds(id, `{}`)
}

func TestARenamedToolAnswersOnlyToItsNewName(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	id := f.ToolID("support-list")
	f.Succeeds("support-list", `{}`)
	f.EditToolset(func(s *toolset.Toolset) { s.Name = "a-b" })
	f.CannotFind("support-list")
	f.Only("a-b").Succeeds("a-b-list", `{}`)
	assert.Equal(t, id, f.LastRecord().ToolID)
}
