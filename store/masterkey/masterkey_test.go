package masterkey_test

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store/masterkey"
)

const key = "the-master-key-of-these-tests-32"

func newCipher(t *testing.T, key string, others ...string) *masterkey.Cipher {
	cipher, err := masterkey.New(key, others...)
	require.NoError(t, err)
	return cipher
}

func TestWhatWasStoredStillDecrypts(t *testing.T) {
	stored, err := hex.DecodeString("01a082b5c6ee6254a11a5e6bc010c96f35c016f196e6c17fa072a5880899ea09b50cc4c2f48735cc3d00fcb7777cca5159e1")
	require.NoError(t, err)
	value, err := newCipher(t, key).Decrypt(t.Context(), stored, []byte("place"))
	require.NoError(t, err)
	assert.Equal(t, "value", string(value))
}

func TestOnlyTheSameKeyPlaceAndBytesDecrypt(t *testing.T) {
	cipher, ctx, place := newCipher(t, key), t.Context(), []byte("place")
	stored, err := cipher.Encrypt(ctx, []byte("value"), place)
	require.NoError(t, err)
	again, err := cipher.Encrypt(ctx, []byte("value"), place)
	require.NoError(t, err)
	assert.NotEqual(t, stored, again)

	_, err = newCipher(t, key+"!").Decrypt(ctx, stored, place)
	assert.Error(t, err)
	_, err = cipher.Decrypt(ctx, stored, []byte("elsewhere"))
	assert.Error(t, err)
	for i := range stored {
		changed := slices.Clone(stored)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, stored[:i]} {
			_, err = cipher.Decrypt(ctx, damaged, place)
			assert.Error(t, err)
		}
	}
}

func TestOnlyTheFirstKeyEncrypts(t *testing.T) {
	next := masterkey.Generate()
	stored, err := newCipher(t, key, next, key, next).Encrypt(t.Context(), nil, nil)
	require.NoError(t, err)
	assert.True(t, newCipher(t, key).IsCurrent(stored))
	assert.False(t, newCipher(t, next, key).IsCurrent(stored))
}

func TestAShortKeyIsRefusedAndNotRepeated(t *testing.T) {
	for _, keys := range [][]string{{""}, {key[1:]}, {key, key[1:]}, {strings.Repeat("é", 31)}} {
		_, err := masterkey.New(keys[0], keys[1:]...)
		require.ErrorContains(t, err, "at least 32")
		assert.NotContains(t, err.Error(), key[1:])
	}
}
