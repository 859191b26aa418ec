package catalog

import (
	"log/slog"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

// Planned returns the snapshots of the tenant before and after a transaction's writes. They
// are only for deciding, and leave what is served as it is. They reuse all that they can
// of served, which must be from before the transaction began.
func (c *Catalog) Planned(served *Snapshot, tx *txn.Tx) (present, planned *Snapshot, err error) {
	quiet := c.Options
	quiet.Logger = slog.New(slog.DiscardHandler)
	stored, written := tx.BeforeAndAfter()

	present = new(*served)
	present.tenant = &tenant{catalog: &Catalog{Options: quiet}, name: tx.Tenant}
	present.gates = nil // Loading a target resizes its gate.
	if err := present.load(stored); err != nil {
		return nil, nil, err
	}
	planned = new(*present)
	return present, planned, planned.load(written)
}

// PastView is [Snapshot.View] for the caller of an earlier call, who has the claims of then,
// whatever has become of its key. Its client is the one with the ID, under any name.
func (s *Snapshot) PastView(caller access.Caller, clientID, only string) *View {
	keyID := caller.KeyID
	if client := s.clients.get(clientID); client != nil {
		caller.Client = client.Name
	} else if keyID != "" { // Only a host's caller would pass to a new client of the same name.
		return nil
	}
	caller.KeyID = ""
	v := s.View(caller, only)
	if v != nil {
		v.Caller.KeyID = keyID
	}
	return v
}

// KeyClaimsAt returns the claims that a key had at a revision, if it has not changed since.
func (s *Snapshot) KeyClaimsAt(keyID string, revision int64) (_ access.Claims, known bool) {
	key := s.keys.get(keyID)
	if key == nil || key.Version > revision {
		return access.Claims{}, false
	}
	return key.Value.Key.Claims, true
}

// DecideWithoutClaims is the part of [View.Decide] that no claim has a say in.
func (v *View) DecideWithoutClaims(t *Tool) error {
	if err := v.reaches(v.snapshot.publishers[t.PublisherID()]); err != nil {
		return err
	}
	if err := v.snapshot.servable(t); err != nil {
		return err
	}
	if v.snapshot.offline(t) {
		return ErrQuarantined
	}
	return nil
}

// Policies returns those in force for a tool, with nil for one that is gone.
func (v *View) Policies(t *Tool) (policies []*txn.Object[access.Policy]) {
	for _, id := range t.policies {
		if id != "" {
			policies = append(policies, v.snapshot.policies[id])
		}
	}
	return policies
}

// Withheld returns the patterns of the URIs that the tool's toolset keeps from it.
func (t *Tool) Withheld() []string {
	if t.toolset == nil {
		return nil
	}
	bindings := t.toolset.Value.Mappings
	if i := slices.IndexFunc(bindings, func(b toolset.Binding) bool { return b.Mapping == t.row.Value.Mapping }); i >= 0 {
		return bindings[i].Withhold
	}
	return nil
}

// Revisions says since when parts of a tool have been as they are.
type Revisions struct {
	// Row is for which policies it has, Schema for its arguments, and Publisher for who has it.
	Row, Schema, Publisher int64
}

// Revisions returns the tool's.
func (t *Tool) Revisions() Revisions {
	r := Revisions{Row: t.row.Version, Schema: t.row.Version}
	if t.exposure != nil {
		r.Schema, r.Publisher = max(r.Schema, t.exposure.Version), t.exposure.Version
	} else if t.toolset != nil && t.mapping != nil {
		r.Schema, r.Publisher = max(r.Schema, t.mapping.Version), t.toolset.Version
	}
	return r
}
