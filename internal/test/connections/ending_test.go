package connections_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/account"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const base = "https://provider.test"

func editing(change func(*mapping.AuthProfile)) func(*replica) {
	return func(r *replica) { r.editProfile(change) }
}

// deleting returns a change that deletes the toolset, and then what it used.
func deleting(remove func(context.Context, *toolset.Admin) error) func(*replica) {
	return func(r *replica) {
		require.NoError(r.t, r.config.Toolsets().Delete(r.t.Context(), "support", 0))
		require.NoError(r.t, remove(r.t.Context(), r.config))
	}
}

func TestAChangeThatEndsAConnectionCannotBeUndone(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*replica){
		"token URL":  editing(func(p *mapping.AuthProfile) { p.TokenURL = "https://other.test/token" }),
		"auth URL":   editing(func(p *mapping.AuthProfile) { p.AuthURL = "https://other.test/authorize" }),
		"issuer":     editing(func(p *mapping.AuthProfile) { p.Issuer = "https://other.test" }),
		"client ID":  editing(func(p *mapping.AuthProfile) { p.ClientID = "other" }),
		"resource":   editing(func(p *mapping.AuthProfile) { p.Resource = "urn:other" }),
		"audience":   editing(func(p *mapping.AuthProfile) { p.Audience = "other" }),
		"more scope": editing(func(p *mapping.AuthProfile) { p.Scopes = append(p.Scopes, "admin") }),
		"type":       editing(func(p *mapping.AuthProfile) { p.Type, p.AuthURL = mapping.OAuth2, "" }),
		"another target": func(r *replica) {
			fixture.Put(r.t, r.config.Targets(), mapping.Target{Name: "other", URL: "https://other.test"})
			r.editProfile(func(p *mapping.AuthProfile) { p.Targets = []string{"other"} })
		},
		"target's host":   func(r *replica) { r.moveTarget("https://other.test/api") },
		"target's scheme": func(r *replica) { r.moveTarget("http://provider.test/api") },
		"profile deleted": deleting(func(ctx context.Context, a *toolset.Admin) error { return a.AuthProfiles().Delete(ctx, "own", 0) }),
		"client deleted":  deleting(func(ctx context.Context, a *toolset.Admin) error { return a.Clients().Delete(ctx, "helpdesk", 0) }),
	} {
		t.Run(name, func(t *testing.T) {
			connected(t, func(t *testing.T, r *replica) {
				link, begun := r.link(user("bo")), r.begin(user("bo"))
				change(r)
				assert.Empty(t, r.listed())

				r.publish(base)
				assert.Empty(t, r.listed())
				r.link(user("ana"))
				_, err := r.Accounts().Begin(t.Context(), link, user("bo"))
				assert.ErrorIs(t, err, account.ErrExpired)
				_, err = r.Accounts().Finish(t.Context(), fixture.Tenant, "own", r.provider.consent(begun.URL, "bo@crm"), begun.Binding)
				assert.ErrorIs(t, err, account.ErrExpired)

				r.connect(user("carol"), "carol@crm")
				time.Sleep(2 * time.Minute)
				assert.Len(t, r.stored("account/"), 1)
				assert.Equal(t, "carol@crm", r.login(user("carol")))
			})
		})
	}
}

// A replica of an earlier release starts no epoch when it makes such a change.
func TestAConnectionDoesNotFollowAChangeThatStartsNoEpoch(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ kind, old, with string }{
		"target's host": {"target", "provider.test/api", "other.test/api"},
		"auth URL":      {"auth-profile", "/authorize", "/elsewhere"},
		"token URL":     {"auth-profile", "/token", "/elsewhere"},
		"client ID":     {"auth-profile", `"gateway"`, `"other"`},
		"issuer":        {"auth-profile", `"clientId"`, `"issuer":"https://other.test","clientId"`},
		"resource":      {"auth-profile", `"clientId"`, `"resource":"urn:other","clientId"`},
	} {
		t.Run(name, func(t *testing.T) {
			connected(t, func(t *testing.T, r *replica) {
				fixture.Rewrite(t, r.opts.Store, c.kind, c.old, strings.NewReplacer(c.old, c.with).Replace)
				r.link(user("ana"))
			})
		})
	}
}

func TestAChangeWhileTheProviderIsAskedForTokensLeavesNoConnection(t *testing.T) {
	t.Parallel()
	r := start(t)
	begun := r.begin(user("ana"))
	r.provider.setIntercept(func(http.ResponseWriter, *http.Request) bool {
		r.moveTarget("https://other.test/api")
		return false
	})
	_, err := r.Accounts().Finish(t.Context(), fixture.Tenant, "own", r.provider.consent(begun.URL, "ana@crm"), begun.Binding)
	require.ErrorIs(t, err, account.ErrExpired)
	assert.Empty(t, r.stored("account/"))
}

