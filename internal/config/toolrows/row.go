// Package toolrows keeps the registry's rows: which tools exist, what they are
// called, which rules they carry, and which of them are quarantined. The
// services reach rows only through it, inside their own transactions.
package toolrows

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A StoredRow is a registry row with its envelope. Its ID is the tool's UUID and its Name the tool's
// registered name. A prompt has a row too, and so has a resource or a template, whose name is its URI.
type StoredRow = txn.Object[Row]

// Rows returns the table of rows.
func Rows() txn.Table[Row] { return txn.Table[Row]{Kind: txn.Tool} }

// A Row is a tool's identity and state. All references are IDs.
type Row struct {
	Publisher txn.Owner `json:"publisher"`
	// PublisherName is the name that the publisher last had, so that an orphan can show it.
	PublisherName string `json:"publisherName"`
	Origin
	Binding

	// Rules are the tool's own. They are stored here and nowhere else.
	Rules AccessRules `json:"rules,omitzero"`
	// Selected reports that the publisher includes the tool, which thereby holds its name.
	Selected bool `json:"selected,omitempty"`
	// Active reports that the tool is selected and its publisher active.
	Active bool `json:"active,omitempty"`
	// Method is the HTTP method that the endpoint had when it was included. It is
	// empty while it is not included.
	Method string `json:"method,omitempty"`
	// Held reports that the method has changed since. The tool stays off until
	// the endpoint is left out and included again.
	Held bool `json:"held,omitempty"`
	// Seniority orders the tools that share a name: the lowest has held it longest.
	Seniority int64 `json:"seniority,omitempty"`
	// Rebindings counts the changes of the tool's policies, auth profile or target to
	// others, so that undoing one revives no approval.
	Rebindings int64 `json:"rebindings,omitempty"`
}

// An Origin identifies a tool within its publisher.
type Origin struct {
	// Mapping is empty for an exposed function.
	Mapping string `json:"mapping,omitempty"`
	// Endpoint is the key of the endpoint or the function.
	Endpoint string `json:"endpoint"`
}

// A Binding is what the publisher's configuration gives a tool.
type Binding struct {
	Kind   mapping.Kind `json:"kind,omitempty"`
	Target string       `json:"target,omitempty"`
	// Operation is what the tool reaches, in the form that quarantines compare.
	Operation string `json:"operation,omitempty"`
	// Overrides are those of the endpoint's listing.
	Overrides string      `json:"overrides,omitempty"`
	Defaults  AccessRules `json:"defaults,omitzero"`
	// Required is the mapping's required policy.
	Required string `json:"required,omitempty"`
	// Correlation is the toolset's. The headers that it writes are no arguments.
	Correlation correlation.Policy `json:"correlation,omitzero"`
}

// AccessRules are the IDs of a policy and an auth profile. Either may be empty.
type AccessRules struct {
	Policy string `json:"policy,omitempty"`
	Auth   string `json:"auth,omitempty"`
}

// Refs lists the rules as references, with their paths below prefix.
func (r *AccessRules) Refs(prefix string) []txn.Ref {
	return []txn.Ref{
		{Kind: txn.Policy, Path: prefix + "policy", Field: &r.Policy},
		{Kind: txn.AuthProfile, Path: prefix + "auth", Field: &r.Auth},
	}
}

// Named returns the rules with names for their IDs.
func (r AccessRules) Named(tx *txn.Tx) (AccessRules, error) {
	err := tx.Unresolve(r.Refs(""))
	return r, err
}

// InForce returns the tool's own rules, or the defaults where it has none.
func (r Row) InForce() AccessRules {
	return AccessRules{Policy: cmp.Or(r.Rules.Policy, r.Defaults.Policy), Auth: cmp.Or(r.Rules.Auth, r.Defaults.Auth)}
}

// SameOperation reports whether two tools reach the same operation. One that
// was given rules but never selected reaches none.
func (r Row) SameOperation(other Row) bool {
	return r.Operation != "" && r.Operation == other.Operation
}

// Owned returns a publisher's rows, oldest first.
func Owned(tx *txn.Tx, publisherID string) ([]StoredRow, error) {
	owned, err := tx.ToolsOf(publisherID)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(owned))
	for i, t := range owned {
		ids[i] = t.ID
	}
	return Rows().GetAll(tx, ids)
}

// nameOf returns a row's name in the form by which names clash: within a kind, and URIs normalised.
func nameOf(t StoredRow) string { return operation.Item(t.Value.Kind, t.Name) }

// Holders returns the selected rows of a kind with a name or URI, the one that has had it longest first.
func Holders(tx *txn.Tx, kind mapping.Kind, name string) ([]StoredRow, error) {
	ids, err := tx.ToolsHolding(kind, name)
	if err != nil {
		return nil, err
	}
	holders, err := Rows().GetAll(tx, ids)
	name = operation.Item(kind, name)
	holders = slices.DeleteFunc(holders, func(t StoredRow) bool { return t.Value.Kind != kind || nameOf(t) != name })
	slices.SortFunc(holders, BySeniority)
	return holders, err
}

// Clashing returns a selected row's [Holders], or nil if it clashes with none of them.
// Rows with one URI do not clash if they are one resource, in several toolsets.
func Clashing(tx *txn.Tx, t StoredRow) ([]StoredRow, error) {
	if !t.Value.Selected {
		return nil, nil
	}
	holders, err := Holders(tx, t.Value.Kind, t.Name)
	isRival := func(other StoredRow) bool {
		same := t.Value.Kind.HasURI() && other.Value.Origin == t.Value.Origin && other.Value.Target == t.Value.Target
		return other.ID != t.ID && !same
	}
	if !slices.ContainsFunc(holders, isRival) {
		return nil, err
	}
	return holders, err
}

// Reaching returns the tools that reach an operation, oldest first.
func Reaching(tx *txn.Tx, operation string) ([]StoredRow, error) {
	ids, err := tx.ToolsReaching(operation)
	if err != nil {
		return nil, err
	}
	rows, err := Rows().GetAll(tx, ids)
	return slices.DeleteFunc(rows, func(t StoredRow) bool { return t.Value.Operation != operation }), err
}

// ByName lists the selected tools under each name, the one that has had it longest first.
type ByName map[string][]StoredRow

// IndexByName indexes the tools by name.
func IndexByName(tools []StoredRow) ByName {
	h := make(ByName, len(tools))
	for _, t := range tools {
		if t.Value.Selected {
			h[nameOf(t)] = append(h[nameOf(t)], t)
		}
	}
	for _, sharing := range h {
		slices.SortFunc(sharing, BySeniority)
	}
	return h
}

// ListedName returns the name by which clients list and call a selected tool.
// That is its UUID while its name is another's, or one that clients would reject.
func (h ByName) ListedName(t StoredRow) string {
	if sharing := h[nameOf(t)]; len(sharing) > 0 && sharing[0].ID == t.ID && names.Tool(t.Name) == nil {
		return t.Name
	}
	return t.ID
}

// BySeniority puts first the tool that has held its name longest.
func BySeniority(a, b StoredRow) int {
	return cmp.Or(cmp.Compare(a.Value.Seniority, b.Value.Seniority), cmp.Compare(a.ID, b.ID))
}

// put writes a row. Only an active tool keeps its rules from being deleted.
func put(tx *txn.Tx, t StoredRow) error {
	t.Refs = nil
	if t.Value.Active {
		t.Refs = slices.DeleteFunc([]string{t.Value.Rules.Policy, t.Value.Rules.Auth}, func(id string) bool { return id == "" })
	}
	_, err := Rows().Put(tx, t)
	return err
}
