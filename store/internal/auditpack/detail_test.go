package auditpack

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
)

const stored = "k\x01at\x01bv\x01ce\x01dz\x0212n\x013s\x01er\x01fu\x01gc\x01h" +
	"C\x00R\x01iR\x00S\x01jG\x01kO\x01lW\x01mN\x01nV\x01oV\x01pN\x01q"

func TestAStoredDetailKeepsItsMeaning(t *testing.T) {
	want := payloadlog.Record{
		KeyName: "a", Kind: "b", Via: "c", Endpoint: "d", ResultSize: 12, Calls: 3,
		Provenance: payloadlog.Provenance{Source: "e", RetrievedAt: "f", LastUpdated: "g", Completeness: "h"},
		Claims: &payloadlog.Claims{
			Roles: []string{"i", ""}, Scopes: []string{"j"}, Groups: []string{"k"}, Omitted: []string{"l"}, Withheld: []string{"m"},
			Custom: map[string][]string{"n": {"o", "p"}, "q": {}},
		},
	}
	assert.Equal(t, stored, string(AppendDetail(nil, &want)))
	var got payloadlog.Record
	require.True(t, ReadDetail("?\x05later"+stored+"?\x05later", &got))
	assert.Equal(t, want, got)
}

func FuzzWhatIsReadOfADetailIsWrittenAgain(f *testing.F) {
	for _, seed := range []string{stored, "k", "k\x02a", "k\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01", "z\x01x", "R\x00", "C\x00V\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, d string) {
		var first, second payloadlog.Record
		if ReadDetail(d, &first) {
			require.True(t, ReadDetail(string(AppendDetail(nil, &first)), &second))
			assert.Equal(t, first, second)
		}
	})
}
