package toolrows

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A followedEndpoint is an endpoint at a target, to which a quarantined tool was bound. The
// quarantine keeps it, and so follows a target that moves or a path that changes
// even after the tool's owner has deselected or deleted the tool.
type followedEndpoint struct {
	Tool string `json:"tool"`
	Origin
	Target string `json:"target,omitempty"`
}

func endpointOf(t StoredRow) followedEndpoint {
	return followedEndpoint{Tool: t.ID, Origin: t.Value.Origin, Target: t.Value.Target}
}

// Reached returns the operation that an endpoint reaches at a target.
func Reached(target mapping.Target, endpoint mapping.Listing) string {
	return operation.Of(target.Address(), endpoint.Method, endpoint.Path)
}

// reached returns the operation that the endpoint reaches now, or "" if it
// or its target is gone.
func (f followedEndpoint) reached(tx *txn.Tx) (string, error) {
	target, targetErr := txn.Table[mapping.Target]{Kind: txn.Target}.Get(tx, f.Target)
	m, mappingErr := txn.Table[mapping.Mapping]{Kind: txn.Mapping}.Get(tx, f.Mapping)
	if txn.Failed(targetErr) || txn.Failed(mappingErr) {
		return "", cmp.Or(targetErr, mappingErr)
	}
	i := slices.IndexFunc(m.Value.Published, func(e mapping.Listing) bool { return e.Key == f.Endpoint })
	if i < 0 || target.ID == "" {
		return "", nil
	}
	return Reached(target.Value, m.Value.Published[i]), nil
}

// extendQuarantines makes each quarantine follow its endpoints to new operations, and
// cover the tools that come to reach one of its operations. Saved is as for [Sync].
func extendQuarantines(tx *txn.Tx, saved string, changed []step) error {
	if saved == "" && len(changed) == 0 {
		return nil
	}
	concerned := map[string]bool{saved: saved != ""}
	for _, s := range changed {
		concerned[s.after.ID], concerned[s.after.Value.Operation] = true, true
	}
	isConcerned := func(idOrOperation string) bool { return concerned[idOrOperation] }
	follows := func(f followedEndpoint) bool { return concerned[f.Mapping] || concerned[f.Target] }
	arrivals := slices.ContainsFunc(changed, step.arrives)
	extend := func() error {
		all, err := Quarantines().All(tx)
		if err != nil {
			return err
		}
		for _, r := range all {
			q := r.Value
			if slices.ContainsFunc(q.Tools, isConcerned) || slices.ContainsFunc(q.Operations, isConcerned) || slices.ContainsFunc(q.Follows, follows) {
				if q, err = q.extended(tx, changed); err == nil {
					err = save(tx, "extend", r, q)
				}
			} else if arrivals {
				err = q.checkReadable(tx)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	tx.OnQuarantine(extend)
	return extend()
}

// arrives reports whether the tool comes to reach its operation in the step.
func (s step) arrives() bool {
	was, row := s.before.Value, s.after.Value
	return row.Active && (!was.Active || was.Operation != row.Operation)
}

// checkReadable returns an error if there is no telling where one of its endpoints leads.
func (q Quarantine) checkReadable(tx *txn.Tx) error {
	for _, f := range q.Follows {
		if err := tx.Unresolve([]txn.Ref{{Kind: txn.Target, Field: &f.Target}, {Kind: txn.Mapping, Field: &f.Mapping}}); err != nil {
			return err
		}
	}
	return nil
}

// following returns the quarantine with the tool, its endpoint and its operation in it.
func (q Quarantine) following(t StoredRow) Quarantine {
	q.Tools, q.Follows, q.Operations = with(q.Tools, t.ID), with(q.Follows, endpointOf(t)), with(q.Operations, t.Value.Operation)
	q.Overrides = with(q.Overrides, strings.Fields(strings.ReplaceAll(t.Value.Overrides, operation.AnyMethod, ""))...)
	return q
}

func (q Quarantine) extended(tx *txn.Tx, changed []step) (Quarantine, error) {
	for _, s := range changed {
		if slices.Contains(q.Tools, s.after.ID) {
			q.Follows = with(q.Follows, endpointOf(s.before), endpointOf(s.after))
		}
	}
	for _, followed := range q.Follows {
		reached, err := followed.reached(tx)
		if err != nil {
			return q, err
		}
		q.Operations = with(q.Operations, reached)
	}
	for _, s := range changed {
		if s.arrives() && slices.Contains(q.Operations, s.after.Value.Operation) {
			q = q.following(s.after)
		}
	}
	return q, nil
}

// Published returns the endpoints of the mapping with an ID. It returns none if that
// is gone or unreadable, and then a quarantine lets less through.
type Published func(mappingID string) []mapping.Listing

func publishedIn(tx *txn.Tx) Published {
	return func(id string) []mapping.Listing {
		m, _ := txn.Table[mapping.Mapping]{Kind: txn.Mapping}.Get(tx, id)
		return m.Value.Published
	}
}

// PinExemptions stores [Quarantine.Exempt] where it is nil. It comes before an
// API is published, so that the API cannot add to what a quarantine lets through.
func PinExemptions(tx *txn.Tx) error {
	all, err := Quarantines().All(tx)
	for _, r := range all {
		if r.Value.Exempt == nil && err == nil {
			r.Value.Exempt = r.Value.exempt(publishedIn(tx))
			_, err = Quarantines().Put(tx, r)
		}
	}
	return err
}

// exempt returns [Quarantine.Exempt], which it works out if it is nil.
func (q Quarantine) exempt(published Published) []string {
	if q.Exempt != nil {
		return q.Exempt
	}
	exempt := []string{}
	if !q.hasVariable() {
		return exempt
	}
	for _, followed := range q.Follows {
		endpoints := published(followed.Mapping)
		i := slices.IndexFunc(endpoints, func(e mapping.Listing) bool { return e.Key == followed.Endpoint })
		if i < 0 {
			continue
		}
		name := func(e mapping.Listing) string { return Reached(mapping.Target{}, e) }
		if operation.Spans(endpoints[i].Path) {
			name = func(e mapping.Listing) string { return operation.Spanned("", e.Method, e.Path) }
		}
		own := name(endpoints[i])
		for _, e := range endpoints {
			if e.Method != endpoints[i].Method {
				continue
			}
			if other := name(e); operation.NamesAnother(other, own) {
				exempt = with(exempt, other)
			}
		}
	}
	return exempt
}

func (q Quarantine) hasVariable() bool {
	return slices.ContainsFunc(q.Operations, func(o string) bool { return strings.Contains(o, "{}") })
}

// spans returns [Quarantine.Spans] with those that its endpoints have now.
func (q Quarantine) spans(published Published) []string {
	if !q.hasVariable() {
		return nil
	}
	spans := append([]string{}, q.Spans...)
	for _, followed := range q.Follows {
		for _, e := range published(followed.Mapping) {
			if e.Key == followed.Endpoint && operation.Spans(e.Path) {
				spans = with(spans, e.Path)
			}
		}
	}
	return spans
}

// patterns returns the requests of one of the quarantine's operations.
func (q Quarantine) patterns(name string) []operation.Pattern {
	p := operation.Parse(name)
	patterns := p.Overridden(q.Overrides)
	for _, path := range q.Spans {
		if spanned, ok := p.Spanned(path); ok {
			patterns = append(patterns, spanned.Overridden(q.Overrides)...)
		}
	}
	return patterns
}
