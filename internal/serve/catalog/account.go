package catalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Connectable is a target, and the auth profile by which users connect their accounts to it.
type Connectable struct {
	Profile *mapping.AuthProfile
	Target  *mapping.Target
	Epoch   txn.Epoch
	// Unknown reports that either holds content which this version does not know.
	Unknown bool
}

// Connectable returns a profile and a target by their IDs, if users can connect accounts to them.
func (s *Snapshot) Connectable(profileID, targetID string) (Connectable, bool) {
	profile, target := s.profiles[profileID], s.targets[targetID]
	if profile == nil || target == nil {
		return Connectable{}, false
	}
	p := Connectable{Profile: &profile.Value, Target: &target.Value, Unknown: cmp.Or(profile.Unknown, target.Unknown) != nil}
	if epochs := s.epochs[profileID]; epochs != nil {
		p.Epoch = epochs.Value[targetID]
		p.Epoch.Server += s.Life(profileID)
	}
	return p, p.Unknown || p.Profile.Type == mapping.AuthorizationCode && slices.Contains(p.Profile.Targets, targetID)
}

// Life tells a client or an auth profile that was deleted and restored from what it was
// before, under the same ID. It is empty for any other.
func (s *Snapshot) Life(id string) string {
	if epochs := s.epochs[id]; epochs != nil {
		return epochs.Value[id].Server
	}
	return ""
}

// Holders returns the names of a client and of one of its keys, whose ID may be "". It
// reports false if either is gone for good, and not for one that may work again.
func (s *Snapshot) Holders(clientID, keyID string) (client, key string, ok bool) {
	c, k := s.clients.get(clientID), s.keys.get(keyID)
	switch {
	case c == nil:
		return "", "", false
	case keyID == "":
		return c.Name, "", true
	case k == nil:
		return "", "", false
	}
	return c.Name, k.Name, k.Value.Key.RevokedAt.IsZero()
}

// ConnectingProfiles returns the IDs of the auth profiles by which users connect accounts, in order.
func (s *Snapshot) ConnectingProfiles() (ids []string) {
	for id, profile := range s.profiles {
		if profile.Value.Type == mapping.AuthorizationCode {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// Latest is [Catalog.Snapshot], whatever MaxStaleness allows.
func (c *Catalog) Latest(ctx context.Context, name string) (*Snapshot, error) {
	return c.snapshot(ctx, name, 0)
}

// AccountOf returns the snapshot in view, and the IDs that a connection for a call of the tool is between.
func (v *View) AccountOf(t *Tool) (s *Snapshot, clientID, profileID, targetID string) {
	return v.snapshot, v.client.ID, t.profile.ID, t.target.ID
}
