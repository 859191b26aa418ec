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
