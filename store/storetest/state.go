package storetest

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

// A testState is the state under test, with shorthands like those of testStore.
type testState struct {
	store.State
	t *testing.T
}

func never() time.Time { return time.Time{} }

// fromNow returns a time that a store keeps exactly.
func fromNow(d time.Duration) time.Time { return time.Now().Add(d).Truncate(time.Millisecond).UTC() }

func (s testState) swap(key string, old store.Version, value string, expires time.Time) store.Version {
	s.t.Helper()
	version, err := s.Swap(s.t.Context(), tenant, key, old, []byte(value), expires)
	require.NoError(s.t, err)
	require.NotZero(s.t, version)
	return version
}

func (s testState) load(key string) store.Entry {
	s.t.Helper()
	e, err := s.Load(s.t.Context(), tenant, key)
	require.NoError(s.t, err)
	e.Expires = e.Expires.UTC()
	return e
}

func (s testState) scan(prefix string, page store.Page) []store.Entry {
	s.t.Helper()
	entries, err := s.Scan(s.t.Context(), tenant, prefix, page)
	require.NoError(s.t, err)
	for i := range entries {
		entries[i].Expires = entries[i].Expires.UTC()
	}
	return entries
}

func (s testState) keys(prefix string, page store.Page) (keys []string) {
	s.t.Helper()
	for _, e := range s.scan(prefix, page) {
		keys = append(keys, e.Key)
	}
	return keys
}

func (s testState) wantAbsent(key string) {
	s.t.Helper()
	e, err := s.Load(s.t.Context(), tenant, key)
	assert.ErrorIs(s.t, err, store.ErrNotFound)
	assert.Zero(s.t, e)
	assert.NotContains(s.t, s.keys("", store.Page{}), key)
}

// wantConflict checks that old lets neither kind of write through.
func (s testState) wantConflict(key string, old store.Version) {
	s.t.Helper()
	_, err := s.Swap(s.t.Context(), tenant, key, old, []byte("refused"), never())
	assert.ErrorIs(s.t, err, store.ErrConflict)
	assert.ErrorIs(s.t, s.Delete(s.t.Context(), tenant, key, old), store.ErrConflict)
}

func loadReturnsWhatWasSwappedIn(t *testing.T, s testState) {
	s.wantAbsent("a")
	var version store.Version
	for _, expires := range []time.Time{
		fromNow(time.Hour), never(), fromNow(time.Hour).In(time.FixedZone("", 9*3600)), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC),
	} {
		value := "\x00\xff{ 19.90 '" + expires.String()
		version = s.swap("a", version, value, expires)
		want := store.Entry{Key: "a", Value: []byte(value), Version: version, Expires: expires.UTC()}
		assert.Equal(t, want, s.load("a"))
		assert.Equal(t, []store.Entry{want}, s.scan("", store.Page{}))
	}
	for _, empty := range [][]byte{nil, {}} {
		_, err := s.Swap(t.Context(), tenant, "a", s.load("a").Version, empty, never())
		require.NoError(t, err)
		assert.Empty(t, s.load("a").Value)
	}
}

func theLargestEntryIsKeptAndNoneIsCut(t *testing.T, s testState) {
	longest := strings.Repeat("é", store.MaxKeySize/2)
	tooLarge := append(make([]byte, store.MaxValueSize-1), 1, 2)
	for _, c := range []struct {
		key       string
		value     []byte
		mayRefuse bool
	}{{longest + "z", nil, true}, {"a", tooLarge, true}, {longest, tooLarge[:store.MaxValueSize], false}} {
		_, err := s.Swap(t.Context(), tenant, c.key, 0, c.value, never())
		if c.mayRefuse && err != nil {
			assert.NotErrorIs(t, err, store.ErrConflict, "which the caller would answer by trying again")
			s.wantAbsent(c.key)
			continue
		}
		require.NoError(t, err)
		got := s.load(c.key)
		assert.True(t, got.Key == c.key && bytes.Equal(got.Value, c.value), "a key of %d bytes with a value of %d", len(c.key), len(c.value))
	}
}

func valuesAreNotShared(t *testing.T, s testState) {
	value := []byte("kept")
	_, err := s.Swap(t.Context(), tenant, "a", 0, value, never())
	require.NoError(t, err)
	clear(value)
	clear(s.load("a").Value)
	for _, e := range s.scan("", store.Page{}) {
		clear(e.Value)
	}
	assert.Equal(t, "kept", string(s.load("a").Value))
}

func aWriteNeedsTheCurrentVersion(t *testing.T, s testState) {
	first := s.swap("a", 0, "1", never())
	second := s.swap("a", first, "2", never())
	s.wantConflict("a", 0)
	s.wantConflict("a", first)
	s.wantConflict("b", second)
	assert.Equal(t, store.Entry{Key: "a", Value: []byte("2"), Version: second}, s.load("a"))

	require.NoError(t, s.Delete(t.Context(), tenant, "a", second))
	s.wantConflict("a", second)
	assert.ErrorIs(t, s.Delete(t.Context(), tenant, "a", 0), store.ErrConflict)
	s.wantAbsent("a")
}

