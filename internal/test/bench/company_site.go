package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
)

// The tenants of a site, by number.
const (
	measured = iota
	// neighbour is the smallest company, at every site.
	neighbour
)

// A site is a gateway with a database of its own, which holds a company and its neighbour.
type site struct {
	*process
	company company.Company
	records int
	// smallPercent is the size of the smaller of the two companies.
	smallPercent int
	// moved counts the applies that have changed every target's URL.
	moved int
	// ids holds tools' UUIDs, by tenant and name.
	ids [2]map[string]string
	// cursors are those of late pages, by request.
	cursors map[string]string
	counter atomic.Int64

	// coldStart is the time of the first call, and loaded the memory after it.
	coldStart time.Duration
	loaded    Memory
	// postgres is nil on SQLite.
	postgres *serverMeter
}

// site starts one, with a company of the given size and that many audit records.
func (t *trial) site(ctx context.Context, in storage, percent, records int) (*site, error) {
	backend, err := t.start(ctx, Spec{Kind: backendKind})
	if err != nil {
		return nil, err
	}
	s := &site{
		company: company.Company{Tenant: tenantName(measured), Percent: percent, URL: backend.url + "/v0"},
		records: records, smallPercent: t.smallPercent(), cursors: map[string]string{},
	}
	s.counter.Store(time.Now().Unix() % 1e6 * 1e3) // A database that -data has kept holds what an earlier run saved.
	spec, keys, err := t.prepareDatabase(ctx, in, s)
	if err != nil {
		return nil, err
	}
	spec.Kind, spec.Backend, spec.Portal = gatewayKind, backend.url, true
	if s.process, err = t.start(ctx, spec); err != nil {
		return nil, err
	}
	s.keys = keys
	if in == inPostgres {
		conn, err := pgx.Connect(ctx, os.Getenv(postgresVariable))
		if err != nil {
			return nil, err
		}
		t.cleanups = append(t.cleanups, func() error { return conn.Close(context.Background()) })
		s.postgres = &serverMeter{conn: conn, application: spec.Schema, used: map[int32]time.Duration{}}
	}
	if s.coldStart, err = s.call(measured, s.keys[measured], 0)(ctx); err != nil {
		return nil, err
	}
	if s.loaded, err = s.memory(); err != nil {
		return nil, err
	}
	return s, s.awaitUsage(ctx)
}

// awaitUsage returns once the stored records are counted, which would otherwise go on during the measurements.
func (s *site) awaitUsage(ctx context.Context) error {
	for {
		var report struct{ Incomplete bool }
		if err := s.do(ctx, request{route: api(measured, "GET usage?by=toolset&limit=1"), check: into(&report)}); err != nil || !report.Incomplete {
			return err
		}
	}
}

// next returns a number that it has not returned before.
func (s *site) next() int { return int(s.counter.Add(1)) }

// manifest returns the company's, with the targets where they are.
func (s *site) manifest() manifest.Manifest {
	c := s.company
	c.URL = fmt.Sprint(s.Backend, "/v", s.moved%2)
	return c.Manifest()
}

// A usage is CPU time so far.
type usage struct{ gateway, database time.Duration }

func (s *site) usage(ctx context.Context) (u usage, err error) {
	if s.postgres != nil {
		if u.database, err = s.postgres.cpu(ctx); err != nil {
			return u, err
		}
	}
	u.gateway, err = s.cpu()
	return u, err
}

// A serverMeter adds up the CPU time of the PostgreSQL processes that serve one gateway.
type serverMeter struct {
	conn        *pgx.Conn
	application string
	// used is by process, and is empty if the server is on another machine.
	used map[int32]time.Duration
}

func (m *serverMeter) cpu(ctx context.Context) (total time.Duration, err error) {
	rows, _ := m.conn.Query(ctx, `SELECT pid FROM pg_stat_activity WHERE application_name = $1`, m.application)
	pids, err := pgx.CollectRows(rows, pgx.RowTo[int32])
	for _, pid := range pids {
		if used, found := postgresCPU(pid); found {
			m.used[pid] = used
		}
	}
	for _, used := range m.used {
		total += used
	}
	return total, err
}

// roleHeader names the role of whoever makes a request to the Portal.
const roleHeader = "X-Role"

