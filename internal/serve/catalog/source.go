package catalog

import (
	"bytes"
	"errors"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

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
		if len(words) > 0 && !mentions(bytes.ToLower(data), words) {
			return mapping.Source{}, nil
		}
		o, err := txn.DecodeKnown[mapping.Source](&l.reader, store.Document{Key: key, Data: data})
		if err == nil && o.Value.Text == "" {
			err = o.CheckKnown(txn.Source)
		}
		return o.Value, err
	}
	c := l.tenant.catalog
	c.Sources.Restore(api, read, c.Logger.With("tenant", l.tenant.name, "id", id))
}

func mentions(text []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}
