package secrets_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/secrets"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/store/memory"
)

// The entry's key, its associated data and its JSON are part of the storage format.
func TestASecretInTheStoredFormatIsRead(t *testing.T) {
	cipher, err := masterkey.New(masterkey.Generate())
	require.NoError(t, err)
	value, err := cipher.Encrypt(t.Context(), []byte(`{"value":"é","setBy":"admin","setAt":"2030-01-31T17:00:00Z"}`), []byte("acme\x00secret/crm-token"))
	require.NoError(t, err)
	state := memory.New()
	_, err = state.Swap(t.Context(), "acme", "secret/crm-token", 0, value, time.Time{})
	require.NoError(t, err)

	stored, err := secrets.Source{State: state, Cipher: cipher}.Load(t.Context(), "acme", "crm-token")
	require.NoError(t, err)
	assert.Equal(t, secrets.Stored{Value: "é", SetBy: "admin", SetAt: time.Date(2030, 1, 31, 17, 0, 0, 0, time.UTC)}, stored)
}
