package proof_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// vary sets each part of a value in turn to each of its kind's samples, and calls seen.
func vary(t *testing.T, v reflect.Value, path string, seen func(path string)) {
	defer v.SetZero()
	samples := map[reflect.Kind][]any{
		reflect.String: {"a", "b\xff\xfe<\x00"}, reflect.Int: {1, 2}, reflect.Int64: {1, 2}, reflect.Bool: {true},
		reflect.Slice: {[]string{""}, []string{"a", "b"}, []string{"ab"}},
		reflect.Map:   {map[string][]string{"a": {}}, map[string][]string{"a": {"b"}}, map[string][]string{"a": {}, "b": {}}, map[string][]string{"\xff": {}, "\U0001F600": {}}},
	}[v.Kind()]
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		samples = []any{time.Unix(1, 0).UTC(), time.Unix(1, 1).UTC(), time.Unix(2, 0).UTC()}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		seen(path)
		vary(t, v.Elem(), path+"*", seen)
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.Tag.Get("json") != "-" {
				vary(t, v.Field(i), path+"."+field.Name, seen)
			}
		}
	default:
		require.NotEmpty(t, samples, "%s is of a new kind", path)
	}
	for i, sample := range samples {
		v.Set(reflect.ValueOf(sample).Convert(v.Type()))
		seen(fmt.Sprint(path, " ", i))
	}
}

func TestTheDigestCoversEveryFieldOfARecordAndSurvivesJSON(t *testing.T) {
	var r payloadlog.Record
	paths := map[tlog.Hash]string{proof.Digest(&r): "nothing"}
	vary(t, reflect.ValueOf(&r).Elem(), "Record", func(path string) {
		digest := proof.Digest(&r)
		assert.Empty(t, paths[digest], "%s needs a number in Digest", path)
		paths[digest] = path

		text, err := json.Marshal(r)
		require.NoError(t, err)
		var read payloadlog.Record
		require.NoError(t, json.Unmarshal(text, &read))
		assert.Equal(t, digest, proof.Digest(&read), path)
	})
}

func sample() payloadlog.Record {
	return payloadlog.Record{
		ExecutionID: "0198c0de-7a11-7000-8000-000000000001", Time: time.Unix(1_800_000_000, 5), Tenant: "acme", Client: "helpdesk",
		KeyID: "0198c0de-7a11-7000-8000-000000000002", KeyName: "laptop", Tool: "support-get", ToolID: "0198c0de-7a11-7000-8000-000000000003",
		PublisherID: "0198c0de-7a11-7000-8000-000000000004", Outcome: payloadlog.OutcomeOK, Sent: new(true), Status: 200, Duration: time.Millisecond,
		Revision: 7, ResultSize: 300, Claims: &payloadlog.Claims{Roles: []string{"agent"}}, Provenance: payloadlog.Provenance{Source: "crm"},
	}
}

func newKeys(t testing.TB, letter string) *proof.Keys {
	keys, err := proof.NewKeys([]string{strings.Repeat(letter, 32)})
	require.NoError(t, err)
	return keys
}

func TestWhatIsStoredKeepsItsForm(t *testing.T) {
	r, keys := sample(), newKeys(t, "a")
	root := proof.Tree{}.Append(proof.EntryOf(&r, proof.Digest(&r))).Root()
	assert.Equal(t, "mcpgov+836bb0f9+AZHsYiORoLb06cpqUJIp+9qdlg8LfeWk4j5ueVXXcwEZ", keys.Public())
	assert.Equal(t, "836bb0f9e33b7d09a0976b08ad20e3d990c4913a496c8b88410ba2c72143aafc5ac2f4b4de8e05c0084894c84f23941549ce7898", fmt.Sprintf("%x", keys.Seal(r)))
	assert.Equal(t, "a5cnzSyMff1W5VwIqepFEWHzF7wF73WrlOw8uIcd5kA=", root.Hash.String())
}

func TestASealHoldsOnlyForItsOwnWrite(t *testing.T) {
	r, keys := sample(), newKeys(t, "a")
	genuine := payloadlog.Write{ExecutionID: r.ExecutionID, Time: r.Time, Seal: keys.Seal(r)}
	e, _ := keys.Check("acme", genuine)
	assert.Equal(t, proof.EntryOf(&r, proof.Digest(&r)), e)

	e, _ = keys.Check("globex", genuine)
	assert.Equal(t, proof.Foreign, e.Origin)
	for name, change := range map[string]func(*payloadlog.Write){
		"ID":     func(w *payloadlog.Write) { w.ExecutionID += "0" },
		"time":   func(w *payloadlog.Write) { w.Time = w.Time.Add(1) },
		"intent": func(w *payloadlog.Write) { w.Intent = true },
		"digest": func(w *payloadlog.Write) { w.Seal = w.Seal[:4] + strings.Repeat("x", 32) + w.Seal[36:] },
		"short":  func(w *payloadlog.Write) { w.Seal = w.Seal[:5] },
		"none":   func(w *payloadlog.Write) { w.Seal = "" },
		"key":    func(w *payloadlog.Write) { w.Seal = newKeys(t, "b").Seal(r) },
	} {
		w := genuine
		change(&w)
		e, known := keys.Check("acme", w)
		assert.Equal(t, proof.Foreign, e.Origin, name)
		assert.Equal(t, name != "none" && name != "key", known, name)
	}
}

func TestATreeOfPeaksHasTheRootOfTheWholeTree(t *testing.T) {
	var stored []tlog.Hash
	whole := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	var tree proof.Tree
	for n := range int64(130) {
		e := proof.Entry{ID: fmt.Sprint(n), At: n}
		hashes, err := tlog.StoredHashes(n, e.AppendTo(nil), whole)
		require.NoError(t, err)
		stored, tree = append(stored, hashes...), tree.Append(e)
		root, err := tlog.TreeHash(n+1, whole)
		require.NoError(t, err)
		require.True(t, tree.Has(proof.Root{Size: n + 1, Hash: root}))
	}
}

func TestEntriesThatAreCutShortAreRefused(t *testing.T) {
	entries := []proof.Entry{{Kind: proof.Intent, Origin: proof.Adopted, ID: "one", At: -1, Digest: tlog.Hash{1}}}
	packed := proof.Pack(nil, entries)
	read, err := proof.Unpack(packed)
	require.NoError(t, err)
	assert.Equal(t, entries, read)
	for n := 1; n < len(packed); n++ {
		_, err := proof.Unpack(packed[:n])
		assert.Error(t, err, n)
	}
}

func BenchmarkSeal(b *testing.B) {
	r, keys := sample(), newKeys(b, "a")
	b.ReportAllocs()
	for b.Loop() {
		keys.Seal(r)
	}
}
