package ledger_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const tenant = fixture.Tenant

// keysOf returns the keys whose secrets are made from names.
func keysOf(t testing.TB, names ...string) *ledger.Keys {
	var secrets []string
	for _, name := range names {
		secrets = append(secrets, strings.Repeat(name, 32))
	}
	keys, err := ledger.NewKeys(secrets[0], secrets[1:]...)
	require.NoError(t, err)
	return keys
}

// A site is a gateway with no server, so it can run in a synctest bubble.
type site struct {
	*mcpgov.Gateway
	t     testing.TB
	store store.Store
	audit payloadlog.OrderedStore
	keys  *ledger.Keys
	log   fixture.LogBuffer
}

// start starts a gateway, by default in memory and with a ledger, and makes its tenant.
func start(t testing.TB, opts mcpgov.Options) *site {
	t.Helper()
	s := &site{t: t, store: opts.Store, keys: opts.Ledger}
	if s.store == nil {
		s.store = memory.New()
	}
	if s.keys == nil {
		s.keys = keysOf(t, "a")
	}
	opts.Store, opts.Ledger, opts.Logger = s.store, s.keys, slog.New(slog.NewTextHandler(&s.log, nil))
	var err error
	s.Gateway, err = mcpgov.New(opts)
	require.NoError(t, err)
	t.Cleanup(s.stop)
	s.audit = s.store.(payloadlog.OrderedStore)
	s.change("helpdesk")
	return s
}

func (s *site) stop() { require.NoError(s.t, s.Close(context.Background())) }

// change makes a client.
func (s *site) change(name string) {
	s.t.Helper()
	_, err := s.Admin(fixture.Platform, tenant).Clients().Put(s.t.Context(), clientapp.Client{Name: name})
	require.NoError(s.t, err)
}

func record(id string, outcome payloadlog.Outcome) payloadlog.Record {
	return payloadlog.Record{ExecutionID: id, Time: time.Now().UTC(), Tenant: tenant, Client: "helpdesk", Tool: "get", PublisherID: "p", Outcome: outcome}
}

// records returns n that are named prefix-0 and so on.
func records(prefix string, n int) (all []payloadlog.Record) {
	for i := range n {
		all = append(all, record(fmt.Sprint(prefix, "-", i), payloadlog.OutcomeOK))
	}
	return all
}

// write stores records as the gateway does.
func (s *site) write(records ...payloadlog.Record) {
	s.t.Helper()
	records = slices.Clone(records)
	for i, r := range records {
		records[i].Seal = (*proof.Keys)(s.keys).Seal(r)
	}
	require.NoError(s.t, s.audit.Append(s.t.Context(), records))
}

func exportOf(t testing.TB, g *mcpgov.Gateway, actor access.Actor) string {
	t.Helper()
	var export bytes.Buffer
	require.NoError(t, g.ExportAudit(t.Context(), actor, payloadlog.Query{Tenant: tenant}, &export))
	return export.String()
}

func (s *site) export() string { return exportOf(s.t, s.Gateway, fixture.Security) }

func (s *site) verify(export string, checkpoints ...string) (*ledger.Report, error) {
	return ledger.Verify(strings.NewReader(export), []string{s.keys.Public()}, checkpoints...)
}

// intact requires that a new export verifies.
func (s *site) intact(checkpoints ...string) *ledger.Report {
	s.t.Helper()
	report, err := s.verify(s.export(), checkpoints...)
	require.NoError(s.t, err, report)
	return report
}

// faults returns what is wrong with an export, each as its fault and what it names.
func (s *site) faults(export string, checkpoints ...string) (faults []string) {
	s.t.Helper()
	report, err := s.verify(export, checkpoints...)
	require.NotNil(s.t, report, err)
	require.Error(s.t, err)
	require.Equal(s.t, report.Findings[0], err)
	for _, f := range report.Findings {
		fault := fmt.Sprint(f.Fault, " ", f.ExecutionID)
		if f.Revision != 0 {
			fault += fmt.Sprint("revision ", f.Revision)
		}
		faults = append(faults, strings.TrimSpace(fault))
	}
	return faults
}

// checkpoints returns those in the gateway's log.
func (s *site) checkpoints() []string {
	s.t.Helper()
	found, err := ledger.FindCheckpoints(strings.NewReader(s.log.String()))
	require.NoError(s.t, err)
	require.NotEmpty(s.t, found)
	return found
}

// idsIn returns the execution IDs of an export's records.
func idsIn(t *testing.T, export string) (ids []string) {
	for line := range strings.Lines(export) {
		var r payloadlog.Record
		if require.NoError(t, json.Unmarshal([]byte(line), &r)); r.ExecutionID != "" {
			ids = append(ids, r.ExecutionID)
		}
	}
	return ids
}

// A replicaStore is one replica's way to a store, which a test can watch and obstruct.
type replicaStore struct {
	*memory.Store
	// beforeSwap may hold up a write of the state, or fail it.
	beforeSwap func(key string) error
	// unnumbered begins the IDs of the records whose writes are not seen, as if the trigger was off.
	unnumbered string
}

func (r *replicaStore) Swap(ctx context.Context, tenant, key string, old store.Version, value []byte, expires time.Time) (store.Version, error) {
	if r.beforeSwap != nil {
		if err := r.beforeSwap(key); err != nil {
			return 0, err
		}
	}
	return r.Store.Swap(ctx, tenant, key, old, value, expires)
}

func (r *replicaStore) Writes(ctx context.Context, tenant string, after int64, limit int) ([]payloadlog.Write, error) {
	writes, err := r.Store.Writes(ctx, tenant, after, limit)
	return slices.DeleteFunc(writes, func(w payloadlog.Write) bool {
		return r.unnumbered != "" && strings.HasPrefix(w.ExecutionID, r.unnumbered)
	}), err
}

// writerFunc is an [io.Writer] that takes everything.
type writerFunc func(p []byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }
