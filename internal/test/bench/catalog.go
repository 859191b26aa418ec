package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// toolsets is how many of them hold a tenant's tools, unless a scenario adds some.
	toolsets   = 10
	clientName = "assistant"
	targetName = "orders"
)

// A Layout describes a catalog. Each toolset has a mapping, a policy and a role of its own.
type Layout struct {
	Tenants, Sets, PerSet int
	Variant               Variant
	Capture               bool
	// Writes leaves out the hint that the tools only read.
	Writes bool
	// ResultLimit is that of every toolset.
	ResultLimit int
}

func (l Layout) size() int { return l.Tenants * l.Sets * l.PerSet }

// tool returns the tool of the nth call. Calls move from tenant to tenant and from
// toolset to toolset, and reach every tool before they repeat one.
func (l Layout) tool(n int) tool {
	return tool{tenant: n % l.Tenants, set: n / l.Tenants % l.Sets, index: n / l.Tenants / l.Sets % l.PerSet, variant: l.Variant}
}

// roles returns the roles that admit a caller to every toolset.
func (l Layout) roles() []string {
	roles := make([]string, l.Sets)
	for set := range roles {
		roles[set] = setName(set)
	}
	return roles
}

func operator() access.Actor {
	return access.Actor{Name: "bench", Tenant: access.All, Roles: []access.Role{access.Admin, access.Security}}
}

func put[T any](ctx context.Context, c toolset.Collection[T], value T) error {
	_, err := c.Put(ctx, value)
	return err
}

func target(backend string) mapping.Target {
	return mapping.Target{Name: targetName, URL: backend + correlated}
}

// publish fills an empty store.
func (l Layout) publish(ctx context.Context, st store.Store, backend string) error {
	for tenant := range l.Tenants {
		err := toolset.NewAdmin(st, operator(), tenantName(tenant)).Atomically(ctx, func(admin *toolset.Admin) error {
			err := errors.Join(
				put(ctx, admin.Targets(), target(backend)),
				put(ctx, admin.AuthProfiles(), mapping.AuthProfile{Name: targetName, Type: mapping.Bearer, Secret: "token", Targets: []string{targetName}}),
				put(ctx, admin.Clients(), clientapp.Client{Name: clientName}),
			)
			for set := 0; set < l.Sets && err == nil; set++ {
				err = l.publishSet(ctx, admin, tenant, set)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l Layout) publishSet(ctx context.Context, admin *toolset.Admin, tenant, set int) error {
	name := setName(set)
	m := mapping.Mapping{Name: name, API: &mapping.API{}, Endpoints: map[string]mapping.Rules{}}
	for index := range l.PerSet {
		t := tool{tenant, set, index, l.Variant}
		stated := t.rules()
		stated.Hints.ReadOnly = new(!l.Writes)
		m.Endpoints[t.key()] = stated
		m.API.Endpoints = append(m.API.Endpoints, mapping.Endpoint{
			Key: t.key(), Description: t.description(),
			Input: json.RawMessage(t.inputSchema()), Output: json.RawMessage(t.outputSchema()),
			REST: &mapping.REST{Method: http.MethodPost, Path: t.path(), Body: &mapping.Body{ContentTypes: []string{"application/json"}}},
		})
	}
	return errors.Join(
		put(ctx, admin.Mappings(), m),
		put(ctx, admin.Policies(), access.Policy{Name: name, Roles: []string{name}}),
		put(ctx, admin.Toolsets(), toolset.Toolset{
			Name:        name,
			PayloadLog:  payloadlog.Config{Enabled: l.Capture},
			ResultLimit: l.ResultLimit,
			Correlation: correlation.Policy{Strategy: correlation.Both},
			Mappings:    []toolset.Binding{{Mapping: name, Target: targetName, Auth: targetName, Policy: name, Include: []string{toolset.AllEndpoints}}},
			Clients:     []toolset.Assignment{{Client: clientName}},
		}),
	)
}

// database returns the path of a new SQLite file that holds the catalog. It is a
// copy of the one in the data directory, which so never holds a run's keys or records.
func (b *bench) database(ctx context.Context, l Layout, backend string) (string, error) {
	original := filepath.Join(b.data, fmt.Sprintf("catalog-%dx%dx%d%s-capture-%t-writes-%t-limit-%d.db", l.Tenants, l.Sets, l.PerSet, l.Variant, l.Capture, l.Writes, l.ResultLimit))
	_, err := os.Stat(original)
	if errors.Is(err, fs.ErrNotExist) {
		err = build(ctx, l, original, backend)
	}
	if err != nil {
		return "", err
	}
	path, err := copyInto(b.scratch, original)
	if err != nil {
		return "", err
	}
	return path, withSQLite(ctx, path, func(st store.Store) (err error) {
		for tenant := 0; tenant < l.Tenants && err == nil; tenant++ {
			err = put(ctx, toolset.NewAdmin(st, operator(), tenantName(tenant)).Targets(), target(backend))
		}
		return err
	})
}

// build leaves a whole catalog at path, or nothing.
func build(ctx context.Context, l Layout, path, backend string) error {
	if l.Tenants > 1 {
		log.Printf("publishing %d tools; -data keeps them for the next run", l.size())
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), "unfinished")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	unfinished := filepath.Join(dir, "catalog.db")
	if err := withSQLite(ctx, unfinished, func(st store.Store) error { return l.publish(ctx, st, backend) }); err != nil {
		return err
	}
	return os.Rename(unfinished, path)
}

func withSQLite(ctx context.Context, path string, use func(store.Store) error) error {
	st, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	return errors.Join(use(st), st.Close())
}

// copyInto syncs the copy, so that the disk is not still writing it during a round.
func copyInto(dir, path string) (string, error) {
	from, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer from.Close()
	to, err := os.CreateTemp(dir, "*.db")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, from)
	return to.Name(), errors.Join(err, to.Sync(), to.Close())
}
