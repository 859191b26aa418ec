package storetest

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

// awkwardIDs are told apart, and ordered, only by their bytes: not by a locale,
// by UTF-16, by Unicode normalisation or as numbers.
func awkwardIDs() []string {
	return []string{
		"b", "a", "A", "Z", "a ", "a/b", "a-b", "ab", "aB", "a%", "a%b", "a_", "a_b", `a\`, `a\b`, "a*", "a[b]", "a?", "a'b", `a"b`,
		"10", "9", "09", "9.0", "é", "e\u0301", "É", "éa", "ê", "日本", "日本語", "\uff5e", "😀", "a\U0010ffff", "a\U0010ffffz", "\x01",
	}
}

func getReturnsTheBytesThatWerePut(t *testing.T, s testStore) {
	for _, data := range []string{
		`{"z": 1,  "a": 2, "z": 3}` + "\n",
		`[9007199254740993, 19.90, 1E2, "\u0000", "\u00e9é😀<&>"]`,
		`"` + strings.Repeat("x", 2<<20) + `"`,
		`7`,
	} {
		s.put(tenant, data, "a")
		s.view(tenant, func(tx store.ReadTx) {
			assert.True(t, s.get(tx, "a") == data, "Get of %.60q", data)
			docs, err := tx.List(kind, "", store.Page{})
			require.NoError(t, err)
			require.Len(t, docs, 1)
			assert.Equal(t, key("a"), docs[0].Key)
			assert.True(t, string(docs[0].Data) == data, "List of %.60q", data)
		})
	}
	s.update(tenant, func(tx store.Tx) { require.NoError(t, tx.Delete(key("a"))) })
	s.view(tenant, func(tx store.ReadTx) {
		for _, id := range []string{"a", "never"} {
			_, err := tx.Get(key(id))
			assert.ErrorIs(t, err, store.ErrNotFound)
		}
	})
}

func keysAreComparedByteForByte(t *testing.T, s testStore) {
	// The first few are alike once kind and ID are joined.
	keys := []store.Key{{Kind: "x/y", ID: "z"}, {Kind: "x", ID: "y/z"}, {Kind: "xy", ID: "z"}, {Kind: "x", ID: "yz"}, {Kind: "X", ID: "yz"}, key("")}
	for _, id := range awkwardIDs() {
		keys = append(keys, key(id))
	}
	number := func(i int) []byte { return []byte(strings.Repeat("1", i+1)) }
	s.update(tenant, func(tx store.Tx) {
		for i, k := range keys {
			require.NoError(t, tx.Put(k, number(i)))
		}
	})
	s.view(tenant, func(tx store.ReadTx) {
		for i, k := range keys {
			data, err := tx.Get(k)
			require.NoError(t, err)
			assert.Equal(t, number(i), data, "%q", k)
		}
		docs, err := tx.List("x", "", store.Page{})
		require.NoError(t, err)
		assert.Equal(t, []store.Document{{Key: keys[1], Data: number(1)}, {Key: keys[3], Data: number(3)}}, docs)
		assert.Len(t, s.ids(tx, "", store.Page{}), len(awkwardIDs())+1, "an empty ID is listed too")
		assert.ElementsMatch(t, keys, s.changes(tx, 0))
	})
}

func buffersAreNotShared(t *testing.T, s testStore) {
	overwrite := func(tx store.ReadTx) {
		data, err := tx.Get(key("a"))
		require.NoError(t, err)
		clear(data)
		docs, err := tx.List(kind, "a", store.Page{})
		require.NoError(t, err)
		require.Len(t, docs, 1)
		clear(docs[0].Data)
	}
	s.update(tenant, func(tx store.Tx) {
		buffer := []byte(`111`)
		require.NoError(t, tx.Put(key("a"), buffer))
		copy(buffer, `222`)
		require.NoError(t, tx.Put(key("b"), buffer))
		clear(buffer)
		overwrite(tx)
	})
	s.view(tenant, overwrite)

	var got []byte
	var listed []store.Document
	s.view(tenant, func(tx store.ReadTx) {
		var err1, err2 error
		got, err1 = tx.Get(key("a"))
		listed, err2 = tx.List(kind, "", store.Page{})
		require.NoError(t, errors.Join(err1, err2))
	})
	s.put(tenant, `333`, "a", "b")
	assert.Equal(t, `111`, string(got))
	assert.Equal(t, []store.Document{{Key: key("a"), Data: []byte(`111`)}, {Key: key("b"), Data: []byte(`222`)}}, listed)
}

func listIsInByteOrder(t *testing.T, s testStore) {
	s.put(tenant, `1`, awkwardIDs()...)
	s.view(tenant, func(tx store.ReadTx) {
		assert.Equal(t, slices.Sorted(slices.Values(awkwardIDs())), s.ids(tx, "", store.Page{}))
	})
}

func listTakesItsPrefixLiterally(t *testing.T, s testStore) {
	s.put(tenant, `1`, awkwardIDs()...)
	s.view(tenant, func(tx store.ReadTx) {
		for _, prefix := range append(awkwardIDs(), "%", "_", "*", "a[", "e", "日", "missing") {
			var want []string
			for _, id := range slices.Sorted(slices.Values(awkwardIDs())) {
				if strings.HasPrefix(id, prefix) {
					want = append(want, id)
				}
			}
			assert.Equal(t, want, s.ids(tx, prefix, store.Page{}), "prefix %q", prefix)
		}
	})
}

