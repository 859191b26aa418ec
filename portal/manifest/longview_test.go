package manifest_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

type longViewCounter struct {
	*memory.Store
	views atomic.Int64
}

func (s *longViewCounter) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	if store.ViewHintOf(ctx).Long {
		s.views.Add(1)
	}
	return s.Store.View(ctx, tenant, fn)
}

func TestWorkOnAWholeTenantTakesItsTurnAmongLongViews(t *testing.T) {
	t.Parallel()
	st, m := &longViewCounter{Store: memory.New()}, riverside(t)
	h := hostOn(t, st)
	h.applyOnce(m)
	assert.Positive(t, st.views.Swap(0), "apply")
	h.export(config)
	assert.Positive(t, st.views.Swap(0), "export")
	_, err := manifest.Plan(t.Context(), h.gw, config, m, manifest.Options{})
	require.NoError(t, err)
	assert.Positive(t, st.views.Swap(0), "plan")
	h.applyOnce(manifest.Manifest{Tenant: m.Tenant, Clients: m.Clients[:1]})
	assert.Zero(t, st.views.Load(), "an apply of one object")
}
