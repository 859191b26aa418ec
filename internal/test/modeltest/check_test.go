package modeltest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
)

// checkRegistry holds Security's view of the tenant to the model, and learns the
// UUIDs of new tools. So a tool must keep its UUID, and no other may be given it.
func (m site) checkRegistry() {
	rows, _, err := m.gateway.Oversight(actor("checker", m.name, access.Security), m.name).Tools(m.t.Context(), oversight.Query{})
	require.NoError(m.t, err)
	require.Len(m.t, rows, len(m.tools), "the registry's rows")
	for _, row := range rows {
		i := slices.IndexFunc(m.tools, func(t *tool) bool { return t.id == row.ID })
		if i < 0 {
			t := m.tool(m.publisher(row.Publisher), origin{m.mappings[row.Mapping], row.Endpoint})
			require.True(m.t, t != nil && t.id == "", "a new UUID where the model has no new tool: %+v", row)
			t.id, i = row.ID, slices.Index(m.tools, t)
		}
		t := m.tools[i]
		want := oversight.Tool{
			Tenant: m.name, ID: t.id, Name: t.name, Mapping: t.mapping.ref(), Endpoint: t.key,
			Publisher: registry.Publisher{Kind: t.publisher.is.kind, Name: t.publisher.name},
			Rules:     t.inForce().named(), Active: t.active,
			Duplicate: len(m.sameName(t)) > 0, Orphan: t.publisher.deleted, Quarantined: m.offline(t),
			Operation: row.Operation, Blocked: row.Blocked, RequiredPolicy: row.RequiredPolicy, Quarantine: row.Quarantine, Quarantines: len(m.covering(t)),
		}
		if want != row {
			require.Equal(m.t, want, row, "the row of %s", m.label(t))
		}
		require.Equal(m.t, t.held || t.active && t.mapping != nil && t.blocked(), row.Blocked != "", "whether %s is blocked: %q", m.label(t), row.Blocked)
		m.seen.note(clashLeft, want.Duplicate)
		m.seen.note(clashWithParked, want.Duplicate && want.Quarantined && m.listedName(t) == t.name)
		m.seen.note(overlongName, t.active && len(t.name) > maxToolName)
	}
}

// A caller is someone who lists and calls. Its client is nil unless it is to be let in.
type caller struct {
	access.Caller
	client *object[standing]
	roles  []string
}

func (c caller) String() string {
	return fmt.Sprintf("client %q with %v, by key: %t", c.Client, c.roles, c.KeyID != "")
}

// callers returns those whom a host vouches for, then the holder of each key.
func (m site) callers() (all []caller) {
	add := func(c access.Caller, client *object[standing], roles []string, works bool) {
		if !works || client == nil || client.deleted || !client.is.active {
			client = nil
		}
		all = append(all, caller{c, client, roles})
	}
	for _, name := range clientNames() {
		for _, person := range []struct{ subject, role string }{{"", "red"}, {"ana", "blue"}} {
			roles := []string{person.role}
			add(access.Caller{Tenant: m.name, Client: name, Subject: person.subject, Claims: access.Claims{Roles: roles}}, m.clients[name], roles, true)
		}
	}
	for _, k := range m.keys {
		// A caller that was kept from earlier must not keep its old claims.
		kept := access.Caller{Tenant: m.name, KeyID: k.id, Client: k.client.name, Claims: access.Claims{Roles: []string{"red", "blue"}}}
		add(kept, k.client, k.roles, !k.expired && !k.revoked && !k.deleted)
	}
	return all
}

func (m site) checkKeys() {
	ctx, callers := m.t.Context(), m.callers()
	for i, k := range m.keys {
		got, err := m.gateway.Authenticate(ctx, m.name, k.secret)
		if client := callers[len(callers)-len(m.keys)+i].client; client == nil {
			require.ErrorIs(m.t, err, mcpgov.ErrUnauthenticated, "key %d", i)
			m.seen.note(keyStopped, true)
		} else {
			require.NoError(m.t, err, "key %d", i)
			require.Equal(m.t, client.name, got.Client, "the client of key %d", i)
		}
		_, err = m.gateway.Authenticate(ctx, m.other.name, k.secret)
		require.ErrorIs(m.t, err, mcpgov.ErrUnauthenticated, "key %d in the other tenant", i)
	}
}

