package roster

import (
	"cmp"
	"slices"

	"github.com/mcpgov/mcpgov/internal/operation"
	"github.com/mcpgov/mcpgov/internal/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Lead is an endpoint at a target, to which a quarantined tool was bound. The
// quarantine keeps it, and so follows a target that moves or a path that changes
// even after the tool's owner has deselected or deleted the tool.
type Lead struct {
	Tool string `json:"tool"`
	Origin
	Target string `json:"target,omitempty"`
}

func leadOf(t Tool) Lead { return Lead{Tool: t.ID, Origin: t.Value.Origin, Target: t.Value.Target} }

// Reached returns the operation that an endpoint reaches at a target.
func Reached(target mapping.Target, endpoint mapping.Listing) string {
	if endpoint.Method == mapping.MethodSOAP || endpoint.Method == mapping.MethodMCP {
		return operation.Named(target.URL, endpoint.Method, endpoint.Path)
	}
	return operation.REST(target.URL, endpoint.Method, endpoint.Path)
}

// reached returns the operation that the lead reaches now, or "" if its endpoint
// or its target is gone.
func (l Lead) reached(tx *txn.Tx) (string, error) {
	target, targetErr := txn.Table[mapping.Target]{Kind: txn.Target}.Get(tx, l.Target)
	m, mappingErr := txn.Table[mapping.Mapping]{Kind: txn.Mapping}.Get(tx, l.Mapping)
	if txn.Failed(targetErr) || txn.Failed(mappingErr) {
		return "", cmp.Or(targetErr, mappingErr)
	}
	i := slices.IndexFunc(m.Value.Published, func(e mapping.Listing) bool { return e.Key == l.Endpoint })
	if i < 0 || target.ID == "" {
		return "", nil
	}
	return Reached(target.Value, m.Value.Published[i]), nil
}

// extendQuarantines makes each quarantine follow its leads to new operations, and
// cover the tools that come to reach one of its operations.
func extendQuarantines(tx *txn.Tx, changed []step) error {
	all, err := Quarantines().All(tx)
	if err != nil {
		return err
	}
	for _, q := range all {
		before := q.Value
		if q.Value, err = before.extended(tx, changed); err != nil {
			return err
		}
		if txn.Same(before, q.Value) {
			continue
		}
		if _, err := Quarantines().Put(tx, q); err != nil {
			return err
		}
		if err := txn.Record(tx, securityChange("extend", q.Name), &before, &q.Value); err != nil {
			return err
		}
	}
	return nil
}

func (q Quarantine) extended(tx *txn.Tx, changed []step) (Quarantine, error) {
	for _, s := range changed {
		if slices.ContainsFunc(q.Follows, func(l Lead) bool { return l.Tool == s.after.ID }) {
			q.Follows = with(q.Follows, leadOf(s.after))
		}
	}
	for _, lead := range q.Follows {
		reached, err := lead.reached(tx)
		if err != nil {
			return q, err
		}
		q.Operations = with(q.Operations, reached)
	}
	for _, s := range changed {
		was, row := s.before.Value, s.after.Value
		arrives := row.Active && (!was.Active || was.Operation != row.Operation)
		if arrives && slices.Contains(q.Operations, row.Operation) {
			q.Tools = with(q.Tools, s.after.ID)
		}
	}
	return q, nil
}
