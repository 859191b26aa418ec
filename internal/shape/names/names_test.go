package names_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/shape/names"
)

func TestASlugIsLowerCaseWordsWithSingleHyphensBetweenThem(t *testing.T) {
	for _, name := range []string{"a", "0", "crm-token", "az-09-x"} {
		assert.NoError(t, names.Slug(name), "%q", name)
	}
	for _, name := range []string{"", "-", "-a", "a-", "a--b", "a_b", "A", "a b", "a\n", "é", "\xff", "`", "{", "/", ":"} {
		assert.Error(t, names.Slug(name), "%q", name)
	}
}
