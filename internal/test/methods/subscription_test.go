package methods_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestUpdatesPassBetweenAnyTwoVersions(t *testing.T) {
	t.Parallel()
	for _, version := range []string{fixture.Legacy, fixture.Modern} {
		t.Run(version, func(t *testing.T) {
			eachFront(t, version, func(t *testing.T, d *docs, c fixture.Client) {
				s := subscribe(c, readme)
				d.library.await(readme)
				d.library.update(folder, readme)
				e := s.next()
				assert.Equal(t, readme, e.Params.URI)
				assert.Equal(t, c.Version == fixture.Modern, e.Params.Meta[mcp.MetaKeySubscriptionID] == 1.0)

				require.Len(t, d.Records(), 1)
				r := d.LastRecord()
				assert.Equal(t, []any{readme, payloadlog.OutcomeOK, "a subscription"}, []any{r.Tool, r.Outcome, r.Reason})
				if c.Version == fixture.Modern {
					s.hangUp()
				} else {
					c.Ask("resources/unsubscribe", uriParam(readme))
				}
				d.library.await()
			})
		})
	}
}

func TestUpdateBelowAResourcePassesOnlyIfItCanBeRead(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, d *docs, c fixture.Client) {
		s := subscribe(c, folder, folder+"/monday")
		d.library.await(folder, folder+"/monday")
		d.library.update(payroll, folder+"-old", folder+"/monday", folder+"/tuesday")
		assert.ElementsMatch(t, []string{folder + "/monday", folder + "/tuesday"}, []string{s.updated(), s.updated()})
	})
}

func TestWithheldResourceCannotBeSubscribedTo(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	c := initialized(d.Client)
	assert.Equal(t, c.Ask("resources/read", uriParam(payroll)).Body, c.Ask("resources/subscribe", uriParam(payroll)).Body)
	assert.Equal(t, payloadlog.OutcomeDenied, d.LastRecord().Outcome)

	_, acknowledged := listenTo(d.Speaking(fixture.Modern), payroll, readme, "other:///nothing", readme)
	assert.Equal(t, []string{readme}, acknowledged)
	d.library.await(readme)
}

func TestHostsClientIsToldOfASubscriptionThatIsRefused(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	c := initialized(d.attach(server.NewMCPServer("host", "1")))
	for _, uri := range []string{payroll, "other:///nothing"} {
		assert.Equal(t, `"resource '`+uri+`' not found: resource not found"`, member(t, c.Ask("resources/subscribe", uriParam(uri)), "message"))
	}
	assert.Len(t, d.Records(), 2)
}

func TestQuarantineEndsASubscription(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, d *docs, c fixture.Client) {
		s := subscribe(c, readme, folder)
		d.library.await(readme, folder)
		d.Quarantine(d.ToolID(readme))
		d.library.update(readme, folder)
		assert.Equal(t, folder, s.updated())
		d.library.await(folder)
	})
}

func TestRevocationEndsASubscriptionAndItsStream(t *testing.T) {
	t.Parallel()
	for _, version := range []string{fixture.Legacy, fixture.Modern} {
		d := newDocs(t, version)
		s := subscribe(initialized(d.Speaking(version)), readme)
		d.library.await(readme)
		d.Revoke()
		d.library.update(readme)
		assert.Empty(t, s.next().Method, "the stream ends, with the result of a subscriptions/listen")
		d.library.await()
	}
}

func TestUpdateIsDecidedWithTheCallersPresentClaims(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	fixture.Put(t, d.Config.Policies(), access.Policy{Name: "readers", Roles: []string{"reader"}})
	fixture.Edit(t, d.Config.Toolsets(), "docs", func(s *toolset.Toolset) {
		s.Mappings[0].Overrides = map[string]toolset.Override{"resource:" + readme: {Policy: new("readers")}}
	})
	var role atomic.Value
	role.Store("reader")
	d.Serve(mcpgov.HandlerOptions{Authenticate: func(*http.Request, string) (access.Caller, error) {
		caller := fixture.Helpdesk
		caller.Subject, caller.Claims.Roles = "ann", []string{role.Load().(string)}
		return caller, nil
	}})
	s := subscribe(d.Connect("").Speaking(fixture.Modern), readme, folder)
	d.library.await(readme, folder)
	role.Store("guest")
	d.library.update(readme, folder)
	assert.Equal(t, folder, s.updated())
}

