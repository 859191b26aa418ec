package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A loader reads what has changed. It keeps its first error, and then reads no more.
type loader struct {
	tx     store.ReadTx
	tenant *tenant
	// changed is nil when everything is to be read.
	changed map[txn.Kind][]store.Key
	texts   map[string]string
	reader  txn.Reader
	err     error
}

// documents returns those of a kind that have changed, and were not deleted.
func (l *loader) documents(kind txn.Kind) (docs []store.Document) {
	if batch, ok := l.tx.(store.BatchReader); ok && l.changed != nil {
		docs, l.err = batch.GetAll(l.changed[kind])
		return docs
	}
	if l.changed == nil && l.tx.Revision() > 0 { // A restore that is under way may have brought back documents already.
		docs, l.err = l.tx.List(string(kind), "", store.Page{})
	}
	for _, key := range l.changed[kind] {
		if data, err := l.tx.Get(key); err == nil {
			docs = append(docs, store.Document{Key: key, Data: data})
		} else if !errors.Is(err, store.ErrNotFound) {
			l.err = err
		}
	}
	return docs
}

// read returns the objects of a kind that have changed, with nil for each that is deleted or unreadable.
func read[T any](l *loader, kind txn.Kind) table[T] {
	if l.err != nil || l.changed != nil && len(l.changed[kind]) == 0 {
		return nil
	}
	docs := l.documents(kind)
	changes := make(table[T], len(docs))
	for _, key := range l.changed[kind] {
		changes[key.ID] = nil
	}
	for _, doc := range docs {
		switch o, err := txn.DecodeKnown[T](&l.reader, doc); {
		case kind == txn.Quarantine && o.Unknown.HidesKnownMember():
			l.err = o.CheckKnown(kind)
		case err == nil:
			if o.Unknown != nil {
				l.tenant.catalog.Logger.Error("mcpgov: part of a document is unreadable, and denies what it governs",
					"tenant", l.tenant.name, "id", o.ID, "error", o.CheckKnown(kind))
			}
			switch value := any(&o.Value).(type) {
			case *toolrows.Row:
				l.shareText(value)
			case *mapping.API:
				l.restore(o.ID, value)
			}
			changes[o.ID] = &o
		case kind == txn.Quarantine: // Going without any other document only denies.
			l.err = err
		default:
			l.tenant.catalog.Logger.Error("mcpgov: ignoring a document", "tenant", l.tenant.name, "error", err)
		}
	}
	return changes
}

// A packedMapping is a mapping whose rules stay as they are stored. Decoded they
// are several times the size, and a tool reads its own only once.
type packedMapping struct {
	mapping.Mapping
	Endpoints map[string]json.RawMessage `json:"endpoints"`
}

// rules returns the rules of the endpoint with the key.
func (m *packedMapping) rules(key string) (rules mapping.Rules, err error) {
	if packed, ok := m.Endpoints[key]; ok {
		if err := json.Unmarshal(packed, &rules); err != nil {
			return rules, fmt.Errorf("the stored rules of endpoint %q are unreadable: %w", key, err)
		}
	}
	return rules, nil
}

// shareText makes a row use the loader's one copy of each text that the rows of
// a publisher have in common.
func (l *loader) shareText(row *toolrows.Row) {
	for _, text := range [...]*string{
		(*string)(&row.Publisher.Kind), &row.Publisher.ID, &row.PublisherName, &row.Mapping, &row.Target, &row.Method,
		&row.Defaults.Policy, &row.Defaults.Auth, &row.Rules.Policy, &row.Rules.Auth, &row.Required,
	} {
		if shared, ok := l.texts[*text]; ok {
			*text = shared
		} else {
			l.texts[*text] = *text
		}
	}
}

// restore has the kinds of source complete an API from its description. The two
// documents are always written together.
func (l *loader) restore(id string, api *mapping.API) {
	read := func(words ...string) (mapping.Source, error) {
		key := store.Key{Kind: string(txn.Source), ID: id}
		data, err := l.tx.Get(key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			l.err = err
			return mapping.Source{}, nil // The whole load fails.
		}
		if len(words) > 0 {
			lower := bytes.ToLower(data)
			if !slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(lower, []byte(word)) }) {
				return mapping.Source{}, nil
			}
		}
		o, err := txn.DecodeKnown[mapping.Source](&l.reader, store.Document{Key: key, Data: data})
		if err == nil && o.Value.Text == "" {
			err = o.CheckKnown(txn.Source)
		}
		return o.Value, err
	}
	c := l.tenant.catalog
	for _, kind := range c.Sources {
		if r, ok := kind.(source.Restorer); ok {
			r.Restore(api, read, c.Logger.With("tenant", l.tenant.name, "id", id))
		}
	}
}
