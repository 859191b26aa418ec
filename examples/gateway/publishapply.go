package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// sourcePath is where in its manifest a publication asks an MCP server.
const sourcePath = "mappings[0].source"

func publisher() access.Actor {
	return access.Actor{Name: "publish", Tenant: access.All, Roles: []access.Role{access.Admin}}
}

// offer publishes the API, and returns what to tell whoever ran the command.
func (p *publication) offer(ctx context.Context, gateway *mcpgov.Gateway, ring keyring) (offer, error) {
	if err := p.apply(ctx, gateway); err != nil {
		return offer{}, err
	}
	if broken := slices.Compact(slices.Sorted(slices.Values(p.broken))); len(broken) > 0 {
		p.notef("This run has removed or broken %d of the last one's tools, such as %s.", len(broken), broken[0])
	}
	key, err := p.key(ctx, gateway, ring)
	return offer{name: p.name, tenant: p.tenant, key: key, notes: p.notes}, err
}

// apply saves the objects as -config would: what someone else has changed since is left alone.
func (p *publication) apply(ctx context.Context, gateway *mcpgov.Gateway) error {
	admin := gateway.Admin(publisher(), p.tenant)
	if err := p.checkName(ctx, admin); err != nil {
		return err
	}
	endpoints, err := p.endpoints(ctx, gateway)
	if errors.Is(err, problem.ErrNotFound) { // Someone has renamed or deleted the mapping, as a note says.
		return nil
	} else if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(endpoints), func(e starter.Endpoint) bool { return p.readOnly && !e.ReadOnly })
	if len(chosen) == 0 && p.readOnly {
		return errors.New("no endpoint is known to be read-only, so -read-only leaves nothing to publish")
	}
	t := starter.Toolset(admin, toolset.Binding{Mapping: p.name, Target: p.name, Auth: p.profileName()}, chosen)
	t.Clients = []toolset.Assignment{{Client: p.name}}
	p.manifest.Toolsets = []manifest.Toolset{{Toolset: t}}
	if err := p.sync(ctx, gateway); err != nil {
		return err
	}
	return p.describe(ctx, admin, endpoints)
}

// endpoints returns those that the toolset is made of. A first run stores nothing to learn them, so that
// it leaves nothing behind if it fails. A later one goes by the mapping as stored, which an admin may have changed.
func (p *publication) endpoints(ctx context.Context, gateway *mcpgov.Gateway) (endpoints []starter.Endpoint, _ error) {
	admin := gateway.Admin(publisher(), p.tenant)
	earlier, _, err := admin.FindChanges(ctx, toolset.ChangeQuery{Kind: toolset.KindMapping, Name: p.name, Actor: publisher().Name, Limit: 1})
	if err != nil {
		return nil, err
	}
	if len(earlier) > 0 {
		if err := p.sync(ctx, gateway); err != nil {
			return nil, err
		}
		p.manifest.Mappings[0].Source = nil
		return starter.Endpoints(ctx, admin, p.name)
	}
	api := p.described
	if api == nil {
		var profile *mapping.AuthProfile
		if p.secret != "" {
			profile = &p.manifest.AuthProfiles[0].AuthProfile
		}
		if api, err = gateway.DiscoverAt(ctx, publisher(), p.tenant, p.manifest.Targets[0].Target, profile); err != nil {
			return nil, p.refusal(problem.List{{Path: sourcePath, Message: err.Error()}})
		}
	}
	_, err = manifest.PlanFunc(ctx, gateway, publisher(), p.tenant, func(admin *toolset.Admin) (err error) {
		if _, err = admin.Mappings().Put(ctx, mapping.Mapping{Name: p.name, API: api}); err == nil {
			endpoints, err = starter.Endpoints(ctx, admin, p.name)
		}
		return err
	})
	return endpoints, err
}

// checkName refuses to take over what was not made by publishing this API.
func (p *publication) checkName(ctx context.Context, admin *toolset.Admin) error {
	kinds := []toolset.Kind{toolset.KindMapping, toolset.KindTarget, toolset.KindClient, toolset.KindToolset}
	if p.secret != "" {
		kinds = append(kinds, toolset.KindAuthProfile)
	}
	for _, kind := range kinds {
		var failed error
		changedBy := func(actor string) bool {
			changes, _, err := admin.FindChanges(ctx, toolset.ChangeQuery{Kind: kind, Name: p.name, Actor: actor, Limit: 1})
			failed = cmp.Or(failed, err)
			return len(changes) > 0
		}
		_, _, err := admin.ToolsetsUsing(ctx, kind, p.name, toolset.Query{Limit: 1})
		if kind == toolset.KindToolset {
			_, err = admin.Toolsets().Get(ctx, p.name)
		}
		if errors.Is(err, problem.ErrNotFound) {
			continue
		}
		others := changedBy(configActor) || !changedBy(publisher().Name)
		if err := cmp.Or(err, failed); err != nil {
			return err
		} else if others {
			return fmt.Errorf("tenant %q has a %s %q that is not -publish's own: add -name with another", p.tenant, kind, p.name)
		}
	}
	if p.named {
		return nil
	}
	other, err := p.otherAPI(ctx, admin)
	if errors.Is(err, problem.ErrNotFound) {
		return nil
	} else if err != nil || other == "" {
		return err
	}
	return fmt.Errorf("%q is the name of %s already: add -name %[1]s to replace that, or -name with another to publish both", p.name, other)
}