// actorOf lets anyone in. The publisher manages the first toolset.
func actorOf(r *http.Request) (access.Actor, error) {
	role := access.Role(r.Header.Get(roleHeader))
	if role == "" {
		return operator(), nil
	}
	return access.Actor{Name: string(role), Tenant: tenantName(measured), Roles: []access.Role{role}, Toolsets: []string{company.Toolset(0)}}, nil
}

// A request is one to the Portal or the admin API.
type request struct {
	// role is empty for the operator.
	role access.Role
	// route is a method and a path.
	route, body string
	// check may be nil, if success is enough.
	check func(body []byte) error
}

// api returns the route of a method and a path below a tenant's part of the admin API.
func api(tenant int, route string, args ...any) string {
	method, path, _ := strings.Cut(fmt.Sprintf(route, args...), " ")
	return method + " /admin/api/v1/tenants/" + tenantName(tenant) + "/" + path
}

// into returns a check that decodes the answer.
func into[T any](value *T) func([]byte) error {
	return func(body []byte) error { return json.Unmarshal(body, value) }
}

func (s *site) action(r request) action {
	return func(ctx context.Context) (time.Duration, error) {
		var body bytes.Buffer
		method, path, _ := strings.Cut(r.route, " ")
		took, err := s.exchange(ctx, method, path, http.Header{roleHeader: {string(r.role)}}, r.body, &body)
		if err == nil && r.check != nil {
			err = wrong(r.check(body.Bytes()), &body)
		}
		if err != nil {
			return 0, fmt.Errorf("%s: %w", r.route, err)
		}
		return took, nil
	}
}

// do makes requests that are not measured.
func (s *site) do(ctx context.Context, requests ...request) error {
	for _, r := range requests {
		if _, err := s.action(r)(ctx); err != nil {
			return err
		}
	}
	return nil
}

// call returns a call of a tool of the first toolset. Tool 0 reads, and tool 1 writes.
func (s *site) call(tenant int, key string, tool int) action {
	m := message{id: 1, tenant: tenant, key: key, tool: company.Tool(0, tool), arguments: [...]string{`{}`, `{"name":"Example"}`}[tool]}
	return s.message(m, func(r *result) error {
		if r.IsError || !bytes.Contains(r.Structured, []byte(accounts)) {
			return errNotThePage
		}
		return nil
	})
}

func (s *site) message(m message, check func(*result) error) action {
	return func(ctx context.Context) (time.Duration, error) {
		var body bytes.Buffer
		took, err := s.send(ctx, m, &body)
		if err != nil {
			return 0, err
		}
		r, err := decode(body.Bytes(), m.id)
		if err == nil {
			err = check(r)
		}
		return took, wrong(err, &body)
	}
}

// A key is what the admin API says of a new one.
type key struct{ ID, Secret string }

// create returns a request for a key of the first client, which may use the first toolset.
func (k *key) create() request {
	return request{route: api(measured, "POST clients/%s/keys", company.Client(0)), body: fmt.Sprintf(`{"roles":[%q]}`, company.Policy(0)), check: into(k)}
}

func (k *key) revoke() request {
	return request{route: api(measured, "POST clients/%s/keys/%s/revoke", company.Client(0), k.ID), check: contains(`"revokedAt"`)}
}

// refused returns an error unless the key no longer works.
func (s *site) refused(ctx context.Context, k key) error {
	_, err := s.call(measured, k.Secret, 0)(ctx)
	if status, _ := errors.AsType[statusError](err); status != http.StatusUnauthorized {
		return fmt.Errorf("a revoked key was not refused: %w", cmp.Or(err, errors.New("its call succeeded")))
	}
	return nil
}

// spareTool is the one that tasks set offline.
func spareTool() string { return company.Tool(0, 5) }

func (s *site) setOffline(tenant int) request {
	return request{route: api(tenant, "PUT oversight/tools/%s/quarantine", s.ids[tenant][spareTool()]), body: `{"reason":"benchmark"}`}
}

func (s *site) setOnline(tenant int) request {
	return request{route: api(tenant, "DELETE oversight/tools/%s/quarantine", s.ids[tenant][spareTool()])}
}
