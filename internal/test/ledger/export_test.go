package ledger_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestAnExportShowsEachRoleWhatTheAuditLogAndTheHistoryDo(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		keys := keysOf(t, "a")
		f := fixture.NewWith(t, mcpgov.Options{Store: open(), Ledger: keys})
		f.CapturePayloads()
		f.Succeeds("support-get", `{"cust_no": "7"}`)
		f.CallTool("support-create", `{"body": {"name": "Ana"}}`)
		f.CallTool("made-up", `{}`)
		f.Quarantine(f.ToolID("support-list"))

		for _, actor := range []access.Actor{fixture.Security, fixture.Platform, fixture.PublisherOf("support")} {
			export := exportOf(t, f.Gateway, actor)
			var wanted []string
			records, _, err := f.Audit(t.Context(), actor, payloadlog.Query{Tenant: tenant})
			require.NoError(t, err)
			for _, r := range records {
				wanted = append(wanted, r.ExecutionID)
			}
			assert.ElementsMatch(t, wanted, idsIn(t, export), actor.Name)

			report, err := ledger.Verify(strings.NewReader(export), []string{keys.Public()})
			if actor.Name == "publisher" {
				assert.ErrorContains(t, err, "a publisher's export")
				assert.Empty(t, changesIn(t, export))
				continue
			}
			require.NoError(t, err)
			assert.Equal(t, 3, report.Records)
			assert.Positive(t, report.Withheld)
			history, _, err := f.Admin(actor, tenant).History(t.Context(), store.Page{})
			require.NoError(t, err)
			assert.ElementsMatch(t, named(history), named(changesIn(t, export)), actor.Name)
		}
		for _, actor := range fixture.Outsiders() {
			var export bytes.Buffer
			assert.ErrorIs(t, f.ExportAudit(t.Context(), actor, payloadlog.Query{Tenant: tenant}, &export), problem.ErrForbidden)
			assert.Empty(t, export.String())
			_, err := f.Sealed(t.Context(), actor, tenant)
			assert.ErrorIs(t, err, problem.ErrForbidden)
		}
	})
}

func changesIn(t *testing.T, export string) (changes []toolset.Change) {
	for text := range strings.Lines(export) {
		var line struct{ Change *toolset.Change }
		if require.NoError(t, json.Unmarshal([]byte(text), &line)); line.Change != nil {
			changes = append(changes, *line.Change)
		}
	}
	return changes
}

func named(changes []toolset.Change) (names []string) {
	for _, c := range changes {
		names = append(names, fmt.Sprint(c.Revision, c.Action, c.Kind))
	}
	return names
}

func TestAChangeThatWouldNowBeRedactedIsWithheld(t *testing.T) {
	t.Parallel()
	first := start(t, mcpgov.Options{})
	f := fixture.NewReplica(t, mcpgov.Options{Store: first.store, Ledger: first.keys})
	client, err := f.Config.Clients().Get(t.Context(), "helpdesk")
	require.NoError(t, err)
	client.Prompt = "quince"
	fixture.Put(t, f.Config.Clients(), client)
	require.Contains(t, first.export(), "quince")

	strict := fixture.NewReplica(t, mcpgov.Options{Store: first.store, Ledger: first.keys, Redaction: payloadlog.Rules{Fields: []string{"prompt"}}})
	export := exportOf(t, strict.Gateway, fixture.Security)
	assert.NotContains(t, export, "quince")
	_, err = first.verify(export)
	assert.NoError(t, err)
}

func TestAnExportWithNoProofHasEveryRecordAndSaysWhy(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{})
	s.write(append(records("r", 600), record("no", payloadlog.OutcomeDenied))...)
	plain := fixture.NewReplica(t, mcpgov.Options{Store: s.store})
	_, err := plain.AuditKey()
	assert.ErrorIs(t, err, ledger.ErrOff)
	for why, c := range map[string]struct {
		gateway *mcpgov.Gateway
		query   payloadlog.Query
		records int
	}{
		"keeps no ledger": {plain.Gateway, payloadlog.Query{Tenant: tenant}, 601},
		"filtered":        {s.Gateway, payloadlog.Query{Tenant: tenant, Outcome: payloadlog.OutcomeDenied}, 1},
		"no such tenant":  {s.Gateway, payloadlog.Query{Tenant: "globex"}, 0},
	} {
		var export strings.Builder
		require.NoError(t, c.gateway.ExportAudit(t.Context(), fixture.Security, c.query, &export))
		assert.Len(t, idsIn(t, export.String()), c.records, why)
		_, err := s.verify(export.String())
		assert.ErrorContains(t, err, why)
	}
}

func TestAnExportIsWrittenAsItIsRead(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{})
	s.write(records("r", 2000)...)
	gone, writes := errors.New("the reader has gone"), 0
	err := s.ExportAudit(t.Context(), fixture.Security, payloadlog.Query{Tenant: tenant}, writerFunc(func(p []byte) error {
		writes++
		assert.NotContains(t, string(p), "r-1000")
		return gone
	}))
	assert.ErrorIs(t, err, gone)
	assert.Equal(t, 1, writes)
}

func TestRowsThatTheGatewayDidNotWriteAreExportedAndNamed(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{Store: &replicaStore{Store: memory.New(), unnumbered: "quiet"}})
	for _, prefix := range []string{"a", "b", "c"} { // Each becomes a page.
		s.write(records(prefix, 300)...)
		s.intact()
	}
	s.write(record("crashed", payloadlog.OutcomeUnknown))
	require.NoError(t, s.audit.Append(t.Context(), []payloadlog.Record{
		record("loud", payloadlog.OutcomeOK), record("crashed", payloadlog.OutcomeOK), record("quiet", payloadlog.OutcomeOK),
	}))
	export := s.export()
	assert.Len(t, idsIn(t, export), 903)
	assert.Equal(t, []string{"inserted loud", "edited crashed", "inserted quiet"}, s.faults(export))
	assert.Contains(t, s.log.String(), "stored without the ledger's key")
}

func TestCallsThatEndDuringAnExportRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	s := start(t, mcpgov.Options{})
	first, last := record("first", payloadlog.OutcomeUnknown), record("last", payloadlog.OutcomeUnknown)
	s.write(first)
	s.write(records("r", 1000)...)
	s.write(last)
	var export strings.Builder
	require.NoError(t, s.ExportAudit(t.Context(), fixture.Security, payloadlog.Query{Tenant: tenant}, io.MultiWriter(writerFunc(func([]byte) error {
		if export.Len() == 0 {
			first.Outcome, last.Outcome = payloadlog.OutcomeOK, payloadlog.OutcomeOK
			s.write(first, last)
			s.change("billing")
		}
		return nil
	}), &export)))
	report, err := s.verify(export.String())
	require.NoError(t, err)
	assert.Equal(t, 3, report.Unsealed)
	assert.Equal(t, 1002, s.intact().Records)
}

func TestALedgerNeedsAStoreThatCanKeepOne(t *testing.T) {
	t.Parallel()
	st := memory.New()
	_, err := mcpgov.New(mcpgov.Options{Store: struct{ store.Store }{st}, Audit: struct{ payloadlog.Store }{st}, Ledger: new(ledger.Keys)})
	for _, want := range []string{"store.State", "payloadlog.OrderedStore", "ledger.NewKeys"} {
		assert.ErrorContains(t, err, want)
	}
	_, err = ledger.NewKeys("short")
	assert.ErrorContains(t, err, "at least 32")
}
