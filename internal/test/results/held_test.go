package results_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const notHeld = "No result is held under this executionId."

func TestAHeldResultIsReadOnAnyReplicaByItsOwnKeyAlone(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		f := newLimited(t, mcpgov.Options{Store: open()}, `[`+rows(60)+`]`)
		p := call(f.Client, "support-list", `{}`)
		other := fixture.NewReplica(t, mcpgov.Options{Store: open(), Tokenizer: exact})
		assert.Equal(t, `[`+rows(60)+`]`, all(other.Connect(f.Secret), p))

		_, secret := f.NewKey(clientapp.Key{})
		for _, arguments := range []string{string(p.Provenance.Rest), `{"executionId":"0197c2f0-0000-7000-8000-000000000000"}`, `{"executionId":"\u0000/"}`} {
			assert.Contains(t, other.Connect(secret).Fails(discovery.ReadResult, arguments).Message, notHeld)
		}
	})
}

func TestCallersCannotReadEachOthersResults(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `[`+rows(60)+`]`)
	callers := f.Lookalikes("support")
	for i, owner := range callers {
		first, err := f.Call(t.Context(), owner, mcpgov.Request{Tool: "support-list"})
		require.NoError(t, err)
		for j, reader := range callers {
			read, err := f.Call(t.Context(), reader, fixture.Trial(discovery.ReadResult, `{"executionId":"`+first.ExecutionID+`"}`))
			require.NoError(t, err)
			assert.Equal(t, i != j, read.IsError(), "caller %d reads the result of %d", j, i)
		}
	}
}

func TestEachReadIsDecidedAfreshAndRecorded(t *testing.T) {
	t.Parallel()
	policy := func(p access.Policy) func(*fixture.Fixture) {
		return func(f *fixture.Fixture) {
			p.Name = "strict"
			fixture.Put(f.T, f.Config.Policies(), p)
			f.Override("list", toolset.Override{Policy: &p.Name})
		}
	}
	for name, c := range map[string]struct {
		change  func(*fixture.Fixture)
		outcome payloadlog.Outcome
	}{
		"a rename": {func(f *fixture.Fixture) { f.Override("list", toolset.Override{Name: "every"}) }, payloadlog.OutcomeOK},
		"a quarantine of every tool": {func(f *fixture.Fixture) {
			for _, tool := range fixture.SupportTools {
				f.Quarantine(f.ToolID(tool))
			}
		}, payloadlog.OutcomeQuarantined},
		"deselecting": {func(f *fixture.Fixture) {
			f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Include = []string{"get"} })
		}, payloadlog.OutcomeDenied},
		"unassigning": {func(f *fixture.Fixture) { f.EditToolset(func(s *toolset.Toolset) { s.Clients = nil }) }, payloadlog.OutcomeDenied},
		"a policy":    {policy(access.Policy{Roles: []string{"lead"}}), payloadlog.OutcomeDenied},
		"a condition": {policy(access.Policy{When: `has(args.org)`}), payloadlog.OutcomeDenied},
		"hiding":      {func(f *fixture.Fixture) { f.SetRules("get", fixture.Hiding("ssn")) }, payloadlog.OutcomeDenied},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newLimited(t, mcpgov.Options{Conditions: celrule.New()}, `[`+rows(60)+`]`)
			id, p := f.ToolID("support-list"), call(f.Client, "support-list", `{}`)
			c.change(f)
			a := f.CallTool(discovery.ReadResult, string(p.Provenance.Rest))
			assert.Equal(t, c.outcome == payloadlog.OutcomeOK, strings.Contains(a.Body, "ord_no"), a.Body)
			r := f.LastRecord()
			assert.Equal(t, []string{discovery.ReadResult, id, string(c.outcome)}, []string{r.Tool, r.ToolID, string(r.Outcome)})
			assert.Contains(t, r.Reason, p.Provenance.ExecutionID)
			assert.Contains(t, a.Body, r.ExecutionID)
		})
	}
}

