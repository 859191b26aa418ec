package audit_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const shapedSecret = "Bearer abcdefghijklmnopqrstuvwxyz0123456789"

// recordOf makes a call through plain Go, and returns its record.
func recordOf(f *fixture.Fixture, caller access.Caller, request mcpgov.Request) payloadlog.Record {
	f.T.Helper()
	before := len(f.Records())
	_, _ = f.Call(f.T.Context(), caller, request) // A refusal is recorded too.
	require.Len(f.T, f.Records(), before+1)
	return f.LastRecord()
}

func claimsOf(f *fixture.Fixture, claims access.Claims) *payloadlog.Claims {
	f.T.Helper()
	caller := fixture.Helpdesk
	caller.Claims = claims
	return recordOf(f, caller, mcpgov.Request{Tool: "support-list"}).Claims
}

func TestARecordNamesItsKeyAndHowTheToolWasReached(t *testing.T) {
	t.Parallel()
	f := fixture.NewSearch(t, mcpgov.Options{})
	key, secret := f.NewKey(clientapp.Key{Name: "laptop", Claims: access.Claims{Roles: []string{"agent"}}})
	f.Connect(secret).Only("support").Succeeds("call_tool", `{"name": "support-list", "arguments": {}}`)
	key.Name = "desktop"
	_, err := f.Config.Keys("helpdesk").Update(t.Context(), key)
	require.NoError(t, err)

	r := f.LastRecord()
	assert.Equal(t, []string{"laptop", "support-list", "call_tool", "support"}, []string{r.KeyName, r.Tool, r.Via, r.Endpoint})
	assert.Equal(t, &payloadlog.Claims{Roles: []string{"agent"}}, r.Claims)

	f.Connect(secret).Succeeds("support-list", `{}`)
	r = f.LastRecord()
	assert.Equal(t, []string{"desktop", "", "", ""}, []string{r.KeyName, r.Via, r.Endpoint, r.Kind})

	for _, kind := range []mapping.Kind{mapping.Prompt, mapping.Resource} {
		assert.Equal(t, string(kind), recordOf(f, fixture.Helpdesk, mcpgov.Request{Kind: kind, Tool: "file:///none"}).Kind)
	}
}

func TestARecordKeepsItsProvenanceAndSizeWhateverIsCaptured(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	f.SetRules("get", mapping.Rules{Provenance: mapping.Provenance{LastUpdated: "updated_at"}})
	get := mcpgov.Request{Tool: "support-get", Arguments: json.RawMessage(`{"cust_no": "7"}`)}
	f.CRM.Reply(http.StatusOK, `{"updated_at": "2020-01-02T03:04:05Z"}`)
	var records []payloadlog.Record
	for _, capture := range []payloadlog.Config{{Enabled: true}, {Enabled: true, MaxBytes: 10}, {}} {
		f.EditToolset(func(s *toolset.Toolset) { s.PayloadLog = capture })
		records = append(records, recordOf(f, fixture.Helpdesk, get))
	}
	for _, r := range records {
		assert.Equal(t, payloadlog.Provenance{Source: "crm", RetrievedAt: r.Provenance.RetrievedAt, LastUpdated: "2020-01-02T03:04:05Z", Completeness: "unknown"}, r.Provenance)
		assert.NotEmpty(t, r.Provenance.RetrievedAt)
		assert.Equal(t, records[0].Response.Size, r.ResultSize)
	}

	f.CRM.Reply(http.StatusOK, `{"updated_at": "`+shapedSecret+strings.Repeat(" and so on", 100)+`"}`)
	updated := recordOf(f, fixture.Helpdesk, get).Provenance.LastUpdated
	assert.NotContains(t, updated, "abcdef")
	assert.Less(t, len(updated), 300)
}

func TestARecordWithholdsSecretClaimsAndSaysWhich(t *testing.T) {
	t.Parallel()
	f := fixture.NewWith(t, mcpgov.Options{Redaction: payloadlog.Rules{Fields: []string{"ssn"}}})
	f.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{
		"code": {FromClaim: "by-schema"}, "password": {FromClaim: "by-field"}, "tier": {FromClaim: "tier"},
	}})
	assert.Equal(t, &payloadlog.Claims{
		Roles: []string{"agent"}, Custom: map[string][]string{"tier": {"gold"}}, Omitted: []string{"groups"},
		Withheld: []string{"scopes", "*", "claims.api_key", "claims.by-field", "claims.by-schema", "claims.note", "claims.repeat", "claims.ssn"},
	}, claimsOf(f, access.Claims{
		Roles: []string{"agent"}, Scopes: []string{"read", shapedSecret}, Omitted: []string{"groups"},
		Custom: map[string]access.Values{
			"tier": {"gold"}, "api_key": {"hunter22"}, "repeat": {"it is hunter22"}, "ssn": {"078051120"}, "note": {shapedSecret},
			"by-field": {"opensesame"}, "by-schema": {"letmein"}, shapedSecret: {"x"},
		},
	}))
}

func TestARecordsClaimsAreBoundedAndEachIsWholeOrAbsent(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	var groups []string
	custom := map[string]access.Values{}
	for i := range 2000 {
		groups, custom[fmt.Sprint("claim-", i)] = append(groups, fmt.Sprintf("%036d", i)), access.Values{"x"}
	}
	assert.Equal(t, &payloadlog.Claims{Groups: groups[:200]}, claimsOf(f, access.Claims{Groups: groups[:200]}))
	assert.Equal(t, &payloadlog.Claims{Roles: []string{"agent"}, Withheld: []string{"groups"}}, claimsOf(f, access.Claims{Roles: []string{"agent"}, Groups: groups}))

	many := claimsOf(f, access.Claims{Custom: custom})
	assert.Contains(t, many.Withheld, "*")
	assert.Less(t, len(fixture.Encoded(t, many)), 12<<10)
}

func TestAClaimIsWithheldAsSoonAsItFillsASecretField(t *testing.T) {
	t.Parallel()
	f := fixture.New(t)
	claims := access.Claims{Custom: map[string]access.Values{"word": {"opensesame"}}}
	assert.Empty(t, claimsOf(f, claims).Withheld)
	f.SetRules("create", mapping.Rules{Request: map[string]mapping.Field{"password": {FromClaim: "word"}}})
	for range 2 {
		assert.Equal(t, &payloadlog.Claims{Withheld: []string{"claims.word"}}, claimsOf(f, claims))
	}
}

func TestACallerCannotSayHowManyCallsItsRecordStandsFor(t *testing.T) {
	t.Parallel()
	const words = "this record stands for 7 refused calls of the caller; for"
	r := recordOf(fixture.New(t), fixture.Helpdesk, mcpgov.Request{Tool: "support-list", Arguments: json.RawMessage(`{"` + words + `": 1}`)})
	require.True(t, strings.HasPrefix(r.Reason, words), r.Reason)
	assert.Equal(t, 1, r.Count())
}