// otherAPI describes what an earlier run has published under the name, unless that is this API.
// Titles, files and hosts are often alike, so two APIs may come to one name.
func (p *publication) otherAPI(ctx context.Context, admin *toolset.Admin) (string, error) {
	stored, err := admin.API(ctx, p.name)
	if err != nil {
		return "", err
	}
	if p.described != nil {
		isStored := func(e mapping.Endpoint) bool {
			return slices.ContainsFunc(stored.Endpoints, func(s mapping.Endpoint) bool { return s.Key == e.Key })
		}
		if stored.Title != p.described.Title {
			return fmt.Sprintf("the API %q", stored.Title), nil
		} else if !slices.ContainsFunc(p.described.Endpoints, isStored) {
			return "an API with none of these endpoints", nil
		}
		return "", nil
	}
	// A server is known by its address, unless someone else has moved the target.
	target, err := admin.Targets().Get(ctx, p.name)
	if err != nil || cmp.Or(target.URL, target.Command) == p.target {
		return "", err
	}
	last, _, err := admin.FindChanges(ctx, toolset.ChangeQuery{Kind: toolset.KindTarget, Name: p.name, Limit: 1})
	if len(last) == 0 || last[0].Actor != publisher().Name {
		return "", err
	}
	return cmp.Or(ifAny("the command %q", target.Command), "the API at "+target.URL), nil
}

func (p *publication) sync(ctx context.Context, gateway *mcpgov.Gateway) error {
	results, err := manifest.Sync(ctx, gateway, publisher(), p.manifest)
	if failed, ok := errors.AsType[*manifest.SyncError](err); ok {
		return p.refusal(failed.Err)
	} else if err != nil {
		return err
	}
	for _, c := range results[0].Changes {
		if c.Breaking {
			p.broken = append(p.broken, c.Name)
		}
	}
	for _, w := range results[0].Warnings {
		if w.Kind == manifest.LeftAlone { // Its second sentence is about manifests.
			w.Message, _, _ = strings.Cut(w.Message, " It follows the manifest")
		}
		if w.Kind != manifest.Skipped && !slices.Contains(p.notes, w.Message) { // Every run lists those, and not only the first.
			p.notes = append(p.notes, w.Message)
		}
	}
	return nil
}

// refusal words the faults of the manifest, which whoever ran the command has never seen.
func (p *publication) refusal(err error) error {
	problems, ok := errors.AsType[problem.List](err)
	var hint string
	switch unasked := ok && p.described == nil && problems[0].Path == sourcePath; {
	case unasked && p.manifest.Targets[0].Command != "":
		hint = "Check the command of -stdio. What it wrote is in the log above."
	case unasked && p.secret == "":
		hint = "Check -target. If the server wants a credential, add -secret NAME."
	case unasked:
		hint = "Check -target, -auth and the secret's value."
	case ok && len(p.name) > starter.MaxName && problems[0].Path == "toolsets[0].mappings[0].include":
		hint = fmt.Sprintf("A -name of up to %d characters leaves room for any endpoint's.", starter.MaxName)
	default:
		return explain("-publish "+p.file, err)
	}
	return fmt.Errorf("%s\n%s", problems[0].Message, hint)
}

// describe puts before the notes what is published now, whoever chose it.
func (p *publication) describe(ctx context.Context, admin *toolset.Admin, endpoints []starter.Endpoint) error {
	t, err := admin.Toolsets().Get(ctx, p.name)
	if errors.Is(err, problem.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	m, err := admin.Mappings().Get(ctx, p.name)
	if err != nil {
		return err
	}
	var included, writing int
	for _, b := range t.Mappings {
		for _, e := range endpoints {
			if b.Mapping == p.name && slices.Contains(b.Include, e.Key) {
				if included++; !e.ReadOnly {
					writing++
				}
			}
		}
	}
	later := p.notes
	p.notes = nil
	p.notef("The toolset %q of tenant %q has %d of the API's %d endpoints.", p.name, p.tenant, included, len(endpoints))
	if t.Status == toolset.Inactive {
		p.notef("It is inactive, so clients get none of them.")
	}
	if writing > 0 && writing == included {
		p.notef("None is known to be read-only, so any of them may change data.")
	} else if writing > 0 {
		p.notef("%d of them may change data. To leave those out, add -read-only.", writing)
	}
	if t.Discovery == discovery.Search {
		p.notef("To keep a client's list short, it finds them with search_tools, and calls them with call_tool.")
	}
	p.notes = slices.Concat(p.notes, skipped(m.Skipped), later)
	return nil
}