func listPages(t *testing.T, s testStore) {
	s.put(tenant, `1`, "a", "p/", "p/1", "p/10", "p/3", "p/é", "q")
	s.view(tenant, func(tx store.ReadTx) {
		for page, want := range map[store.Page][]string{
			{Limit: 2}:                {"p/", "p/1"},
			{After: "p/1", Limit: 2}:  {"p/10", "p/3"},
			{After: "p/3", Limit: 2}:  {"p/é"},
			{After: "p/é", Limit: 2}:  nil,
			{After: "p/", Limit: 1}:   {"p/1"},
			{After: "p/2"}:            {"p/3", "p/é"}, // an ID that is gone
			{After: "0", Limit: 1}:    {"p/"},         // before the prefix
			{After: "pz", Limit: 100}: nil,            // past it
		} {
			assert.Equal(t, want, s.ids(tx, "p/", page), "%+v", page)
		}
	})
}

func changesNamesEachKeyOnce(t *testing.T, s testStore) {
	s.put(tenant, `1`, "a", "b")
	s.put(tenant, `2`, "b", "c", "c")
	s.put(tenant, `2`, "c") // the same bytes again
	s.view(tenant, func(tx store.ReadTx) {
		assert.ElementsMatch(t, []store.Key{key("a"), key("b"), key("c")}, s.changes(tx, 0))
		assert.ElementsMatch(t, []store.Key{key("b"), key("c")}, s.changes(tx, 1))
		assert.ElementsMatch(t, []store.Key{key("c")}, s.changes(tx, 2))
		assert.Empty(t, s.changes(tx, 3))
		assert.Empty(t, s.changes(tx, 99))
	})
}

func changesIncludesDeletions(t *testing.T, s testStore) {
	s.put(tenant, `1`, "gone", "back", "kept")
	s.update(tenant, func(tx store.Tx) {
		require.NoError(t, errors.Join(tx.Delete(key("gone")), tx.Delete(key("back")), tx.Delete(key("never"))))
	})
	s.update(tenant, func(tx store.Tx) {
		require.NoError(t, errors.Join(tx.Put(key("back"), []byte(`3`)), tx.Delete(key("gone"))))
	})
	s.view(tenant, func(tx store.ReadTx) {
		assert.ElementsMatch(t, []store.Key{key("gone"), key("back")}, s.changes(tx, 1))
		assert.ElementsMatch(t, []store.Key{key("back")}, s.changes(tx, 2))
		assert.Equal(t, []string{"back", "kept"}, s.ids(tx, "", store.Page{}))
	})
}

func changesOmitsUncommittedWrites(t *testing.T, s testStore) {
	s.put(tenant, `1`, "old")
	s.put(tenant, `2`, "recent")
	s.update(tenant, func(tx store.Tx) {
		for _, id := range []string{"old", "recent", "new"} {
			require.NoError(t, tx.Put(key(id), []byte(`3`)))
		}
		assert.Equal(t, []store.Key{key("recent")}, s.changes(tx, 1))
	})
}

func tenantsAreIsolated(t *testing.T, s testStore) {
	s.put(tenant, `1`, "shared", "own")
	for _, other := range []string{"ACME", "acme ", "acme-2", "acm", "acm_", "%"} {
		s.view(other, func(tx store.ReadTx) {
			_, err := tx.Get(key("own"))
			assert.ErrorIs(t, err, store.ErrNotFound, other)
			assert.Empty(t, s.ids(tx, "", store.Page{}), other)
			assert.Empty(t, s.changes(tx, 0), other)
			assert.Zero(t, tx.Revision(), other)
		})
		assert.EqualValues(t, 1, s.put(other, `2`, "shared", "theirs"), other)
		s.update(other, func(tx store.Tx) {
			require.NoError(t, errors.Join(tx.Delete(key("own")), tx.Delete(key("shared"))))
		})
	}
	assert.EqualValues(t, 1, s.revision(tenant))
	s.view(tenant, func(tx store.ReadTx) {
		assert.Equal(t, `1`, s.get(tx, "shared"))
		assert.Equal(t, []string{"own", "shared"}, s.ids(tx, "", store.Page{}))
		assert.Empty(t, s.changes(tx, 1))
	})
}

func tenantsListsOnlyThoseWrittenTo(t *testing.T, s testStore) {
	assert.Zero(t, s.revision("asked"))
	s.view("viewed", func(store.ReadTx) {})
	s.update("idle", func(store.Tx) {})
	_, err := s.Update(t.Context(), "failed", func(tx store.Tx) error {
		return errors.Join(tx.Put(key("a"), []byte(`1`)), assert.AnError)
	})
	require.ErrorIs(t, err, assert.AnError)
	tenants, err := s.Tenants(t.Context())
	require.NoError(t, err)
	assert.Empty(t, tenants)

	for _, name := range []string{"emptied", "ab", "a-c", "z", "a"} {
		s.put(name, `1`, "a")
	}
	s.update("emptied", func(tx store.Tx) { require.NoError(t, tx.Delete(key("a"))) })
	tenants, err = s.Tenants(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "a-c", "ab", "emptied", "z"}, tenants)
}
