package toolrows

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Parts are the stored objects that an endpoint's tool is made of. One that is
// deleted or unreadable is nil.
type Parts struct {
	Row *StoredRow
	// Toolset is the publisher's name, Unknown its unknown content, and Binding the
	// index of the tool's mapping in it, or -1.
	Toolset string
	Unknown *txn.Unknown
	Binding int

	Mapping *txn.Object[mapping.Mapping]
	Target  *txn.Object[mapping.Target]
	Profile *txn.Object[mapping.AuthProfile]
	// API is large, so a caller that has not read it may leave it out.
	API *txn.Object[mapping.API]
	// Policies may be left out by a caller that asks [CheckPolicy] itself.
	Policies []*txn.Object[access.Policy]
}

// PartsOf reads the parts that a row names, except its toolset and its API.
func PartsOf(tx *txn.Tx, row StoredRow) (Parts, error) {
	m, mappingErr := find[mapping.Mapping](tx, txn.Mapping, row.Value.Mapping)
	target, targetErr := find[mapping.Target](tx, txn.Target, row.Value.Target)
	profile, profileErr := find[mapping.AuthProfile](tx, txn.AuthProfile, row.Value.InForce().Auth)
	p, failed := Parts{Row: &row, Mapping: m, Target: target, Profile: profile}, cmp.Or(mappingErr, targetErr, profileErr)
	for _, id := range row.Value.Policies() {
		if id != "" {
			policy, err := find[access.Policy](tx, txn.Policy, id)
			p.Policies, failed = append(p.Policies, policy), cmp.Or(failed, err)
		}
	}
	return p, failed
}

// A Cause is a kind of reason for which a tool is denied to everyone.
type Cause int

// The causes. A rule is a policy or an auth profile.
const (
	PartMissing Cause = iota + 1
	RuleMissing
	UnknownInPart
	UnknownInRule
	MappingForbidden
	ProfileForbidden
)

// The reasons for which something is missing.
var (
	ErrIncomplete = errors.New("something that the tool needs is deleted or unreadable")
	ErrNoPolicy   = errors.New("the tool's policy is deleted or unreadable")
)

// Check decides whether a selected tool is served. If it is denied to everyone, the
// error says why. The catalog, a toolset's warnings and a plan all go by it.
func (p Parts) Check() (Cause, error) {
	for _, policy := range p.Policies {
		if cause, err := CheckPolicy(policy); err != nil {
			return cause, err
		}
	}
	switch {
	case p.Binding < 0 || p.Mapping == nil || p.Target == nil:
		return PartMissing, ErrIncomplete
	case p.Profile == nil && p.Row.Value.InForce().Auth != "":
		return RuleMissing, ErrIncomplete
	}
	if err := p.unknown(); err != nil {
		return UnknownInPart, err
	}
	if err := publish.MayUse(p.Toolset, p.Mapping.Value); err != nil {
		return MappingForbidden, err
	}
	switch {
	case p.Profile == nil:
		return 0, nil
	case p.Profile.Unknown != nil:
		return UnknownInRule, p.Profile.CheckKnown(txn.AuthProfile)
	}
	if err := publish.MaySend(p.Toolset, p.Profile.Value, p.Row.Value.Target); err != nil {
		return ProfileForbidden, err
	}
	return 0, nil
}

// CheckPolicy is [Parts.Check] for one of a tool's policies.
func CheckPolicy(policy *txn.Object[access.Policy]) (Cause, error) {
	switch {
	case policy == nil:
		return RuleMissing, ErrNoPolicy
	case policy.Unknown != nil:
		return UnknownInRule, policy.CheckKnown(txn.Policy)
	}
	return 0, nil
}

// unknown returns an error if content that this version does not know governs the
// tool. Content within one item of a list governs that item alone.
func (p Parts) unknown() error {
	key, m := p.Row.Value.Endpoint, p.Mapping
	published := func(key string) int {
		return slices.IndexFunc(m.Value.Published, func(l mapping.Listing) bool { return l.Key == key })
	}
	set := p.Unknown.Item(-1, "clients").Item(p.Binding, "mappings").
		Only(func(other string) bool { return other == key }, "mappings", strconv.Itoa(p.Binding), "overrides")
	var rules, described *txn.Unknown
	if m.Unknown != nil {
		// Rules that were left behind by a republish may be meant for any endpoint.
		rules = m.Unknown.Only(func(other string) bool { return other == key || published(other) < 0 }, "endpoints").Item(published(key), "published")
	}
	if api := p.API; api != nil && api.Unknown != nil {
		described = api.Unknown.Item(slices.IndexFunc(api.Value.Endpoints, func(e mapping.Endpoint) bool { return e.Key == key }), "endpoints")
	}
	return cmp.Or(p.Row.CheckKnown(txn.Tool), set.Err(txn.Toolset, p.Toolset), rules.Err(txn.Mapping, m.Name),
		described.Err("the API of mapping", m.Name), p.Target.CheckKnown(txn.Target))
}
