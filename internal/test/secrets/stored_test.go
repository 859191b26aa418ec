package secrets_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	name  = "crm-token"
	value = "quince-and-medlar"
)

// newFixture starts a gateway whose toolset sends the secret as a bearer token.
func newFixture(t *testing.T, opts mcpgov.Options) *fixture.Fixture {
	f := fixture.NewWith(t, opts)
	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: name, Targets: []string{"crm"}})
	f.EditToolset(func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
	return f
}

func set(t *testing.T, admin *toolset.Admin, name, value string) toolset.Secret {
	t.Helper()
	secret, err := admin.Secrets().Set(t.Context(), name, value)
	require.NoError(t, err)
	return secret
}

// sent returns the token that a call through the replica carries.
func sent(f *fixture.Fixture, r *fixture.Replica) string {
	f.T.Helper()
	r.Connect(f.Secret).Succeeds("support-list", `{}`)
	return strings.TrimPrefix(f.CRM.Last().Header.Get("Authorization"), "Bearer ")
}

func entries(t *testing.T, st store.Store) []store.Entry {
	all, err := st.(store.State).Scan(t.Context(), fixture.Tenant, "", store.Page{})
	require.NoError(t, err)
	return all
}

func TestAStoredSecretIsUsedByTheNextCallOnAnyReplica(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		f := newFixture(t, mcpgov.Options{Store: open(), Cipher: fixture.Cipher(t)})
		other := fixture.NewReplica(t, mcpgov.Options{Store: open(), Cipher: fixture.Cipher(t)})
		for _, token := range []string{value, "sloe-and-damson"} {
			assert.Equal(t, "platform", set(t, f.Config, name, token+"\n").SetBy)
			assert.Equal(t, token, sent(f, other))
		}

		require.NoError(t, other.Config.Secrets().Delete(t.Context(), name))
		assert.Contains(t, f.Fails("support-list", `{}`).Message, "credential is not available")
		assert.Len(t, f.CRM.Received(), 2)
		assert.ErrorIs(t, other.Config.Secrets().Delete(t.Context(), name), problem.ErrNotFound)

		changes, _, err := f.Config.History(t.Context(), store.Page{Limit: 3})
		require.NoError(t, err)
		for i, action := range []toolset.Action{toolset.ActionDelete, toolset.ActionUpdate, toolset.ActionCreate} {
			c := changes[i]
			assert.Equal(t, toolset.Change{Revision: c.Revision, Time: c.Time, Actor: "platform", Action: action, Kind: toolset.KindSecret, Name: name}, c)
		}
	})
}

func TestAStoredSecretCannotBeReadAnywhere(t *testing.T) {
	t.Parallel()
	st, ctx := memory.New(), t.Context()
	f := newFixture(t, mcpgov.Options{Store: st, Cipher: fixture.Cipher(t)})
	f.CapturePayloads()
	answer := set(t, f.Config, name, value)
	f.CRM.Reply(http.StatusForbidden, `{"refused":"`+value+`"}`, "Content-Type", "application/json")
	result := f.CallTool("support-list", `{}`)
	require.Equal(t, "Bearer "+value, f.CRM.Last().Header.Get("Authorization"))

	listed, _, err := f.Config.Secrets().Find(ctx, toolset.Query{})
	require.NoError(t, err)
	history, _, err := f.Config.History(ctx, store.Page{})
	require.NoError(t, err)
	exported, err := manifest.Export(ctx, f.Gateway, fixture.Platform, fixture.Tenant)
	require.NoError(t, err)
	plan, err := manifest.Plan(ctx, f.Gateway, fixture.Platform, exported, manifest.Options{})
	require.NoError(t, err)
	for where, text := range map[string]string{
		"answer": fixture.Encoded(t, answer), "list": fixture.Encoded(t, listed), "history": fixture.Encoded(t, history),
		"export": fixture.Encoded(t, exported), "plan": fixture.Encoded(t, plan), "records": fixture.Encoded(t, f.Records()),
		"dry run": fixture.Encoded(t, f.DryRunAs(fixture.Helpdesk, "support-list", `{}`)),
		"result":  result.Body, "log": f.Log.String(), "state": string(entries(t, st)[0].Value),
	} {
		assert.NotContains(t, text, value, where)
	}
}

