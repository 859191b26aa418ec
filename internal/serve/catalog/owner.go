package catalog

import (
	"slices"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// OwnerOf returns the owner, short of its account, of the session that a call of a tool
// is made in. The tool must have a target.
func (v *View) OwnerOf(t *Tool) source.Owner {
	o := source.Owner{
		Tenant: v.Caller.Tenant, ClientID: v.client.ID, KeyID: v.Caller.KeyID, Holder: account.HolderOf(v.Caller),
		TargetID: t.target.ID, Address: t.target.Value.Address(), Via: t.PublisherID() + "/" + t.row.Value.Mapping,
	}
	if t.row.Value.Rules.Auth != "" {
		o.Via = t.ID()
	}
	if t.profile != nil {
		o.ProfileID = t.profile.ID
	}
	return o
}

// Allows reports whether the owner of a session is still let in, and could still be led to its server.
func (s *Snapshot) Allows(o source.Owner) bool {
	client := s.clients.get(o.ClientID)
	return client != nil && s.View(access.Caller{Tenant: o.Tenant, Client: client.Name, KeyID: o.KeyID}, "") != nil && s.RouteOf(o) != nil
}

// RouteOf returns a route, with no source, to the server of an owner's session. It returns
// nil if the target leads elsewhere now, or the auth profile may no longer be sent there.
func (s *Snapshot) RouteOf(o source.Owner) *source.Route {
	target, profile := s.targets[o.TargetID], s.profiles[o.ProfileID]
	switch {
	case target == nil || target.Unknown != nil || target.Value.Address() != o.Address:
		return nil
	case o.ProfileID == "":
		return &source.Route{Tenant: o.Tenant, Target: &target.Value}
	case profile == nil || profile.Unknown != nil || !slices.Contains(profile.Value.Targets, o.TargetID):
		return nil
	}
	return &source.Route{Tenant: o.Tenant, Target: &target.Value, Auth: &profile.Value}
}
