package metatool_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
)

func TestAllTheMetaToolsAreListedInUnder600Tokens(t *testing.T) {
	var entries []string
	for _, d := range metatool.All.Definitions() {
		entries = append(entries, string(d.Entry))
	}
	count := tokens.New().Count([]byte(`{"jsonrpc":"2.0","id":1,"result":{"tools":[` + strings.Join(entries, ",") + `]}}`))
	t.Log(count, "tokens")
	assert.Less(t, count, 600)
}