func TestARollbackRevivesNoConnection(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*replica){
		"token URL":       editing(func(p *mapping.AuthProfile) { p.TokenURL = "https://other.test/token" }),
		"target's host":   func(r *replica) { r.moveTarget("https://other.test/api") },
		"profile deleted": deleting(func(ctx context.Context, a *toolset.Admin) error { return a.AuthProfiles().Delete(ctx, "own", 0) }),
		"client deleted":  deleting(func(ctx context.Context, a *toolset.Admin) error { return a.Clients().Delete(ctx, "helpdesk", 0) }),
	} {
		t.Run(name, func(t *testing.T) {
			connected(t, func(t *testing.T, r *replica) {
				for range 2 {
					then, err := r.config.Revision(t.Context())
					require.NoError(t, err)
					change(r)
					_, err = manifest.Rollback(t.Context(), r.Gateway, fixture.Platform, fixture.Tenant, manifest.Restore{Revision: then})
					require.NoError(t, err)
					assert.Empty(t, r.listed())
					r.connect(user("ana"), "ana@crm")
					assert.Equal(t, "ana@crm", r.login(user("ana")))
				}
			})
		})
	}
}

func TestOtherChangesKeepAConnection(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		fixture.Put(t, r.config.Targets(), mapping.Target{Name: "other", URL: "https://other.test"})
		r.editProfile(func(p *mapping.AuthProfile) {
			p.Secret, p.Scopes, p.Targets = "rotated", p.Scopes[:1], []string{"other", "crm"}
		})
		fixture.Edit(t, r.config.Targets(), "other", func(t *mapping.Target) { t.URL = "https://moved.test" })
		r.editProfile(func(p *mapping.AuthProfile) { p.Targets = []string{"crm"} })
		r.moveTarget("https://Provider.test:443/api/v2")
		for _, active := range []bool{false, true} {
			fixture.Edit(t, r.config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = &active })
			time.Sleep(2 * time.Minute)
		}
		profile, err := r.config.AuthProfiles().Get(t.Context(), "own")
		require.NoError(t, err)
		profile.Name = "renamed"
		_, err = r.config.AuthProfiles().Update(t.Context(), "own", profile)
		require.NoError(t, err)

		time.Sleep(2 * time.Minute)
		assert.Equal(t, "ana@crm", r.login(user("ana")))
		assert.Equal(t, "renamed", r.listed()[0].Profile)
	})
}

func TestEachTargetOfAProfileIsConnectedByItself(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		fixture.Put(t, r.config.Targets(), mapping.Target{Name: "other", URL: base + "/api"})
		r.editProfile(func(p *mapping.AuthProfile) { p.Targets = append(p.Targets, "other") })
		fixture.Edit(t, r.config.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Target = "other" })
		r.link(user("ana"))
		assert.Zero(t, r.provider.apiCalls)
	})
}

func TestRevokingAKeyEndsTheConnectionThatItHolds(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		revoked, deleted, kept := r.keyed("revoked"), r.keyed("deleted"), r.keyed("kept")
		behind := revoked
		behind.Subject = "bo"
		for _, caller := range []access.Caller{revoked, deleted, kept, behind} {
			r.connect(caller, "someone")
		}
		keys := r.config.Keys("helpdesk")
		_, err := keys.Revoke(t.Context(), revoked.KeyID)
		require.NoError(t, err)
		require.NoError(t, keys.Delete(t.Context(), deleted.KeyID, 0))
		_, err = keys.Update(t.Context(), clientapp.Key{ID: kept.KeyID, Name: "expired", ExpiresAt: time.Now().Add(time.Second)})
		require.NoError(t, err)

		var holders []string
		for _, c := range r.listed() {
			holders = append(holders, c.Subject+c.KeyName)
		}
		assert.ElementsMatch(t, []string{"ana", "bo", "expired"}, holders)
		time.Sleep(2 * time.Minute)
		assert.Len(t, r.stored("account/"), 3)
	})
}

func TestAReplicaThatLagsDeletesNoNewConnection(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		lagging := r.another(func(o *mcpgov.Options) {
			o.Audit, o.MaxStaleness = r.opts.Store.(payloadlog.Store), time.Hour
			o.Store = struct {
				store.Store
				store.State
			}{o.Store, o.Store.(store.State)} // It gives no hints.
		})
		require.Equal(t, "ana@crm", lagging.login(user("ana")))
		r.moveTarget("https://other.test/api")
		r.connect(user("ana"), "moved@crm")
		time.Sleep(2 * time.Minute)
		assert.Equal(t, "moved@crm", r.login(user("ana")))
	})
}

