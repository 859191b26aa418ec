package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// partGroups holds the work whose cost should not depend on the size of the tenant.
func partGroups() []group {
	return []group{
		{"Saving one object", saves()},
		{"A key or a quarantine", withdrawals()},
		{"A manifest that changes one object", smallManifests()},
		{"The first request after a change", firstRequests()},
		{"A page of a list", pages()},
		{"A Portal screen", screens()},
		{"An audit filter", auditFilters()},
	}
}

// asking returns a task that needs no preparation.
func asking(name string, r func(s *site, n int) request) task {
	return task{name, func(_ context.Context, s *site, n int) (action, error) { return s.action(r(s, n)), nil }}
}

func encoded[T any](value T) string {
	data, _ := json.Marshal(value) // These are the library's own values.
	return string(data)
}

// An edit is one object of a kind, changed to hold a text.
type edit struct {
	kind, name string
	// change is given the smallest company's manifest. It returns the object, and a manifest of it alone.
	change func(m manifest.Manifest, text string) (object string, only manifest.Manifest)
}

func edits() []edit {
	return []edit{
		{"targets", company.Mapping(0), func(m manifest.Manifest, text string) (string, manifest.Manifest) {
			m.Targets[0].Label = text
			return encoded(m.Targets[0]), manifest.Manifest{Targets: m.Targets[:1]}
		}},
		{"auth-profiles", company.Mapping(0), func(m manifest.Manifest, text string) (string, manifest.Manifest) {
			m.AuthProfiles[0].Secret = text
			return encoded(m.AuthProfiles[0]), manifest.Manifest{AuthProfiles: m.AuthProfiles[:1]}
		}},
		{"policies", company.Policy(0), func(m manifest.Manifest, text string) (string, manifest.Manifest) {
			m.Policies[0].Roles = append(m.Policies[0].Roles, text)
			return encoded(m.Policies[0]), manifest.Manifest{Policies: m.Policies[:1]}
		}},
		{"mappings", company.Mapping(0), func(m manifest.Manifest, text string) (string, manifest.Manifest) {
			m.Mappings[0].Endpoints["list_account"] = mapping.Rules{Description: text}
			return encoded(m.Mappings[0]), manifest.Manifest{Mappings: m.Mappings[:1]}
		}},
		{"clients", company.Client(0), func(m manifest.Manifest, text string) (string, manifest.Manifest) {
			m.Clients[0].Prompt = text
			return encoded(m.Clients[0]), manifest.Manifest{Clients: m.Clients[:1]}
		}},
		// This is the first toolset that has the same clients at every size.
		{"toolsets", company.Toolset(2), func(m manifest.Manifest, text string) (string, manifest.Manifest) {
			m.Toolsets[2].Prompt = text
			return encoded(m.Toolsets[2]), manifest.Manifest{Toolsets: m.Toolsets[2:3]}
		}},
	}
}

func (e edit) made(s *site, n int) (text, object string, only manifest.Manifest) {
	text = fmt.Sprint("edit-", n)
	object, only = e.change(company.Company{Percent: 1, URL: s.company.URL}.Manifest(), text)
	only.Tenant = s.company.Tenant
	return text, object, only
}

func (e edit) put(s *site, n int) request {
	text, object, _ := e.made(s, n)
	return request{route: api(measured, "PUT %s/%s", e.kind, e.name), body: object, check: contains(text)}
}

func saves() (tasks []task) {
	for _, e := range edits() {
		tasks = append(tasks, asking("PUT "+e.kind, e.put))
	}
	draft := edits()[len(edits())-1]
	for _, want := range [...][2]string{{"check", `"warnings"`}, {"costs", company.Tool(2, 0)}} {
		tasks = append(tasks, asking("POST "+want[0]+" of a draft toolset", func(s *site, n int) request {
			_, object, _ := draft.made(s, n)
			return request{route: api(measured, "POST toolsets/%s/%s", draft.name, want[0]), body: object, check: contains(want[1])}
		}))
	}
	for _, kind := range [...]string{"clients", "toolsets"} {
		tasks = append(tasks, task{"Creating and deleting one of the " + kind, func(_ context.Context, s *site, n int) (action, error) {
			body := `{}`
			if kind == "toolsets" {
				_, _, only := draft.made(s, n)
				t := only.Toolsets[0]
				// Each tool leaves an orphan behind, and many would make the small tenant larger.
				t.Name, t.Mappings = "", t.Mappings[:1]
				t.Mappings[0].Include, t.Mappings[0].Overrides = t.Mappings[0].Include[:1], nil
				body = encoded(t)
			}
			return inTurn(
				s.action(request{route: api(measured, "PUT %s/transient", kind), body: body, check: contains(`"transient"`)}),
				s.action(request{route: api(measured, "DELETE %s/transient", kind)})), nil
		}})
	}
	return tasks
}

func inTurn(first, second action) action {
	return func(ctx context.Context) (time.Duration, error) {
		took, err := first(ctx)
		if err != nil {
			return 0, err
		}
		more, err := second(ctx)
		return took + more, err
	}
}

