package catalog

import (
	"context"
	"errors"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Document returns what a search knows of a tool that compiled. It holds nothing that a
// rule hides, and not the operation's path.
func (t *Tool) Document(ctx context.Context) (*discovery.Document, error) {
	return t.document.try(func() (*discovery.Document, error) {
		c := &t.compiled
		if d := t.earlier; d != nil && d.Title == c.Title && d.Description == c.Description && d.Keywords == c.Keywords {
			return d, nil
		}
		tags, err := t.Tags(ctx)
		if err != nil {
			return nil, err
		}
		fields, err := discovery.Fields(c.Shape.Input())
		if err != nil {
			return nil, err
		}
		return &discovery.Document{
			Name: t.Name(), Title: c.Title, Description: c.Description, Keywords: c.Keywords,
			Group: t.Group(), Tags: tags, ReadOnly: c.Hints.ReadOnly, Fields: fields, Details: c.Shape.Outline,
		}, nil
	})
}

// documentFor returns the document that a search has made of t, which may be nil, if a tool
// with the inputs differs from it in no more than settings. That way a toolset's new client,
// say, or a target's new address, has nothing indexed again.
func (t *Tool) documentFor(in inputs) *discovery.Document {
	if t == nil || t.documentInputs() != in.documentInputs() {
		return nil
	}
	if t.document.made.Load() {
		return t.document.value
	}
	return t.earlier
}

// documentInputs are all that a document is made from, apart from the title, description and keywords.
type documentInputs struct {
	name, endpoint, exposure string
	mapping                  *txn.Object[packedMapping]
	library                  *library
	function                 *registry.Function
	// These two take away the arguments that they supply.
	profile     *txn.Object[mapping.AuthProfile]
	correlation correlation.Policy
}

func (in inputs) documentInputs() documentInputs {
	d := documentInputs{
		name: in.listedName, endpoint: in.row.Value.Endpoint,
		mapping: in.mapping, library: in.library, function: in.function, profile: in.profile,
	}
	if in.toolset != nil {
		d.correlation = in.toolset.Value.Correlation
	}
	if in.exposure != nil {
		d.exposure = in.exposure.Name
	}
	return d
}

// Group returns the name of the mapping or the exposure of a tool that compiled.
func (t *Tool) Group() string {
	if t.exposure != nil {
		return t.exposure.Name
	}
	return t.mapping.Name
}

// Tags returns those that its description gives a tool that compiled. The slice is shared.
// Only a search needs them, so the first to ask reads those of the whole API from the store.
func (t *Tool) Tags(ctx context.Context) ([]string, error) {
	if t.exposure != nil {
		return nil, nil
	}
	byKey, err := t.library.tags.try(func() (map[string][]string, error) { return t.tenant.readTags(ctx, t.mapping.ID) })
	return byKey[t.row.Value.Endpoint], err
}

// readTags returns a mapping's tags by endpoint key. A mapping that has just been
// deleted, or whose description is unreadable, has none.
func (t *tenant) readTags(ctx context.Context, mappingID string) (map[string][]string, error) {
	reader := access.Actor{Name: "search", Tenant: t.name, Roles: []access.Role{access.Viewer}}
	scope := txn.Scope{Store: t.catalog.Store, Sources: t.catalog.Sources, Tenant: t.name, Actor: reader}
	tags, err := txn.Read(ctx, scope, access.Viewer, func(tx *txn.Tx) ([]mapping.Tag, error) {
		m, err := txn.Table[mapping.Mapping]{Kind: txn.Mapping}.Get(tx, mappingID)
		if err != nil {
			return nil, err
		}
		return publish.Tags(tx, m)
	})
	if _, unreadable := errors.AsType[problem.List](err); unreadable {
		t.catalog.Logger.Warn("mcpgov: a search goes without a mapping's tags", "tenant", t.name, "reason", err)
	} else if txn.Failed(err) {
		return nil, err
	}
	byKey := map[string][]string{}
	for _, tag := range tags {
		for _, key := range tag.Endpoints {
			byKey[key] = append(byKey[key], tag.Name)
		}
	}
	return byKey, nil
}
