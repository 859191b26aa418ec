package storetest

import (
	"errors"
	"fmt"
	"strings"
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

// A store may hold writes back, and make them many at a time.
func aLargeUpdateKeepsTheLastWriteOfEachKey(t *testing.T, s testStore) {
	const n = 300
	at := func(i int) store.Key { return store.Key{Kind: fmt.Sprint("kind", i/70), ID: fmt.Sprint(i)} }
	before := s.update(tenant, func(tx store.Tx) {
		for i := range n {
			if i%5 != 0 {
				require.NoError(t, tx.Put(at(i), []byte(`"old"`)))
			}
		}
	})
	want, changed := map[store.Key]string{}, []store.Key{key("large")}
	s.update(tenant, func(tx store.Tx) {
		for i := range n {
			require.NoError(t, tx.Delete(at(i)))
			if i == n/2 {
				require.NoError(t, tx.Put(key("large"), []byte(`"`+strings.Repeat("x", 5<<20)+`"`)))
			}
			if i%5 != 0 || i%3 == 0 {
				changed = append(changed, at(i))
			}
		}
		for i := n - 3; i >= 0; i -= 3 {
			want[at(i)] = fmt.Sprint(i)
			require.NoError(t, tx.Put(at(i), []byte(`"first"`)))
			require.NoError(t, tx.Put(at(i), []byte(want[at(i)])))
		}
	})
	s.view(tenant, func(tx store.ReadTx) {
		got := map[store.Key]string{}
		for i := range n {
			if data, err := tx.Get(at(i)); !errors.Is(err, store.ErrNotFound) {
				require.NoError(t, err)
				got[at(i)] = string(data)
			}
		}
		require.Equal(t, want, got)
		require.ElementsMatch(t, changed, s.changes(tx, before))
	})
}
