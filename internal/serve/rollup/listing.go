package rollup

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A Listing is the configuration's part in a report: whose calls count, and what exists
// under which names. It is read first, so that no view is open while the rollups are.
type Listing struct {
	query usage.Query
	// visible has the publishers whose calls count. It is nil if all calls do.
	visible map[string]bool
	// names has those of publishers and clients, by ID.
	names map[string]string
	// items are by the part of a row that the query tells apart.
	items map[row]*item
}

type item struct {
	usage.Item
	// exists reports that the configuration has it, and listed that it is shown without calls too.
	exists, listed bool
	// sum is that of its calls in the period, or nil.
	sum *tally
}

func (i *item) add(t *tally) {
	if i.sum == nil {
		i.sum = new(tally)
	}
	i.sum.add(t)
}

// list makes the listing that [Counter.List] keeps.
func (c *Counter) list(tx *txn.Tx, q usage.Query, managed []string) (*Listing, error) {
	q.By = cmp.Or(q.By, usage.ByTool)
	l := &Listing{query: q, names: map[string]string{}, items: map[row]*item{}}
	if managed != nil {
		l.visible = sets.Of(managed)
	}
	owners, err := l.readPublishers(tx)
	if err != nil {
		return nil, err
	}
	switch q.By {
	case usage.ByTool:
		err = l.listTools(tx)
	case usage.ByToolset:
		for _, o := range owners {
			l.items[row{publisher: o.ID}] = &item{exists: true, listed: true, Item: usage.Item{ID: o.ID, Name: l.names[o.ID]}}
		}
	default:
		err = l.listCallers(tx, owners, c.redactor)
	}
	return l, err
}

func (l *Listing) sees(publisher string) bool { return l.visible == nil || l.visible[publisher] }

// readPublishers narrows the listing to the query's toolset, and returns the existing publishers that count.
func (l *Listing) readPublishers(tx *txn.Tx) (owners []txn.Owner, _ error) {
	if asked := l.query.Toolset; asked != "" {
		ids, err := tx.PublishersCalled(asked)
		if err != nil {
			return nil, err
		}
		l.visible = sets.Of(slices.DeleteFunc(ids, func(id string) bool { return !l.sees(id) }))
	}
	for _, kind := range []txn.Kind{txn.Toolset, txn.Exposure} {
		names, err := tx.NamesByID(kind)
		if err != nil {
			return nil, err
		}
		for id, name := range names {
			if l.names[id] = name; l.sees(id) {
				owners = append(owners, txn.Owner{Kind: kind, ID: id})
			}
		}
	}
	return owners, nil
}

func (l *Listing) listTools(tx *txn.Tx) error {
	all, err := l.toolRows(tx)
	for _, t := range all {
		if publisher := t.Value.Publisher.ID; l.sees(publisher) {
			name, published := l.names[publisher]
			selected := published && t.Value.Selected
			l.items[row{id: t.ID}] = &item{exists: true, listed: selected, Item: usage.Item{
				ID: t.ID, Name: t.Name, Kind: t.Value.Kind, Toolset: cmp.Or(name, t.Value.PublisherName), Removed: !selected,
			}}
		}
	}
	return err
}

// toolRows returns the rows of the publishers that count, and perhaps of others.
func (l *Listing) toolRows(tx *txn.Tx) (all []toolrows.StoredRow, _ error) {
	const few = 16
	if l.visible == nil || len(l.visible) > few {
		return toolrows.Rows().All(tx)
	}
	for id := range l.visible {
		owned, err := toolrows.Owned(tx, id)
		if err != nil {
			return nil, err
		}
		all = append(all, owned...)
	}
	return all, nil
}

