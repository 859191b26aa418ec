package oversight

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A place is that of a tool in the order of its tenant's.
type place struct{ name, id string }

func (p place) before(name, id string) bool { return p.name < name || p.name == name && p.id < id }

// found yields, in order, a tenant's tools after a place that match a query. It reads as many
// as are wanted, or all for zero, and then ever more: a tool's state is known only once
// its host has been looked up, outside the transaction.
func (a *Admin) found(ctx context.Context, tenant string, after place, wanted int, q Query) iter.Seq2[Tool, error] {
	return func(yield func(Tool, error) bool) {
		for limit := wanted; ; limit *= 8 {
			tools, err := a.overseen(ctx, tenant, func(tx *txn.Tx) ([]toolrows.StoredRow, error) {
				return candidates(tx, after, limit, q)
			})
			if err != nil {
				yield(Tool{}, err)
				return
			}
			for _, t := range tools {
				if after = (place{t.Name, t.ID}); t.Is(q.State) && !yield(t, nil) {
					return
				}
			}
			if limit == 0 || len(tools) < limit {
				return
			}
		}
	}
}

// candidates returns, in order, the first rows after a place that have a query's words, and may be in its state.
func candidates(tx *txn.Tx, after place, limit int, q Query) (_ []toolrows.StoredRow, err error) {
	if q.State == Offline || q.State == PartlyOffline {
		if quarantines, err := toolrows.Quarantines().All(tx); len(quarantines) == 0 {
			return nil, err
		}
	}
	words, hasWords := txn.WordsOf(q.Search), func(string) bool { return true }
	if len(words) == 1 && after == (place{}) {
		if row, err := toolrows.Rows().Get(tx, words[0]); !errors.Is(err, problem.ErrNotFound) {
			return []toolrows.StoredRow{row}, err
		}
	}
	if len(words) > 0 {
		if hasWords, err = matching(tx, words); err != nil {
			return nil, err
		}
	}
	var ids []string
	for id, err := range idsAfter(tx, after, q.State) {
		if err != nil {
			return nil, err
		}
		if !hasWords(id) {
			continue
		}
		if ids = append(ids, id); len(ids) == limit {
			break
		}
	}
	rows, err := toolrows.Rows().GetAll(tx, ids)
	slices.SortFunc(rows, byName)
	return rows, err
}

// idsAfter yields, in order, the IDs of the tools after a place that may be in a state.
func idsAfter(tx *txn.Tx, after place, state State) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for named, err := range tx.ToolsByName(after.name) {
			if err != nil {
				yield("", err)
				return
			}
			slices.SortFunc(named, func(a, b txn.NamedTool) int { return cmp.Compare(a.ID, b.ID) })
			for _, t := range named {
				if after.before(t.Name, t.ID) && state.possibleFor(t, len(named)) && !yield(t.ID, nil) {
					return
				}
			}
		}
	}
}
