package secrets_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// warnings returns those of the profile "crm".
func warnings(t *testing.T, admin *toolset.Admin) (messages []string) {
	t.Helper()
	profile, err := admin.AuthProfiles().Get(t.Context(), "crm")
	require.NoError(t, err)
	for _, w := range profile.Warnings {
		messages = append(messages, w.Message)
	}
	return messages
}

func TestAnUnsetSecretIsWarnedOfUntilItIsSet(t *testing.T) {
	t.Parallel()
	const warning = `The secret "crm-token" is not set (MCPGOV_SECRET_ACME__CRM_TOKEN is not set, and none is stored), so calls that need it fail.`
	f, ctx := newFixture(t, mcpgov.Options{Cipher: fixture.Cipher(t)}), t.Context()
	whole, err := manifest.Export(ctx, f.Gateway, fixture.Platform, fixture.Tenant)
	require.NoError(t, err)
	assert.NotContains(t, fixture.Encoded(t, whole), "warnings")

	everywhere := func() (messages []string) {
		support, err := f.Config.Toolsets().Get(ctx, "support")
		require.NoError(t, err)
		checked, err := f.Config.Check(ctx, "support", support)
		require.NoError(t, err)
		for _, w := range slices.Concat(support.Warnings, checked) {
			assert.Equal(t, toolset.UnsetSecret, w.Kind)
			assert.Len(t, w.Endpoints, len(fixture.SupportTools))
			messages = append(messages, w.Message)
		}
		synced, err := manifest.Sync(ctx, f.Gateway, fixture.Platform, whole)
		require.NoError(t, err)
		for _, m := range []manifest.Manifest{whole, {Tenant: fixture.Tenant, Toolsets: whole.Toolsets}} {
			plan, err := manifest.Plan(ctx, f.Gateway, fixture.Platform, m, manifest.Options{})
			require.NoError(t, err)
			synced = append(synced, plan)
		}
		for _, result := range synced {
			for _, w := range result.Warnings {
				messages = append(messages, w.Message)
			}
		}
		return messages
	}
	assert.Equal(t, []string{warning}, warnings(t, f.Config))
	assert.Equal(t, slices.Repeat([]string{`Auth profile "crm": ` + warning}, 5), everywhere())

	before, err := f.Config.AuthProfiles().Get(ctx, "crm")
	require.NoError(t, err)
	after, err := f.Config.AuthProfiles().Put(ctx, before)
	require.NoError(t, err)
	assert.Equal(t, before, after, "warnings are not saved")

	set(t, f.Config, name, value)
	assert.Empty(t, warnings(t, f.Config))
	assert.Empty(t, everywhere())
}

func TestAPlanWarnsOfEverySecretOfANewProfile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, mcpgov.Options{})
	plan, err := manifest.Plan(t.Context(), f.Gateway, fixture.Platform, manifest.Manifest{Tenant: fixture.Tenant, AuthProfiles: []manifest.AuthProfile{{
		AuthProfile: mapping.AuthProfile{
			Name: "new", Type: mapping.SOAPHeaders, Targets: []string{"crm"}, SOAPHeaders: map[string]string{"Login": "a"},
			Headers: map[string]string{"X-Plan": "b", "X-Again": "b"}, TLS: mapping.TLS{Certificate: "c", Key: "d", CA: "e"},
		},
	}}}, manifest.Options{})
	require.NoError(t, err)
	require.Len(t, plan.Warnings, 5)
	for i, w := range plan.Warnings {
		assert.Contains(t, w.Message, fmt.Sprintf(`The secret "%c" is not set`, 'a'+i))
	}
}

func TestAToolsOwnProfileIsWarnedOfForThatToolAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, mcpgov.Options{Cipher: fixture.Cipher(t)})
	set(t, f.Config, name, value)
	fixture.Put(t, f.Config.AuthProfiles(), mapping.AuthProfile{Name: "writer", Type: mapping.Bearer, Secret: "writer-token", Targets: []string{"crm"}})
	f.Override("create", toolset.Override{Auth: new("writer")})

	support, err := f.Config.Toolsets().Get(t.Context(), "support")
	require.NoError(t, err)
	require.Len(t, support.Warnings, 1)
	assert.Equal(t, []toolset.EndpointRef{{Mapping: "crm", Key: "create"}}, support.Warnings[0].Endpoints)

	support, err = f.Admin(fixture.PublisherOf("other"), fixture.Tenant).Toolsets().Get(t.Context(), "support")
	require.NoError(t, err)
	assert.Empty(t, support.Warnings, "a tool's rules are not another publisher's to see")
}

func TestTheHostIsAskedOnceForAListAndOutsideTheWriteLock(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	f := newFixture(t, mcpgov.Options{Secrets: func(context.Context, string, string) (string, error) {
		asked.Add(1)
		return "", mcpgov.ErrSecretNotSet
	}})
	asked.Store(0)
	require.NoError(t, f.Config.Atomically(t.Context(), func(a *toolset.Admin) error {
		for i := range 20 {
			s := fixture.CRMToolset(fmt.Sprint("team-", i), "list")
			s.Mappings[0].Auth, s.Clients = "crm", nil
			fixture.Put(t, a.Toolsets(), s)
		}
		return nil
	}))
	assert.Zero(t, asked.Load())

	all, _, err := f.Config.Toolsets().Find(t.Context(), toolset.Query{})
	require.NoError(t, err)
	require.Len(t, all, 21)
	for _, s := range all {
		assert.Len(t, s.Warnings, 1)
	}
	assert.EqualValues(t, 1, asked.Load())
}

func TestAHostsFailureIsWarnedOfWithoutItsWords(t *testing.T) {
	t.Parallel()
	for _, host := range []func(context.Context, string, string) (string, error){
		func(context.Context, string, string) (string, error) {
			return "", errors.New("vault.internal is sealed")
		},
		func(context.Context, string, string) (string, error) { panic("there is no caller") },
	} {
		f := newFixture(t, mcpgov.Options{Secrets: host})
		assert.Equal(t, []string{`The secret "crm-token" could not be looked up, so it may not be set.`}, warnings(t, f.Config))
	}
}

func TestAHostThatNeverAnswersDoesNotHoldUpASave(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		never := make(chan struct{})
		defer close(never)
		admin := txn.With(toolset.NewAdmin(memory.New(), fixture.Platform, fixture.Tenant), func(s *txn.Scope) {
			s.Secrets.Host = func(context.Context, string, string) (string, error) {
				<-never
				return "", nil
			}
		})
		fixture.Put(t, admin.Targets(), mapping.Target{Name: "crm", URL: "https://crm.example"})
		fixture.Put(t, admin.AuthProfiles(), mapping.AuthProfile{Name: "crm", Type: mapping.Bearer, Secret: name, Targets: []string{"crm"}})
		assert.Contains(t, warnings(t, admin)[0], "could not be looked up")
	})
}