func withdrawals() []task {
	return []task{
		asking("Creating a key", func(*site, int) request { return new(key).create() }),
		{"Revoking a key", func(ctx context.Context, s *site, _ int) (action, error) {
			var k key
			err := s.do(ctx, k.create())
			return s.action(k.revoke()), err
		}},
		{"Setting a tool offline", func(ctx context.Context, s *site, _ int) (action, error) {
			return s.action(s.setOffline(measured)), s.do(ctx, s.setOnline(measured))
		}},
		{"Setting a tool online", func(ctx context.Context, s *site, _ int) (action, error) {
			return s.action(s.setOnline(measured)), s.do(ctx, s.setOffline(measured))
		}},
	}
}

// changing returns a check that a plan or an apply changes that many objects, besides tools.
func changing(want int) func([]byte) error {
	return func(body []byte) error {
		var result manifest.Result
		err := json.Unmarshal(body, &result)
		objects := 0
		for _, c := range result.Changes {
			if c.Kind != "tool" {
				objects++
			}
		}
		if err == nil && objects != want {
			return fmt.Errorf("it changes %d objects, and should change %d", objects, want)
		}
		return err
	}
}

func smallManifests() (tasks []task) {
	for _, e := range edits() {
		tasks = append(tasks, asking("Applying one of the "+e.kind, func(s *site, n int) request {
			_, _, only := e.made(s, n)
			return request{route: api(measured, "POST apply"), body: encoded(only), check: changing(1)}
		}))
	}
	return tasks
}

func firstRequests() []task {
	// afterChange has the gateway catch up first, so that it then has this change alone to read.
	afterChange := func(name string, change func(ctx context.Context, s *site, n int) (action, error)) task {
		return task{name, func(ctx context.Context, s *site, n int) (action, error) {
			if _, err := s.call(measured, s.keys[measured], 0)(ctx); err != nil {
				return nil, err
			}
			return change(ctx, s, n)
		}}
	}
	tasks := []task{
		afterChange("A call with a new key", func(ctx context.Context, s *site, _ int) (action, error) {
			var k key
			err := s.do(ctx, k.create())
			return s.call(measured, k.Secret, 0), err
		}),
		afterChange("A list after a quarantine", func(ctx context.Context, s *site, _ int) (action, error) {
			if err := s.do(ctx, s.setOnline(measured)); err != nil {
				return nil, err
			}
			_, err := s.list(company.ToolsetsPerClient * company.ToolsPerToolset)(ctx)
			return s.list(company.ToolsetsPerClient*company.ToolsPerToolset - 1), errors.Join(err, s.do(ctx, s.setOffline(measured)))
		}),
	}
	for _, e := range edits() {
		tasks = append(tasks, afterChange("A call after PUT "+e.kind, func(ctx context.Context, s *site, n int) (action, error) {
			return s.call(measured, s.keys[measured], 0), s.do(ctx, e.put(s, n))
		}))
	}
	return tasks
}

// list returns a tools/list by the first client, which must have that many tools.
func (s *site) list(tools int) action {
	return s.message(message{id: 1, key: s.keys[measured]}, func(r *result) error {
		if len(r.Tools) != tools {
			return fmt.Errorf("it has %d tools, and should have %d", len(r.Tools), tools)
		}
		return nil
	})
}

func wholeGroup() group {
	// restored undoes the edits of other tasks.
	restored := func(name string, r func(s *site, n int) request) task {
		return task{name, func(ctx context.Context, s *site, n int) (action, error) {
			err := s.restore(ctx)
			return s.action(r(s, n)), err
		}}
	}
	return group{"The whole tenant", []task{
		restored("A plan of the whole manifest", func(s *site, _ int) request {
			return request{route: api(measured, "POST plan?prune=true"), body: encoded(s.manifest()), check: changing(0)}
		}),
		restored("An export", func(s *site, _ int) request {
			return request{route: api(measured, "GET export"), check: contains(company.Toolset(s.company.Toolsets() - 1))}
		}),
		restored("An apply of the whole manifest that changes one client", func(s *site, n int) request {
			m := s.manifest()
			m.Clients[0].Prompt = fmt.Sprint("edit-", n)
			return request{route: api(measured, "POST apply?prune=true"), body: encoded(m), check: changing(1)}
		}),
		restored("An apply that moves every target", func(s *site, _ int) request {
			s.moved++
			return request{route: api(measured, "POST apply?prune=true"), body: encoded(s.manifest()), check: changing(s.company.Mappings())}
		}),
		asking("An apply that creates everything", func(s *site, n int) request {
			m := s.manifest()
			m.Tenant = tenantName(n)
			objects := 3*len(m.Mappings) + len(m.Policies) + len(m.Clients) + len(m.Toolsets)
			return request{route: api(n, "POST apply"), body: encoded(m), check: changing(objects)}
		}),
	}}
}

// restore applies the objects that edits change as the company's manifest has them.
func (s *site) restore(ctx context.Context) error {
	m := s.manifest()
	m.Targets, m.AuthProfiles, m.Policies = m.Targets[:1], m.AuthProfiles[:1], m.Policies[:1]
	m.Mappings, m.Clients, m.Toolsets = m.Mappings[:1], m.Clients[:1], m.Toolsets[2:3]
	return s.do(ctx, request{route: api(measured, "POST apply"), body: encoded(m)})
}
