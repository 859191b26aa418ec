package held_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/serve/held"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestAClientOverItsSizeLosesTheOldestOfItsHeaviestCaller(t *testing.T) {
	t.Parallel()
	st, ctx := memory.New(), t.Context()
	quiet := held.Owner{Tenant: "acme", ClientID: "c", Caller: "quiet"}
	busy := held.Owner{Tenant: "acme", ClientID: "c", Caller: "busy"}
	neighbour := held.Owner{Tenant: "acme", ClientID: "c2", Caller: "busy"}
	require.NoError(t, held.Put(ctx, st, nil, quiet, "q", []byte("1")))
	require.NoError(t, held.Put(ctx, st, nil, neighbour, "n", []byte("1")))
	require.NoError(t, held.Put(ctx, st, nil, busy, "first", []byte("1")))

	large := make([]byte, 10<<20)
	var calls sync.WaitGroup
	for i := range 15 {
		calls.Go(func() { assert.NoError(t, held.Put(ctx, st, nil, busy, fmt.Sprint("large-", i), large)) })
	}
	calls.Wait()

	results, err := st.Scan(ctx, "acme", "result/large", store.Page{})
	require.NoError(t, err)
	assert.Len(t, results, 12, "that many fit in 128 MiB")
	for id, o := range map[string]held.Owner{"q": quiet, "n": neighbour, "first": busy} {
		_, unlabelled := held.Find(ctx, st, o, id)
		_, gone := held.Load(ctx, st, nil, o, id, held.Label{})
		assert.Equal(t, id == "first", errors.Is(unlabelled, store.ErrNotFound), id)
		assert.Equal(t, id == "first", errors.Is(gone, store.ErrNotFound), id)
	}
}