func TestAStoredSecretIsBoundToItsTenantAndName(t *testing.T) {
	t.Parallel()
	st, ctx := memory.New(), t.Context()
	f := newFixture(t, mcpgov.Options{Store: st, Cipher: fixture.Cipher(t)})
	for tenant, original := range map[string]string{"globex": name, fixture.Tenant: "erp-token"} {
		set(t, f.Admin(fixture.Platform, tenant), original, value)
		copied, err := st.Load(ctx, tenant, "secret/"+original)
		require.NoError(t, err)
		version, err := st.Swap(ctx, fixture.Tenant, "secret/"+name, 0, copied.Value, time.Time{})
		require.NoError(t, err)
		assert.Contains(t, f.Fails("support-list", `{}`).Message, "cannot decrypt it")
		require.NoError(t, st.Delete(ctx, fixture.Tenant, "secret/"+name, version))
	}
	assert.Empty(t, f.CRM.Received())
}

func TestTheHostsSourceComesFirst(t *testing.T) {
	t.Parallel()
	for situation, c := range map[string]struct {
		value string
		err   error
		// want is empty if the call must fail.
		want string
	}{
		"has it":        {value: "from-the-host", want: "from-the-host"},
		"lacks it":      {err: mcpgov.ErrSecretNotSet, want: value},
		"has no file":   {err: &fs.PathError{Op: "open", Path: "/run/secrets/x", Err: fs.ErrNotExist}, want: value},
		"has it empty":  {value: "\n", want: value},
		"is down":       {err: errors.New("vault.internal is sealed")},
		"has a message": {err: &mcpgov.SecretError{Message: "Ask Ana."}},
	} {
		t.Run(situation, func(t *testing.T) {
			f := newFixture(t, mcpgov.Options{Cipher: fixture.Cipher(t), Secrets: func(context.Context, string, string) (string, error) { return c.value, c.err }})
			assert.Equal(t, situation == "has it", set(t, f.Config, name, value).Overridden)
			if c.want != "" {
				assert.Equal(t, c.want, sent(f, f.Replica))
				return
			}
			f.CapturePayloads()
			text := f.Fails("support-list", `{}`).Text
			assert.NotContains(t, text, "vault")
			assert.Equal(t, situation == "has a message", strings.Contains(text, "Ask Ana."))
			assert.NotContains(t, f.Log.String()+fixture.Encoded(t, f.LastRecord()), "Ask Ana.")
			assert.Empty(t, f.CRM.Received())
		})
	}
}

func TestAWrongKeyFailsTheCallAndDestroysNothing(t *testing.T) {
	t.Parallel()
	st := memory.New()
	f := newFixture(t, mcpgov.Options{Store: st, Cipher: fixture.Cipher(t)})
	set(t, f.Config, name, value)
	before := entries(t, st)
	for _, cipher := range []store.Cipher{fixture.Cipher(t, "wrong"), nil} {
		wrong := fixture.NewReplica(t, mcpgov.Options{Store: st, Cipher: cipher})
		failure := wrong.Connect(f.Secret).Fails("support-list", `{}`)
		assert.Equal(t, "The call failed: the tool's credential is stored, but the gateway cannot decrypt it.", failure.Message)
		assert.Contains(t, wrong.LastRecord().Reason, name)

		listed, _, err := wrong.Config.Secrets().Find(t.Context(), toolset.Query{})
		require.NoError(t, err)
		assert.Equal(t, []toolset.Secret{{Name: name, Unreadable: true}}, listed)
		assert.Contains(t, warnings(t, wrong.Config)[0], "cannot be decrypted")

		counts, err := wrong.Reencrypt(t.Context(), fixture.Platform, fixture.Tenant)
		if assert.Equal(t, cipher == nil, err != nil) && err == nil {
			assert.Equal(t, mcpgov.Reencryption{Unreadable: 1}, counts)
		}
	}
	assert.Empty(t, f.CRM.Received())
	assert.Equal(t, before, entries(t, st))
	assert.Equal(t, value, sent(f, f.Replica))
}

