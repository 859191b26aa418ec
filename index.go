package mcpgov

import (
	"context"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
)

const (
	// tenantsTimeout bounds the wait for a store that does not answer, and indexTimeout the building.
	tenantsTimeout = 3 * time.Second
	indexTimeout   = 5 * time.Minute
)

// buildIndexes migrates the tenants that were last changed by a release which keeps no index.
// Without one, administration is slow until the next change, but right, so a failure is only logged.
func (g *Gateway) buildIndexes() {
	listing, cancel := context.WithTimeout(context.Background(), tenantsTimeout)
	defer cancel()
	tenants, err := g.store.Tenants(listing)
	if err != nil {
		g.logger.Warn("mcpgov: the tenants' indexes could not be checked", "error", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), indexTimeout)
	defer cancel()
	for _, tenant := range tenants {
		if err := txn.BuildIndex(ctx, g.store, tenant); err != nil {
			g.logger.Warn("mcpgov: a tenant's index could not be built", "tenant", tenant, "error", err)
		}
	}
}
