package toolrows

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// OwnedAt returns the rows that a publisher had, by where they come from.
func OwnedAt(tx *txn.Tx, past *txn.Past, publisherID string) (map[Origin]StoredRow, error) {
	owned, ownedErr := Owned(tx, publisherID)
	ids, deletedErr := past.Deleted(txn.Tool)
	if err := cmp.Or(ownedErr, deletedErr); err != nil {
		return nil, err
	}
	ids = slices.Clone(ids)
	for _, t := range owned {
		ids = append(ids, t.ID)
	}
	rows := map[Origin]StoredRow{}
	for _, id := range ids {
		t, err := Rows().At(past, id)
		if txn.Failed(err) {
			return nil, err
		}
		if t.Value.Publisher.ID == publisherID {
			rows[t.Value.Origin] = t
		}
	}
	return rows, nil
}

// Drifted reports whether a publisher's rows differ from what they were, in what the publisher does not decide.
func Drifted(tx *txn.Tx, past *txn.Past, publisherID string) (bool, error) {
	then, thenErr := OwnedAt(tx, past, publisherID)
	now, nowErr := Owned(tx, publisherID)
	return slices.ContainsFunc(now, func(t StoredRow) bool {
		was, existed := then[t.Value.Origin]
		return existed && t.Value.rewound(was.Value) != t.Value
	}), cmp.Or(thenErr, nowErr)
}

// rewound returns the row with the state that it once had, which nothing else stores.
func (r Row) rewound(then Row) Row {
	r.Rules, r.Method, r.Held = then.Rules, then.Method, then.Held
	return r
}

// rewound returns a stored row as it was, if its publisher goes back.
func (p Publisher) rewound(t StoredRow) StoredRow {
	if then, restoring := p.Earlier[t.Value.Origin]; restoring {
		t.Value = t.Value.rewound(then.Value)
	}
	return t
}

// cleared returns the earlier rows that Security has cleared since, to be stored again.
func (p Publisher) cleared(stored []StoredRow) []StoredRow {
	gone := maps.Clone(p.Earlier)
	for _, t := range stored {
		delete(gone, t.Value.Origin)
	}
	return slices.SortedFunc(maps.Values(gone), BySeniority)
}

// RestoreSeniority gives a name that tools share back to the one that held it, if they all shared
// it then. It returns the rows that it changes.
func RestoreSeniority(tx *txn.Tx, past *txn.Past, publisherID string) (changed []StoredRow, err error) {
	owned, err := Owned(tx, publisherID)
	if err != nil {
		return nil, err
	}
	for _, t := range owned {
		now, err := Clashing(tx, t)
		if err != nil {
			return nil, err
		}
		then, err := selectedAt(past, now)
		if err != nil {
			return nil, err
		}
		if len(then) != len(now) || slices.IsSortedFunc(then, BySeniority) {
			continue
		}
		for i, holder := range now {
			holder.Value.Seniority = then[i].Value.Seniority
			if err := cmp.Or(tx.RequireManages(holder.Value.Publisher.Kind, holder.Value.PublisherName), put(tx, holder)); err != nil {
				return nil, err
			}
		}
		changed = append(changed, now...)
	}
	return changed, nil
}

// selectedAt returns those of the rows that held the same name, as they were.
func selectedAt(past *txn.Past, rows []StoredRow) (then []StoredRow, err error) {
	for _, t := range rows {
		was, err := Rows().At(past, t.ID)
		if txn.Failed(err) {
			return nil, err
		}
		if was.Value.Selected && was.Name == t.Name {
			then = append(then, was)
		}
	}
	return then, nil
}
