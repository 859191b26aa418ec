package catalog_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestANameThatIsGivenUpPassesToAToolOfAnUnchangedToolset(t *testing.T) {
	st := memory.New()
	f := fixture.NewWith(t, mcpgov.Options{Store: st})
	fixture.Put(t, f.Config.Toolsets(), fixture.CRMToolset("sales", "get"))
	senior, juniorID, junior := f.ToolID("support-create"), f.ToolID("sales-get"), f.Only("sales")
	// Saving refuses a clash, so this writes to the store.
	rename := func(from, to string) {
		fixture.Rewrite(t, st, string(txn.Tool), senior, func(row string) string { return strings.Replace(row, from, to, 1) })
	}
	assert.Equal(t, []string{"sales-get"}, junior.Names())

	rename("support-create", "sales-get")
	assert.Equal(t, []string{juniorID}, junior.Names())
	junior.Succeeds(juniorID, `{"cust_no":"7"}`)

	rename("sales-get", "support-create")
	assert.Equal(t, []string{"sales-get"}, junior.Names())
	junior.CannotFind(juniorID)
}