func TestWhatCannotBeStoredIsRefusedAndNotRepeated(t *testing.T) {
	t.Parallel()
	st, ctx := memory.New(), t.Context()
	f := newFixture(t, mcpgov.Options{Store: st, Cipher: fixture.Cipher(t)})
	before, err := st.Revision(ctx, fixture.Tenant)
	require.NoError(t, err)
	for _, c := range [][2]string{
		{"Quince/../x", value}, {"", value}, {"0123456789abcdef0123456789abcdef", value},
		{name, ""}, {name, " \n"}, {name, value + "\xff"}, {name, value + "\x00"}, {name, strings.Repeat(value, 4000)},
	} {
		_, err := f.Config.Secrets().Set(ctx, c[0], c[1])
		require.ErrorAs(t, err, new(problem.List))
		assert.NotRegexp(t, "(?i)quince|0123", err.Error())
	}

	_, err = fixture.NewReplica(t, mcpgov.Options{Store: st}).Config.Secrets().Set(ctx, name, value)
	assert.ErrorContains(t, err, "has no cipher")
	_, err = fixture.NewReplica(t, mcpgov.Options{Store: struct{ store.Store }{st}, Audit: st, Cipher: fixture.Cipher(t)}).Config.Secrets().Set(ctx, name, value)
	assert.ErrorContains(t, err, "store.State")
	assert.ErrorContains(t, f.Config.Atomically(ctx, func(a *toolset.Admin) error {
		_, err := a.Secrets().Set(ctx, name, value)
		return err
	}), "transaction")
	for _, actor := range append(fixture.Outsiders(), fixture.Security, fixture.PublisherOf(access.All)) {
		_, err = f.Admin(actor, fixture.Tenant).Secrets().Set(ctx, name, value)
		assert.ErrorIs(t, err, problem.ErrForbidden)
	}

	after, err := st.Revision(ctx, fixture.Tenant)
	require.NoError(t, err)
	assert.Equal(t, before, after)
	assert.Empty(t, entries(t, st))
}

func TestSecretsSetAtOnceAreAllListedInPages(t *testing.T) {
	t.Parallel()
	f := newFixture(t, mcpgov.Options{Cipher: fixture.Cipher(t)})
	var want []string
	var setting sync.WaitGroup
	for i := range 300 {
		name := fmt.Sprintf("token-%03d", i)
		want = append(want, name)
		for range 2 {
			setting.Go(func() {
				_, err := f.Config.Secrets().Set(t.Context(), name, value)
				assert.NoError(t, err)
			})
		}
	}
	setting.Wait()

	find := func(q toolset.Query) (names []string) {
		for more := true; more; more = q.After != "" {
			page, next, err := f.Config.Secrets().Find(t.Context(), q)
			require.NoError(t, err)
			for _, s := range page {
				names = append(names, s.Name)
			}
			q.After = next
		}
		return names
	}
	assert.Equal(t, want, find(toolset.Query{Limit: 140}))
	assert.Equal(t, want[290:], find(toolset.Query{Limit: 4, Search: "N-29"}))
}

func TestAHostsMessageReachesTheCallerAlone(t *testing.T) {
	t.Parallel()
	const link = "https://accounts.example/link?token=tamarind-and-quince&user=7"
	f := newFixture(t, mcpgov.Options{Secrets: func(context.Context, string, string) (string, error) {
		return "", fmt.Errorf("no grant: %w", &mcpgov.SecretError{Message: "Link your tamarind account first.", URL: link})
	}})
	f.CapturePayloads()
	answer := f.CallTool("support-list", `{}`)
	require.True(t, answer.Result.IsError)
	assert.Contains(t, answer.Result.Content[0].Text, "Link your tamarind account first.")
	assert.Contains(t, answer.Result.Content[0].Text, link)
	var structured struct{ Error struct{ ConnectURL string } }
	require.NoError(t, json.Unmarshal(answer.Result.StructuredContent, &structured))
	assert.Equal(t, link, structured.Error.ConnectURL)

	assert.Empty(t, f.CRM.Received())
	assert.NotContains(t, f.Log.String()+fixture.Encoded(t, f.LastRecord()), "tamarind")
	assert.Empty(t, warnings(t, f.Config), "a secret that is each user's own is not unset")
}