// checkList holds a gateway's list to the model, and returns it.
func (m site) checkList(g *mcpgov.Gateway, hasFunctions bool, c caller, only string) []mcpgov.Tool {
	list, err := g.List(m.t.Context(), c.Caller, only)
	if c.client == nil {
		require.ErrorIs(m.t, err, mcpgov.ErrUnauthenticated, "the list of %v", c)
		return nil
	}
	require.NoError(m.t, err, "the list of %v", c)
	var want, got []string
	for name, t := range m.entitled(c.client, c.roles, only) {
		switch {
		case m.offline(t):
		case t.mapping != nil:
			want = append(want, name+": "+fmt.Sprint(m.name, t.mapping.is.endpoints[t.key]))
		case hasFunctions:
			want = append(want, name+": ")
		}
	}
	for _, t := range list {
		got = append(got, t.Name+": "+t.Description)
	}
	slices.Sort(want)
	slices.Sort(got)
	require.Equal(m.t, want, got, "the list of %v, in view %q", c, only)
	return list
}

// checkCalls calls whatever a tool is or was called. Exactly the listed names
// must lead outside, each to its own operation, unless they wait for approval.
func (m site) checkCalls(c caller, only string) {
	list := m.checkList(m.gateway, true, c, only)
	entitled := m.entitled(c.client, c.roles, only)
	tried := map[string]bool{}
	for _, t := range slices.Concat(m.tools, m.cleared) {
		tried[t.name], tried[m.listedName(t)] = true, true
	}
	if len(m.other.tools) > 0 {
		tried[m.other.tools[0].id] = true
	}
	for _, name := range slices.Sorted(maps.Keys(tried)) {
		result, err := m.gateway.Call(m.t.Context(), c.Caller, mcpgov.Request{Toolset: only, Tool: name, Arguments: json.RawMessage(arguments)})
		t, arrived := entitled[name], m.outside.take()
		listed := slices.ContainsFunc(list, func(t mcpgov.Tool) bool { return t.Name == name })
		held := listed && err == nil && len(t.deciders()) > 0 && !m.checkHeldCall(c, t, result)
		require.Equal(m.t, listed && !held, len(arrived) > 0, "%s is listed for %v, and not held, exactly if a call is sent: %v", name, c, arrived)
		switch {
		case held:
		case c.client == nil:
			require.ErrorIs(m.t, err, mcpgov.ErrUnauthenticated, "%v calls %s", c, name)
		case t == nil:
			require.ErrorIs(m.t, err, mcpgov.ErrUnknownTool, "%v calls %s", c, name)
		case m.offline(t):
			require.NoError(m.t, err, "%v calls %s", c, name)
			require.Equal(m.t, payloadlog.OutcomeQuarantined, result.Outcome, "%v calls %s", c, name)
			m.seen.note(callOffline, true)
		default:
			require.NoError(m.t, err, "%v calls %s", c, name)
			require.False(m.t, result.IsError(), "%v calls %s: %s", c, name, result.Text)
			require.Equal(m.t, []string{t.arrival(m.name)}, arrived, "%v calls %s", c, name)
			m.seen.note(callSent, t.mapping != nil)
			m.seen.note(functionCalled, t.mapping == nil)
			m.seen.note(callWithCredential, t.inForce().profile != nil)
			m.seen.note(callByKey, c.KeyID != "")
			m.seen.note(callByUUID, name == t.id)
		}
	}
}

// checkReplicas compares the gateways that have caught up step by step with one
// that starts now: before it is given the functions, and after.
func (m site) checkReplicas() {
	revision := m.stored[m.name].revision
	m.seen.note(replicaBehind, m.replicaAt[m.name] > 0 && revision > m.replicaAt[m.name]+1)
	m.replicaAt[m.name] = revision

	fresh := m.start()
	for _, c := range m.callers() {
		require.Equal(m.t, m.checkList(fresh, false, c, ""), m.checkList(m.replica, false, c, ""), "the replica's list for %v", c)
	}
	for _, name := range m.exposures.names() {
		p := m.exposures[name].is
		var clients []string
		for _, c := range p.clients {
			clients = append(clients, c.ref())
		}
		require.NoError(m.t, fresh.Expose(m.t.Context(), actor("host", m.name, access.Admin), m.name,
			registry.Exposure{Name: name, Clients: clients, Policy: p.policy.ref()}, m.outside.functions(m.name, name, p.functions)...))
	}
	m.requireUnchanged(m.name, "after a start that exposes the same functions")
	for _, c := range m.callers() {
		require.Equal(m.t, m.checkList(fresh, true, c, ""), m.checkList(m.gateway, true, c, ""), "the gateway's list for %v", c)
	}
}
