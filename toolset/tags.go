package toolset

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Tags returns the tags that the named mapping's description gives its published
// endpoints, in name order. Only an OpenAPI description has any.
func (a *Admin) Tags(ctx context.Context, mappingName string) ([]mapping.Tag, error) {
	return txn.Read(ctx, a.scope(), access.Viewer, func(tx *txn.Tx) ([]mapping.Tag, error) {
		m, err := mappings().Find(tx, mappingName)
		if err != nil {
			return nil, err
		}
		return publish.Tags(tx, m)
	})
}
