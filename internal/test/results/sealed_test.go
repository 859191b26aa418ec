package results_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

func TestAHeldResultIsEncryptedWhereThereIsACipher(t *testing.T) {
	t.Parallel()
	whole := `[` + rows(60) + `]`
	for _, cipher := range []store.Cipher{fixture.Cipher(t), nil} {
		st := memory.New()
		f := newLimited(t, mcpgov.Options{Store: st, Cipher: cipher}, whole)
		p := call(f.Client, "support-list", `{}`)
		held, err := st.Scan(t.Context(), fixture.Tenant, "result/", store.Page{})
		require.NoError(t, err)
		require.Len(t, held, 1)
		assert.Equal(t, cipher == nil, strings.Contains(string(held[0].Value), "Müller"))

		reader := func(cipher store.Cipher) fixture.Client {
			return fixture.NewReplica(t, mcpgov.Options{Store: st, Tokenizer: exact, Cipher: cipher}).Connect(f.Secret)
		}
		for _, other := range []store.Cipher{fixture.Cipher(t, "wrong"), nil} {
			if cipher == nil {
				assert.Equal(t, whole, all(reader(other), p))
			} else {
				assert.Contains(t, reader(other).Fails(discovery.ReadResult, string(p.Provenance.Rest)).Message, "cannot decrypt it")
			}
		}
		assert.Equal(t, whole, all(reader(fixture.Cipher(t)), p))
	}
}
