package manifest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

// importAPI returns the API to publish a mapping with, or nil to keep the stored
// one. It may wait for an MCP server, so it runs before the transaction.
func (r *run) importAPI(ctx context.Context, m Mapping) (*mapping.API, error) {
	s := m.Source
	switch {
	case s == nil:
		return m.API, nil
	case s.Target == "" || s.validate() != nil:
		return s.Import(ctx, r.gw, r.actor, r.Tenant)
	}
	pinned, err := r.admin.API(ctx, m.Name)
	if errors.Is(err, problem.ErrNotFound) {
		pinned, err = r.admin.API(ctx, m.RenamedFrom)
	}
	if err != nil && !errors.Is(err, problem.ErrNotFound) {
		return nil, err
	}
	if err != nil || pinned.Source.Type != mapping.MCP {
		pinned = nil
	}
	target, profile, err := s.route(ctx, r.admin, r.routes)
	if err != nil {
		return nil, err
	}
	if !r.isAdmin() {
		r.unasked[m.Name] = &unaskedServer{pinned: pinned, awaited: pinned == nil || s.Accept != "" && s.Accept != digestOf(pinned)}
		return nil, nil
	}
	return r.pin(m, pinned, func() (*mapping.API, error) { return r.gw.DiscoverAt(ctx, r.actor, r.Tenant, target, profile) })
}

// pin asks a mapping's server, and returns its answer if that is to replace the pinned one, which may be nil.
func (r *run) pin(m Mapping, pinned *mapping.API, ask func() (*mapping.API, error)) (*mapping.API, error) {
	current, err := ask()
	_, isInvalid := errors.AsType[problem.List](err)
	switch {
	case errors.Is(err, problem.ErrForbidden):
		return nil, err
	case err != nil && (isInvalid || pinned == nil):
		var problems problem.List
		problems.Add("source", err)
		return nil, problems
	case err != nil:
		r.warnf(UpstreamUnreachable, "Mapping %q keeps its pinned tools, which could not be compared with the server's: %v.", m.Name, err)
		return nil, nil
	case pinned == nil:
		return current, nil
	}
	drift, digest := upstream.Drift(pinned, current), digestOf(current)
	switch {
	case len(drift) == 0:
	case m.Source.Accept == digest:
		return current, nil
	default:
		r.warnf(UpstreamDrift, "The server of mapping %q no longer lists the pinned tools: %s. They stay pinned. To review the server's, "+
			"add `accept: %s` to the source, and plan again.", m.Name, strings.Join(convert(drift, describeDifference), ", "), digest)
	}
	return nil, nil
}

// route returns the target and the auth profile of a source as they will be once
// the manifest is applied.
func (s Source) route(ctx context.Context, admin *toolset.Admin, m Manifest) (target mapping.Target, profile *mapping.AuthProfile, err error) {
	field := "source.target"
	if i := slices.IndexFunc(m.Targets, func(t Target) bool { return t.Name == s.Target }); i >= 0 {
		target = m.Targets[i].Target
	} else {
		target, err = admin.Targets().Get(ctx, s.Target)
	}
	if i := slices.IndexFunc(m.AuthProfiles, func(p AuthProfile) bool { return p.Name == s.Auth }); i >= 0 {
		profile = &m.AuthProfiles[i].AuthProfile
	} else if s.Auth != "" && err == nil {
		field, profile = "source.auth", new(mapping.AuthProfile)
		*profile, err = admin.AuthProfiles().Get(ctx, s.Auth)
	}
	if errors.Is(err, problem.ErrNotFound) {
		err = problem.List{{Path: field, Message: err.Error()}}
	}
	return target, profile, err
}

// digestOf identifies an API's instructions and endpoints, in whatever order it lists them.
func digestOf(api *mapping.API) string {
	endpoints := slices.SortedFunc(slices.Values(api.Endpoints), func(a, b mapping.Endpoint) int { return cmp.Compare(a.Key, b.Key) })
	sum := sha256.Sum256([]byte(encode(mapping.API{Endpoints: endpoints, Instructions: api.Instructions, Definitions: api.Definitions})))
	return fmt.Sprintf("%x", sum[:16])
}

func describeDifference(d upstream.Difference) string {
	if d.Part == upstream.Instructions {
		return "the instructions changed"
	}
	return strings.TrimSpace(fmt.Sprintf("%q %s %s", d.Tool, d.Change, d.Part))
}
