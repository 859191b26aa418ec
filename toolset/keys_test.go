package toolset_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/apikey"
	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func newKey(t *testing.T, keys toolset.Keys, key clientapp.Key) clientapp.Key {
	t.Helper()
	key, _, err := keys.Create(t.Context(), key)
	require.NoError(t, err)
	return key
}

func TestAKeysSecretIsShownOnceAndStoredOnlyAsAHash(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	_, secret, err := w.Keys("desk").Create(ctx, clientapp.Key{Name: "ci"})
	require.NoError(t, err)
	_, another, err := w.Keys("desk").Create(ctx, clientapp.Key{Name: "ci"})
	require.NoError(t, err)
	assert.Regexp(t, `^mcpgov_[0-9a-f]{64}$`, secret)
	assert.NotEqual(t, secret, another)

	var stored []byte
	require.NoError(t, w.Store.View(ctx, "acme", func(tx store.ReadTx) error {
		keys, err := tx.Changes(0)
		for _, key := range keys {
			data, err := tx.Get(key)
			require.NoError(t, err)
			stored = append(stored, data...)
		}
		return err
	}))
	assert.NotContains(t, string(stored), strings.TrimPrefix(secret, "mcpgov_"))
	assert.Equal(t, 1, strings.Count(string(stored), string(apikey.HashOf(secret))), "the hash is in the key's record, and not in the history")
}

func TestOnlyALongWordFindsAKeyByItsID(t *testing.T) {
	keys := admintest.New(t).Keys("desk")
	key := newKey(t, keys, clientapp.Key{Name: "xyz"})
	for search, want := range map[string]int{key.ID: 1, "XYZ " + strings.ToUpper(key.ID[28:]): 1, key.ID[29:]: 0, "xyz " + key.ID[:2]: 0} {
		found, _, err := keys.Find(t.Context(), toolset.Query{Search: search})
		require.NoError(t, err)
		assert.Len(t, found, want, search)
	}
}

func TestAKeysMetadataExpiryAndClaimsCanBeEdited(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	keys := w.Keys("desk")
	key := newKey(t, keys, clientapp.Key{Name: "ci"})
	edit := key
	edit.Name, edit.Description, edit.ExpiresAt = "nightly", "For the build.", time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	edit.Claims = access.Claims{Roles: []string{"r"}, Scopes: []string{"s"}, Groups: []string{"g"}, Custom: map[string]access.Values{"org": {"7"}}}

	require.NoError(t, admintest.Err(keys.Update(ctx, edit)))
	got, err := keys.Get(ctx, key.ID)
	require.NoError(t, err)
	edit.Version = int64(w.Revision())
	assert.Equal(t, edit, got)
	assert.ErrorIs(t, admintest.Err(keys.Update(ctx, key)), problem.ErrStale)
	assert.ErrorIs(t, keys.Delete(ctx, key.ID, key.Version), problem.ErrStale)
}

func TestARequestCannotSetAKeysIDOrTimes(t *testing.T) {
	keys, past := admintest.New(t).Keys("desk"), time.Unix(1, 0)
	first := newKey(t, keys, clientapp.Key{})
	second := newKey(t, keys, clientapp.Key{ID: first.ID, CreatedAt: past, RevokedAt: past})

	assert.NotEqual(t, first.ID, second.ID)
	assert.False(t, second.CreatedAt.Before(first.CreatedAt))
	assert.Equal(t, clientapp.Valid, second.Status(time.Now()))
}

func TestRevokingAKeyIsForGood(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	keys := w.Keys("desk")
	revoked, err := keys.Revoke(ctx, newKey(t, keys, clientapp.Key{}).ID)
	require.NoError(t, err)
	assert.Equal(t, clientapp.Revoked, revoked.Status(time.Now()))

	assert.ErrorContains(t, w.Refused(func() error { return admintest.Err(keys.Update(ctx, clientapp.Key{ID: revoked.ID})) }), "for good")
	again, err := keys.Revoke(ctx, revoked.ID)
	require.NoError(t, err)
	assert.Equal(t, revoked, again)

	require.NoError(t, keys.Delete(ctx, revoked.ID, revoked.Version))
	assert.ErrorIs(t, admintest.Err(keys.Get(ctx, revoked.ID)), problem.ErrNotFound)
}

func TestAnInvalidKeyIsRefusedAndGivesNoSecret(t *testing.T) {
	w := admintest.New(t)
	err := w.Refused(func() error {
		_, secret, err := w.Keys("desk").Create(t.Context(), clientapp.Key{
			ExpiresAt: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), Claims: access.Claims{Roles: []string{""}},
		})
		assert.Empty(t, secret)
		return err
	})
	assert.Equal(t, []string{"expiresAt", "roles[0]"}, admintest.Paths(t, err))
}

func TestAKeyBelongsToItsClientAndNotToTheName(t *testing.T) {
	w, ctx := admintest.New(t), t.Context()
	key := newKey(t, w.Keys("desk"), clientapp.Key{})
	assert.ErrorIs(t, admintest.Err(w.Keys("bot").Revoke(ctx, key.ID)), problem.ErrNotFound)

	require.NoError(t, admintest.Err(w.Clients().Update(ctx, "desk", clientapp.Client{Name: "front"})))
	assert.NoError(t, admintest.Err(w.Keys("front").Get(ctx, key.ID)))

	require.NoError(t, w.Clients().Delete(ctx, "front", 0))
	assert.Equal(t, "front/"+key.ID, history(t, w.Admin, 2)[1].Name, "deleting a client deletes its keys")
	admintest.Put(t, w.Clients(), clientapp.Client{Name: "front"})
	inherited, _, err := w.Keys("front").List(ctx, store.Page{})
	require.NoError(t, err)
	assert.Empty(t, inherited)
}
