package storetest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

// getAll skips the test if tx is no [store.BatchReader]. It returns "ID=data" for each document.
func (s testStore) getAll(tx store.ReadTx, keys ...store.Key) (found []string) {
	s.t.Helper()
	reader, ok := tx.(store.BatchReader)
	if !ok {
		s.t.Skip("the transaction is not a store.BatchReader")
	}
	docs, err := reader.GetAll(keys)
	require.NoError(s.t, err)
	for _, doc := range docs {
		require.Contains(s.t, keys, doc.Key)
		found = append(found, doc.ID+"="+string(doc.Data))
	}
	return found
}

func getAllFindsWhatGetWould(t *testing.T, s testStore) {
	s.put(tenant, "1", "", "a", "b", "é", "unwanted")
	s.put("other", "2", "a", "c")
	keys := []store.Key{key("é"), key("a"), key("missing"), key(""), key("a"), key("b"), key("c"), {Kind: "other", ID: "unwanted"}}
	s.view(tenant, func(tx store.ReadTx) {
		require.Empty(t, s.getAll(tx))
		require.ElementsMatch(t, []string{"=1", "a=1", "b=1", "é=1"}, s.getAll(tx, keys...))
	})
	s.update(tenant, func(tx store.Tx) {
		require.NoError(t, tx.Put(key("a"), []byte("3")))
		require.NoError(t, tx.Delete(key("b")))
		require.NoError(t, tx.Put(key("c"), []byte("3")))
		require.ElementsMatch(t, []string{"=1", "a=3", "c=3", "é=1"}, s.getAll(tx, keys...), "an update sees its own writes")
	})
}
