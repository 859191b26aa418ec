package compat

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/url"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/masterkey"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// From v2 on, a sample has a second database of each kind, written by a gateway with a master
// key. It holds a secret, a user's tokens, the ledger and usage. Requests for approval and
// held results would expire while the sample is in use.
const (
	keyedSQLiteFile = "keyed.sqlite"
	keyedDumpFile   = "keyed.sql"

	masterKey = "the master key of a sample, which guards nothing"
	// keyedCalls is how many calls such a database has recorded.
	keyedCalls = 3
)

func TestWhatWasEncryptedSealedAndCountedIsStillThere(t *testing.T) {
	t.Parallel()
	forEachSample(t, func(s sample) {
		if s.name != "v1" {
			checkKeyed(s.t, s.openSQLite(keyedSQLiteFile))
			checkKeyed(s.t, s.openPostgres(keyedDumpFile))
		}
	})
}

func checkKeyed(t *testing.T, st store.Store) {
	h := newKeyedHost(t, st)
	h.checkEvidence(keyedCalls)
	assert.Contains(t, strings.Join(h.call(user(), "as-service", "{}").Sent, ""), "Authorization: Bearer stored-secret")
	assert.Contains(t, strings.Join(h.call(user(), "as-user", "{}").Sent, ""), "Authorization: Bearer issued-token")
	h.checkEvidence(keyedCalls + 2)

	_, err := manifest.Rollback(t.Context(), h.Gateway, operator(), "acme", manifest.Restore{Revision: 1})
	require.NoError(t, err)
	desk, err := h.Admin(operator(), "acme").Clients().Get(t.Context(), "desk")
	require.NoError(t, err)
	assert.Empty(t, desk.Title)
}

// populateKeyed writes what checkKeyed finds.
func populateKeyed(t *testing.T, st store.Store) {
	h, ctx := newKeyedHost(t, st), t.Context()
	source, err := manifest.Load(os.DirFS("testdata/source"), "keyed.yaml")
	require.NoError(t, err)
	h.apply(source)
	acme := h.Admin(operator(), "acme")
	_, err = acme.Clients().Put(ctx, clientapp.Client{Name: "desk", Title: "To be rolled back"})
	require.NoError(t, err)
	_, err = acme.Secrets().Set(ctx, "service", "stored-secret")
	require.NoError(t, err)

	refused, err := h.Call(ctx, user(), mcpgov.Request{Tool: "as-user", Arguments: json.RawMessage("{}")})
	require.NoError(t, err)
	link := decode[struct{ Error struct{ ConnectURL string } }](t, refused.Structured).Error.ConnectURL
	begun, err := h.Accounts().Begin(ctx, path.Base(link), user())
	require.NoError(t, err)
	consent, err := url.Parse(begun.URL)
	require.NoError(t, err)
	_, err = h.Accounts().Finish(ctx, "acme", "own", url.Values{"code": {"granted"}, "state": consent.Query()["state"]}, begun.Binding)
	require.NoError(t, err)

	for _, tool := range []string{"as-service", "as-user"} {
		require.Equal(t, "ok", h.call(user(), tool, "{}").Outcome)
	}
	h.checkEvidence(keyedCalls)
	require.NoError(t, h.Close(ctx))
}

func user() access.Caller { return access.Caller{Tenant: "acme", Client: "desk", Subject: "someone"} }

func newKeyedHost(t *testing.T, st store.Store) *host {
	cipher, err := masterkey.New(masterKey)
	require.NoError(t, err)
	keys, err := ledger.NewKeys(masterKey)
	require.NoError(t, err)
	b := newBackend(t)
	gateway, err := mcpgov.New(mcpgov.Options{
		Store: st, Transport: b.transport(), Cipher: cipher, Ledger: keys, ConnectURL: "https://gateway.example/connect",
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gateway.Close(context.Background())) })
	return &host{Gateway: gateway, t: t, backend: b}
}

// checkEvidence requires so many calls, each sealed when it was made and counted once.
func (h *host) checkEvidence(calls int) {
	t, ctx := h.t, h.t.Context()
	var export bytes.Buffer
	require.NoError(t, h.ExportAudit(ctx, operator(), payloadlog.Query{Tenant: "acme"}, &export))
	key, err := h.AuditKey()
	require.NoError(t, err)
	verified, err := ledger.Verify(&export, []string{key})
	require.NoError(t, err)
	assert.Equal(t, []int{calls, 0, 0}, []int{verified.Records, verified.Adopted, verified.Unsealed})
	assert.Positive(t, verified.Changes)

	used, err := h.Usage(ctx, operator(), usage.Query{Tenant: "acme", By: usage.ByTool, Since: time.Unix(0, 0)})
	require.NoError(t, err)
	assert.EqualValues(t, calls, used.Total.Calls)
}
