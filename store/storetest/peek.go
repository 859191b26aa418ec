package storetest

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

// peek skips the test if the store is no [store.Peeker].
func (s testStore) peek(tenant string, key store.Key) (store.Revision, string) {
	s.t.Helper()
	peeker, ok := s.Store.(store.Peeker)
	if !ok {
		s.t.Skip("the store is not a store.Peeker")
	}
	revision, start, err := peeker.Peek(s.t.Context(), tenant, key)
	require.NoError(s.t, err)
	return revision, string(start)
}

func peekReturnsTheRevisionAndTheStartOfADocument(t *testing.T, s testStore) {
	finds := func(tenant string, key store.Key, revision store.Revision, start string) {
		t.Helper()
		gotRevision, gotStart := s.peek(tenant, key)
		require.Equal(t, revision, gotRevision)
		require.Equal(t, start, gotStart)
	}
	finds(tenant, key("short"), 0, "")
	long := `"` + strings.Repeat("é", 100*store.PeekSize) + `"` // It is cut by bytes, within a character.
	s.put(tenant, `"a"`, "short")
	s.put(tenant, long, "long")
	s.put("other", `"b"`, "short")

	finds(tenant, key("short"), 2, `"a"`)
	finds(tenant, key("long"), 2, long[:store.PeekSize])
	finds(tenant, store.Key{Kind: "other", ID: "short"}, 2, "")
	finds("other", key("short"), 1, `"b"`)
	s.update(tenant, func(tx store.Tx) { require.NoError(t, tx.Delete(key("short"))) })
	finds(tenant, key("short"), 3, "")
}

func peekSeesOneRevision(t *testing.T, s testStore) {
	const last = 50
	s.put(tenant, "1", "counter")
	s.peek(tenant, key("counter"))
	ctx, cancel := context.WithTimeout(t.Context(), longWait)
	written := make(chan error, 1)
	defer func() { cancel(); <-written }()
	go func() {
		defer close(written)
		for next := 2; next <= last; next++ {
			if _, err := s.Update(ctx, tenant, func(tx store.Tx) error { return tx.Put(key("counter"), []byte(strconv.Itoa(next))) }); err != nil {
				written <- err
				return
			}
		}
	}()
	for {
		revision, counter := s.peek(tenant, key("counter"))
		require.Equal(t, strconv.Itoa(int(revision)), counter, "the document and the revision are read at once")
		select {
		case err := <-written:
			require.NoError(t, err)
			revision, _ = s.peek(tenant, key("counter"))
			require.EqualValues(t, last, revision)
			return
		default:
		}
	}
}