func TestAResultEndsWithItsKeyOrWithTheClaimThatItWasFetchedBy(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `[`+rows(60)+`]`)
	p := call(f.Client, "support-list", `{}`)
	f.Revoke()
	assert.Equal(t, 401, f.CallTool(discovery.ReadResult, string(p.Provenance.Rest)).Status)

	f.SetRules("list", mapping.Rules{Request: map[string]mapping.Field{"org": {FromClaim: "org"}}})
	ana := fixture.Helpdesk
	ana.Subject, ana.Claims.Custom = "ana", map[string]access.Values{"org": {"north"}}
	first, err := f.Call(t.Context(), ana, mcpgov.Request{Tool: "support-list"})
	require.NoError(t, err)
	for org, outcome := range map[string]payloadlog.Outcome{"north": payloadlog.OutcomeOK, "south": payloadlog.OutcomeDenied} {
		ana.Claims.Custom = map[string]access.Values{"org": {org}}
		read, err := f.Call(t.Context(), ana, fixture.Trial(discovery.ReadResult, `{"executionId":"`+first.ExecutionID+`"}`))
		require.NoError(t, err)
		assert.Equal(t, outcome, read.Outcome)
	}
}

func TestWhatIsHeldIsFilteredAndLastsFifteenMinutes(t *testing.T) {
	t.Parallel()
	st := memory.New()
	mask := func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, c mcpgov.Call) (mcpgov.Reply, error) {
			reply, err := next(ctx, c)
			reply.Results = json.RawMessage(strings.ReplaceAll(string(reply.Results), "Müller", "M."))
			return reply, err
		}
	}
	f := newLimited(t, mcpgov.Options{Store: st, Interceptors: []mcpgov.Interceptor{mask}}, `{"orders":[`+rows(60)+`],"ssn":"078-05-1120"}`)
	f.SetRules("get", fixture.Hiding("ssn"))
	before := time.Now().Truncate(time.Millisecond)
	call(f.Client, "support-get", `{"cust_no":"7"}`)

	entries, err := st.Scan(t.Context(), fixture.Tenant, "", store.Page{})
	require.NoError(t, err)
	var values []byte
	for _, e := range entries {
		values = append(values, e.Value...)
		assert.WithinRange(t, e.Expires.Add(-15*time.Minute), before, time.Now())
	}
	stored := string(values)
	assert.Contains(t, stored, "number 59, for M.")
	assert.NotContains(t, stored, "078-05")
	assert.NotContains(t, stored, "Müller")
}

func TestTheCallsRecordHasTheWholeResultRedactedAndAReadsHasNoneOfIt(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{}, `[`+rows(60)+`,{"password":"open sesame"}]`)
	f.CapturePayloads()
	p := call(f.Client, "support-list", `{}`)
	r := f.LastRecord()
	assert.Equal(t, "the result was cut to 600 tokens", r.Reason)
	assert.Contains(t, r.Response.Text, "number 59")
	assert.Equal(t, `"open sesame"`, string(call(f.Client, discovery.ReadResult, `{"executionId":"`+p.Provenance.ExecutionID+`","path":"[60].password"}`).Results))
	assert.NotContains(t, fixture.Encoded(t, f.Records()), "sesame")
}

// A fullStore cannot keep state.
type fullStore struct{ *memory.Store }

func (fullStore) Swap(context.Context, string, string, store.Version, []byte, time.Time) (store.Version, error) {
	return 0, errors.New("the disk is full")
}

func TestAResultThatCannotBeHeldIsStillCutAndSaysSo(t *testing.T) {
	t.Parallel()
	f := newLimited(t, mcpgov.Options{Store: fullStore{memory.New()}}, `[`+rows(60)+`]`)
	p := call(f.Client, "support-create", `{"full_nm":"Ana"}`)
	assert.Contains(t, p.Provenance.Cut, "The rest could not be kept. The call has succeeded; do not repeat it.")
	assert.Nil(t, p.Provenance.Rest)
	assert.Contains(t, f.LastRecord().Reason, "the disk is full")
}

func TestAStoreWithoutStateRefusesTheSetting(t *testing.T) {
	t.Parallel()
	st := memory.New()
	f := fixture.NewWith(t, mcpgov.Options{Store: struct{ store.Store }{st}, Audit: st})
	set := fixture.CRMToolset("other", "list")
	set.ResultLimit = limit
	_, err := f.Config.Toolsets().Put(t.Context(), set)
	assert.EqualError(t, err, "resultLimit: a result that is cut is held in the store, and this one does not implement store.State")
}