func TestAProfileWithUnknownContentKeepsItsConnections(t *testing.T) {
	t.Parallel()
	for name, unknown := range map[string]string{"a value": `"clientId":{"from":"a later version"}`, "a member": `"clientId":"gateway","later":true`} {
		t.Run(name, func(t *testing.T) {
			connected(t, func(t *testing.T, r *replica) {
				link := r.link(user("bo"))
				fixture.Rewrite(t, r.opts.Store, "auth-profile", "own", strings.NewReplacer(`"clientId":"gateway"`, unknown).Replace)
				_, err := r.Accounts().Begin(t.Context(), link, user("bo"))
				assert.ErrorIs(t, err, account.ErrExpired)
				time.Sleep(2 * time.Minute)
				assert.Len(t, r.stored("account/"), 1)
			})
		})
	}
}

func TestAUserDisconnectsOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	onThreeReplicas(t, func(t *testing.T, r []*replica) {
		id := r[0].connect(user("ana"), "ana@crm").ID
		for _, other := range strangers(r[0])[1:] {
			assert.ErrorIs(t, r[1].Accounts().Disconnect(t.Context(), other, id), problem.ErrNotFound)
		}
		require.Equal(t, "ana@crm", r[2].login(user("ana")))
		require.NoError(t, r[1].Accounts().Disconnect(t.Context(), user("ana"), id))
		r[2].link(user("ana"))
		assert.Empty(t, r[0].stored("account/"))
		assert.ErrorIs(t, r[1].Accounts().Disconnect(t.Context(), user("ana"), id), problem.ErrNotFound)
	})
}

func TestOnlyAnAdminSeesAndEndsConnections(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		id := r.listed()[0].ID
		others := []access.Actor{
			fixture.Security, fixture.PublisherOf(access.All),
			{Name: "viewer", Tenant: fixture.Tenant, Roles: []access.Role{access.Viewer}},
		}
		for _, actor := range append(others, access.Actor{Name: "abroad", Tenant: "other", Roles: []access.Role{access.Admin}}) {
			_, _, err := r.Connections(actor, fixture.Tenant).List(t.Context(), account.Query{})
			assert.ErrorIs(t, err, problem.ErrForbidden)
			assert.ErrorIs(t, r.Connections(actor, fixture.Tenant).Disconnect(t.Context(), id), problem.ErrForbidden)
		}
		assert.ErrorIs(t, r.Connections(fixture.Platform, "other").Disconnect(t.Context(), id), problem.ErrNotFound)
		for _, wrong := range []string{"", id[:36], id + "a", "\x00"} {
			assert.ErrorIs(t, r.admin().Disconnect(t.Context(), wrong), problem.ErrNotFound)
		}

		require.NoError(t, r.admin().Disconnect(t.Context(), id))
		r.link(user("ana"))
		latest := func(actor access.Actor) toolset.Change {
			changes, _, err := r.Admin(actor, fixture.Tenant).History(t.Context(), store.Page{Limit: 1})
			require.NoError(t, err)
			return changes[0]
		}
		c := latest(fixture.Platform)
		assert.Equal(t, "platform delete connection own/ana", fmt.Sprint(c.Actor, " ", c.Action, " ", c.Kind, " ", c.Name))
		for _, actor := range others {
			assert.NotEqual(t, toolset.KindConnection, latest(actor).Kind)
		}
	})
}

func TestManyConnectionsAreListedInPagesAndAllSwept(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const users = 300
		r := start(t)
		for i := range users {
			r.connect(user(fmt.Sprint(i)), "someone")
		}
		seen, query := map[string]bool{}, account.Query{Profile: "own", Limit: 100}
		for range users / query.Limit {
			page, next, err := r.admin().List(t.Context(), query)
			require.NoError(t, err)
			for _, c := range page {
				seen[c.Subject] = true
			}
			query.After = next
		}
		assert.Len(t, seen, users)
		assert.Empty(t, query.After)
		_, _, err := r.admin().List(t.Context(), account.Query{Profile: "none"})
		assert.ErrorIs(t, err, problem.ErrNotFound)

		r.moveTarget("https://other.test")
		time.Sleep(2 * time.Minute)
		assert.Empty(t, r.stored("account"))
	})
}

func TestAConnectionEndsWithItsProfilesTargetThoughNoEpochStarts(t *testing.T) {
	connected(t, func(t *testing.T, r *replica) {
		fixture.Rewrite(t, r.opts.Store, "auth-profile", `"clientId"`, strings.NewReplacer(`"targets":["`, `"targets":["not-`).Replace)
		assert.Empty(t, r.listed())
	})
}