// listCallers lists clients or keys: under a toolset, those that it is assigned to. Only an
// admin may list keys, so anyone else learns of one only from its calls, and as a record names it.
func (l *Listing) listCallers(tx *txn.Tx, owners []txn.Owner, redactor payloadlog.Redactor) error {
	clients, err := tx.NamesByID(txn.Client)
	if err != nil {
		return err
	}
	maps.Copy(l.names, clients)
	admin, assigned := tx.Actor.Has(access.Admin, tx.Tenant), map[string]bool{}
	if l.query.Toolset != "" {
		for _, o := range owners {
			publisher, err := txn.Table[json.RawMessage]{Kind: o.Kind}.Get(tx, o.ID)
			if err != nil {
				return err
			}
			maps.Copy(assigned, sets.Of(publisher.Refs))
		}
	}
	for id, name := range clients {
		listed := l.query.Toolset == "" || assigned[id]
		if l.query.By == usage.ByClient {
			l.items[row{id: id}] = &item{exists: true, listed: listed, Item: usage.Item{ID: id, Name: name}}
			continue
		}
		l.items[row{id: id}] = &item{exists: true, Item: usage.Item{Name: usage.NoKey, Client: name}}
		if asked := l.query.Client; asked != "" && asked != name && asked != id {
			continue
		}
		for key, err := range tx.KeysOf(id, "") {
			if err != nil {
				return err
			}
			if !admin {
				key.Name = string(redactor.Redact([]byte(key.Name)))
			}
			l.items[row{id: id, key: key.ID}] = &item{exists: true, listed: listed && admin, Item: usage.Item{ID: key.ID, Name: key.Name, Client: name}}
		}
	}
	return nil
}

// table returns the one that has the query's items.
func (l *Listing) table() table {
	switch l.query.By {
	case usage.ByTool:
		return tools
	case usage.ByToolset:
		return publishers
	}
	return callers
}

// itemKey returns the part of a row that the query tells apart.
func (l *Listing) itemKey(r row) row {
	switch l.query.By {
	case usage.ByToolset:
		return row{publisher: r.publisher}
	case usage.ByKey:
		return row{id: r.id, key: r.key}
	}
	return row{id: r.id}
}

// item returns the item that a row counts for, or nil if it does not count.
func (l *Listing) item(r row) *item {
	if !l.sees(r.publisher) {
		return nil
	}
	return l.items[l.itemKey(r)]
}

// remember takes a row of all time, for its last use, and for the name of what the configuration lacks.
func (l *Listing) remember(r row, t *tally) {
	if !l.sees(r.publisher) {
		return
	}
	known, last := l.item(r), timeOf(t.last)
	if known == nil || !known.exists && last.After(known.LastUsed) {
		known = &item{Item: l.recorded(r, t)}
		l.items[l.itemKey(r)] = known
	}
	if last.After(known.LastUsed) {
		known.LastUsed = last
	}
}

// recorded describes a row's item as its records did.
func (l *Listing) recorded(r row, t *tally) usage.Item {
	switch by := l.query.By; {
	case by == usage.ByTool && r.id == t.name:
		return usage.Item{Name: t.name}
	case by == usage.ByTool:
		return usage.Item{ID: r.id, Name: cmp.Or(t.name, txn.Deleted), Toolset: cmp.Or(l.names[r.publisher], txn.Deleted), Removed: true}
	case by == usage.ByToolset && r.publisher == "":
		return usage.Item{Name: usage.NoToolset}
	case by == usage.ByToolset:
		return usage.Item{ID: r.publisher, Name: txn.Deleted, Removed: true}
	case by == usage.ByClient:
		return usage.Item{ID: r.id, Name: t.name, Removed: true}
	case r.key == "":
		return usage.Item{Name: usage.NoKey, Client: t.name, Removed: true}
	}
	return usage.Item{ID: r.key, Name: t.keyName, Client: cmp.Or(l.names[r.id], t.name), Removed: true}
}

// filter drops the items that are not the query's tool, or its client's.
func (l *Listing) filter() {
	asked := cmp.Or(l.query.Tool, l.query.Client)
	maps.DeleteFunc(l.items, func(r row, item *item) bool {
		return asked != "" && asked != r.id && asked != cmp.Or(item.Client, item.Name)
	})
}