func TestSubscriptionFollowsItsSessionsStreamToAnyReplica(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	here := initialized(d.Client)
	there := d.elsewhere(here)
	first := get(there)
	assert.Equal(t, `{"jsonrpc":"2.0","id":1,"result":{}}`+"\n", here.Ask("resources/subscribe", uriParam(readme)).Body)
	d.library.await(readme)
	d.library.update(readme)
	assert.Equal(t, readme, first.updated())

	first.hangUp()
	d.library.awaitStreams(0)
	second := get(here)
	d.library.await(readme)
	d.library.update(readme)
	assert.Equal(t, readme, second.updated())

	there.Ask("resources/subscribe", uriParam(folder))
	d.library.await(readme, folder)
	there.Ask("resources/unsubscribe", uriParam(readme))
	d.library.update(readme, folder)
	assert.Equal(t, folder, second.updated())

	there.Do(there.Raw(http.MethodDelete, ""))
	assert.Zero(t, second.next())
	d.library.await()
}

func TestStreamsOfOneKeyOnTwoReplicasBothGetUpdates(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	here := d.Speaking(fixture.Modern)
	first := subscribe(here, readme)
	d.library.await(readme)
	second := subscribe(d.elsewhere(here), readme)
	d.library.await(readme, readme)
	d.library.update(readme)
	assert.Equal(t, []string{readme, readme}, []string{first.updated(), second.updated()})

	second.hangUp()
	d.library.await(readme)
}

func TestResourceCountsAsUpdatedAfterItsServersSessionWasLost(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	s := subscribe(initialized(d.Client), readme)
	d.library.await(readme)
	d.library.change(func() { clear(d.library.listeners) })
	d.library.CloseClientConnections()
	assert.Equal(t, readme, s.updated())
	d.library.await(readme)
}

func TestSubscriptionsHaveALimit(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	var uris []string
	for i := range 101 {
		uris = append(uris, fmt.Sprintf("%s/%d", folder, i))
	}
	_, acknowledged := listenTo(d.Speaking(fixture.Modern), uris...)
	assert.Equal(t, uris[:100], acknowledged)

	c := initialized(d.Client)
	subscribe(c, uris[:100]...)
	assert.Contains(t, c.Ask("resources/subscribe", uriParam(uris[100])).Body, "limit of 100 subscriptions")
	assert.Contains(t, d.Ask("resources/subscribe", uriParam(readme)).Body, "needs a session")
}

func TestInterceptorDecidesASubscriptionAndCannotBeBypassedByIt(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy, func(next mcpgov.CallFunc) mcpgov.CallFunc {
		return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) {
			call.Arguments = []byte(`{"name":"monday"}`)
			return next(ctx, call)
		}
	})
	_, acknowledged := listenTo(d.Speaking(fixture.Modern), folder+"/monday", folder+"/tuesday")
	assert.Equal(t, []string{folder + "/monday"}, acknowledged)
}

func TestWhatAServerSaysOutsideACallReachesTheConnectionsStream(t *testing.T) {
	t.Parallel()
	for _, attached := range []bool{false, true} {
		d := newDocs(t, fixture.Legacy)
		c := d.Client
		if attached {
			c = d.attach(server.NewMCPServer("host", "1"))
		}
		c = initialized(c)
		c.Ask("logging/setLevel", `"level":"warning"`)
		require.Contains(t, c.CallTool("docs-find", "{}").Body, "found")
		if !attached {
			c = d.elsewhere(c)
		}
		s := get(c)
		// The server may still be writing to the stream that the call had.
		require.Eventually(t, func() bool {
			d.library.log("info", "idle")
			d.library.log("error", "disk full")
			return len(s.events) > 0
		}, 3*fixture.Patience, 50*time.Millisecond)
		d.library.send(`"id":"r","method":"roots/list"`)
		question := s.next()
		for ; question.ID == nil; question = s.next() {
			assert.Equal(t, "disk full", question.Params.Data)
		}
		assert.Equal(t, "roots/list", question.Method)
		c.Do(c.Raw(http.MethodPost, `{"jsonrpc":"2.0","id":`+string(question.ID)+`,"result":{"roots":[{"uri":"file:///home"}]}}`))
		assert.JSONEq(t, `{"roots":[{"uri":"file:///home"}]}`, fixture.Receive(t, d.library.answers))
	}
}

func TestLogLinesOutsideCallsStopOnceAnyToolOfTheServerHidesFields(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	c := initialized(d.Client)
	c.Ask("resources/read", uriParam(readme))
	d.library.awaitStreams(0)
	get(c)
	d.library.awaitStreams(1)
	fixture.Edit(t, d.Config.Mappings(), "docs", func(m *mapping.Mapping) { m.Endpoints = map[string]mapping.Rules{"find": fixture.Hiding("ssn")} })
	d.library.awaitStreams(0)
}