func aKeyNeverGetsAVersionTwice(t *testing.T, s testState) {
	var used []store.Version
	swap := func(old store.Version, expires time.Time) store.Version {
		version := s.swap("a", old, "always the same", expires)
		require.NotContains(t, used, version)
		used = append(used, version)
		return version
	}
	for range 2 {
		require.NoError(t, s.Delete(t.Context(), tenant, "a", swap(swap(0, never()), never())))
		swap(0, fromNow(-time.Hour))
		swap(0, fromNow(-time.Hour))
		s.sweep()
	}
}

func aCancelledCallWritesNothing(t *testing.T, s testState) {
	version := s.swap("a", 0, "1", never())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := s.Swap(ctx, tenant, "a", version, nil, never())
	assert.ErrorIs(t, err, context.Canceled)
	assert.ErrorIs(t, s.Delete(ctx, tenant, "a", version), context.Canceled)
	assert.ErrorIs(t, s.Delete(ctx, tenant, "a", 0), context.Canceled)
	_, err = s.Load(ctx, tenant, "absent")
	assert.ErrorIs(t, err, context.Canceled, "a failure must not pass for absence")
	_, err = s.Scan(ctx, tenant, "", store.Page{})
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, version, s.load("a").Version)
}

func tenantsHaveSeparateEntries(t *testing.T, s testState) {
	ctx, ours := t.Context(), s.swap("/a", 0, "ours", never())
	// Some of these would meet ours in a store that joins tenant and key.
	for _, other := range []string{"globex", "ACME", "acme ", "acm", "acme/", "%"} {
		_, err := s.Load(ctx, other, "/a")
		assert.ErrorIs(t, err, store.ErrNotFound, other)
		_, err = s.Swap(ctx, other, "/a", ours, nil, never())
		assert.ErrorIs(t, err, store.ErrConflict, other)
		assert.ErrorIs(t, s.Delete(ctx, other, "/a", ours), store.ErrConflict, other)
		for _, key := range []string{"/a", "a", "e/a"} {
			_, err = s.Swap(ctx, other, key, 0, []byte("theirs"), never())
			assert.NoError(t, err, other)
		}
		theirs, err := s.Scan(ctx, other, "", store.Page{})
		require.NoError(t, err)
		require.Len(t, theirs, 3, other)
		assert.NoError(t, s.Delete(ctx, other, "/a", theirs[0].Version), other)
	}
	assert.Equal(t, []store.Entry{{Key: "/a", Value: []byte("ours"), Version: ours}}, s.scan("", store.Page{}))
}

func scanIsInByteOrderAndTakesItsPrefixLiterally(t *testing.T, s testState) {
	keys := []string{"b", "a", "B", "a ", "a%", "a%b", "a_", "ab", "a*", `a\`, "a'", "a/b", "10", "9", "\u00e9", "e\u0301", "a\uffff", "a😀", "a\U0010ffff"}
	for _, key := range keys {
		s.swap(key, 0, key, never())
	}
	slices.Sort(keys)
	for _, prefix := range append(keys, "", "%", "_", "A", "e", "z") {
		var want []string
		for _, key := range keys {
			if strings.HasPrefix(key, prefix) {
				want = append(want, key)
			}
		}
		assert.Equal(t, want, s.keys(prefix, store.Page{}), "prefix %q", prefix)
		if slices.Contains(keys, prefix) {
			assert.Equal(t, prefix, string(s.load(prefix).Value))
		} else {
			s.wantAbsent(prefix)
		}
	}
}

func scanFillsItsPagesWithLiveEntries(t *testing.T, s testState) {
	for _, key := range []string{"a", "p", "p/1", "p/4", "p/5", "p/7", "q"} {
		s.swap(key, 0, "", fromNow(time.Hour))
	}
	for _, key := range []string{"p/0", "p/2", "p/3", "p/8"} {
		s.swap(key, 0, "", fromNow(-time.Hour))
	}
	for page, want := range map[store.Page][]string{
		{Limit: 1}:               {"p"},
		{After: "p", Limit: 2}:   {"p/1", "p/4"},
		{After: "p/4", Limit: 2}: {"p/5", "p/7"},
		{After: "p/6", Limit: 2}: {"p/7"},
		{After: "p/7", Limit: 2}: nil,
		{After: "p/2"}:           {"p/4", "p/5", "p/7"},
		{After: "0", Limit: 2}:   {"p", "p/1"},
		{After: "z"}:             nil,
	} {
		assert.Equal(t, want, s.keys("p", page), "%+v", page)
	}
}

func entriesAreNotConfiguration(t *testing.T, s testState) {
	st, ok := s.State.(store.Store)
	if !ok {
		t.Skip("the store is not a store.Store")
	}
	documents := testStore{st, t}
	version := s.swap("a", 0, "entry", never())
	tenants, err := st.Tenants(t.Context())
	require.NoError(t, err)
	assert.Empty(t, tenants)
	assert.Zero(t, documents.revision(tenant))

	var swapped func() error
	_, err = st.Update(t.Context(), tenant, func(store.Tx) error {
		swapped = documents.meanwhile(func(ctx context.Context) error {
			_, err := s.Swap(ctx, tenant, "a", version, []byte("meanwhile"), never())
			return err
		})
		return assert.AnError
	})
	require.ErrorIs(t, err, assert.AnError)
	require.NoError(t, swapped())
	assert.EqualValues(t, 1, documents.put(tenant, `1`, "a"))
	assert.Equal(t, "meanwhile", string(s.load("a").Value), "an update neither undoes nor replaces an entry")
}
