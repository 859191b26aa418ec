package secrets_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

func reencrypt(r *fixture.Replica) mcpgov.Reencryption {
	r.T.Helper()
	counts, err := r.Reencrypt(r.T.Context(), fixture.Platform, fixture.Tenant)
	require.NoError(r.T, err)
	return counts
}

func TestTheKeyIsRotatedOverRunningReplicas(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		with := func(keys ...string) *fixture.Replica {
			return fixture.NewReplica(t, mcpgov.Options{Store: open(), Cipher: fixture.Cipher(t, keys...)})
		}
		f := newFixture(t, mcpgov.Options{Store: open(), Cipher: fixture.Cipher(t, "old")})
		stages := []*fixture.Replica{f.Replica, with("old", "new"), with("new", "old"), with("new")}

		// During a rolling restart, each stage runs beside the next.
		for i := range 3 {
			for j, writer := range stages[i : i+2] {
				set(t, writer.Config, name, value)
				assert.Equal(t, value, sent(f, stages[i+1-j]))
			}
		}

		original := set(t, f.Config, name, value)
		set(t, stages[2].Config, "recent", value)
		assert.Equal(t, mcpgov.Reencryption{Reencrypted: 1, Current: 1}, reencrypt(stages[2]))
		assert.Equal(t, mcpgov.Reencryption{Current: 2}, reencrypt(stages[2]))
		assert.Equal(t, value, sent(f, stages[3]))
		rotated, err := stages[3].Config.Secrets().Get(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, original, rotated)
		assert.Contains(t, f.Fails("support-list", `{}`).Message, "cannot decrypt", "the old key is worth nothing")
	})
}

// An interruptedCipher lets something happen just before its first encryption.
type interruptedCipher struct {
	store.Cipher
	meanwhile func()
}

func (c *interruptedCipher) Encrypt(ctx context.Context, plaintext, associatedData []byte) ([]byte, error) {
	c.meanwhile()
	c.meanwhile = func() {}
	return c.Cipher.Encrypt(ctx, plaintext, associatedData)
}

func TestReencryptingUndoesNoChangeThatComesBetween(t *testing.T) {
	t.Parallel()
	st, cipher := memory.New(), &interruptedCipher{Cipher: fixture.Cipher(t, "new", "old")}
	f := newFixture(t, mcpgov.Options{Store: st, Cipher: fixture.Cipher(t, "old", "new")})
	rotating := fixture.NewReplica(t, mcpgov.Options{Store: st, Cipher: cipher})
	set(t, f.Config, name, value)

	cipher.meanwhile = func() { set(t, f.Config, name, "set-meanwhile") }
	assert.Equal(t, mcpgov.Reencryption{Reencrypted: 1}, reencrypt(rotating))
	assert.Equal(t, "set-meanwhile", sent(f, fixture.NewReplica(t, mcpgov.Options{Store: st, Cipher: fixture.Cipher(t, "new")})))

	cipher.meanwhile = func() { require.NoError(t, f.Config.Secrets().Delete(t.Context(), name)) }
	reencrypt(rotating)
	assert.Empty(t, entries(t, st))
}
