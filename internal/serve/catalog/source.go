package catalog

import (
	"errors"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// addSource gives an API with XML types its description, if field rules need that to
// cover an element's substitutes. The two documents are always written together.
func (l *loader) addSource(id string, api *mapping.API) {
	if len(api.XMLTypes) == 0 {
		return
	}
	doc := store.Document{Key: store.Key{Kind: string(txn.Source), ID: id}}
	var source txn.Object[mapping.Source]
	var err error
	if doc.Data, err = l.tx.Get(doc.Key); err == nil {
		source, err = txn.DecodeKnown[mapping.Source](&l.reader, doc)
	} else if !errors.Is(err, store.ErrNotFound) {
		l.err = err
		return
	}
	switch {
	case err != nil || source.Value.Text == "" && source.Unknown != nil:
		l.tenant.catalog.Logger.Error("mcpgov: an API's description is unreadable, so its endpoints are not served", "tenant", l.tenant.name, "id", id)
		api.Endpoints = nil
	case soap.HasSubstitutes(source.Value):
		api.Source = source.Value
	}
}
