package catalog

import (
	"bytes"
	"errors"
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
				l.shareRow(value)
			case *packedMapping:
				value.pack()
				l.shareListings(value.Published)
			case *mapping.API:
				l.restore(o.ID, value)
				l.shareEndpoints(value.Endpoints)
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

// share replaces each text with the loader's one copy of it. An endpoint, its listing and
// its rows repeat each other, and those of one mapping have much in common.
func (l *loader) share(texts ...*string) {
	for _, text := range texts {
		if shared, ok := l.texts[*text]; ok {
			*text = shared
		} else {
			l.texts[*text] = *text
		}
	}
}

func (l *loader) shareRow(row *toolrows.Row) {
	l.share((*string)(&row.Publisher.Kind), &row.Publisher.ID, &row.PublisherName, &row.Mapping, &row.Endpoint, &row.Target, &row.Method,
		&row.Defaults.Policy, &row.Defaults.Auth, &row.Rules.Policy, &row.Rules.Auth, &row.Required)
}

func (l *loader) shareListings(listings []mapping.Listing) {
	for i := range listings {
		e := &listings[i]
		l.share(&e.Key, &e.Name, &e.DefaultName, &e.Title, &e.Method, &e.Path)
	}
}

func (l *loader) shareEndpoints(endpoints []mapping.Endpoint) {
	for i := range endpoints {
		e := &endpoints[i]
		if l.share(&e.Key, &e.Title); e.REST == nil {
			continue
		}
		l.share(&e.REST.Method, &e.REST.Path, &e.REST.Accept)
		for j := range e.REST.Parameters {
			p := &e.REST.Parameters[j]
			l.share(&p.Argument, &p.Name, (*string)(&p.In), (*string)(&p.Style))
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
