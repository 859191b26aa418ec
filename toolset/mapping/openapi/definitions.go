package openapi

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/toolset/mapping/internal/alias"
)

// A definition is a schema that something refers to.
type definition struct {
	name   string
	source *node

	// converted is nil until an operation needs the definition.
	converted *converter
	schema    string
	// state is for checkCycles.
	state visitState
}

type visitState uint8

const (
	unvisited visitState = iota
	visiting
	visited
)

// definitions are the schemas that references have named so far. Only those
// that an imported operation reaches are published.
type definitions struct {
	bySource  map[*node]*definition
	bases     map[*node]*node
	names     map[string]int
	published map[string]json.RawMessage
}

func newDefinitions() definitions {
	return definitions{
		bySource:  make(map[*node]*definition),
		bases:     make(map[*node]*node),
		names:     make(map[string]int),
		published: make(map[string]json.RawMessage),
	}
}

func (ds *definitions) of(source *node) *definition {
	d := ds.bySource[source]
	if d == nil {
		d = &definition{name: ds.uniqueName(nameOf(source)), source: source}
		ds.bySource[source] = d
	}
	return d
}

// nameOf returns the key under which a schema stands, or else its file's name.
func nameOf(source *node) string {
	if source.Parent == nil {
		return strings.TrimSuffix(path.Base(source.Key), path.Ext(source.Key))
	}
	return source.Key
}

// uniqueName returns an unused name that needs no escaping in a reference.
func (ds *definitions) uniqueName(wanted string) string {
	stem := cmp.Or(alias.Legalize(wanted, "."), "schema")
	name := stem
	for ds.names[name] > 0 {
		ds.names[stem]++
		name = stem + "_" + strconv.Itoa(ds.names[stem])
	}
	ds.names[name]++
	return name
}

// publish converts all that an operation's schemas reach, and publishes it if
// all of it is valid. It works from a queue, since a chain of references can be
// far longer than any schema is deep.
func (im *importer) publish(uses []*definition) error {
	seen := make(map[*definition]bool)
	var reached []*definition
	for queue := slices.Clone(uses); len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		if seen[d] || im.definitions.published[d.name] != nil {
			continue
		}
		seen[d] = true
		if d.converted == nil {
			d.converted = &converter{importer: im}
			d.schema = im.encode(d.converted.schema(d.source))
		}
		if d.converted.err != nil {
			return d.converted.err
		}
		reached, queue = append(reached, d), append(queue, d.converted.uses...)
	}
	for _, d := range reached {
		if err := d.checkCycles(0); err != nil {
			return err
		}
	}
	for _, d := range reached {
		im.definitions.published[d.name] = json.RawMessage(d.schema)
	}
	return nil
}

// checkCycles refuses a schema that comes back to itself without passing into
// a property or an item. No validator could finish with it.
func (d *definition) checkCycles(depth int) error {
	switch {
	case d.state == visited:
		return nil
	case d.state == visiting:
		return errorAt(d.source, "the schema %s is defined in terms of itself", d.name)
	case depth > jsontree.MaxDocumentDepth:
		return tooDeep(d.source)
	}
	d.state = visiting
	for _, next := range d.converted.inPlace {
		if err := next.checkCycles(depth + 1); err != nil {
			d.state = unvisited
			return err
		}
	}
	d.state = visited
	return nil
}

func (im *importer) encode(schema *node) string {
	encoded := jsonOf(schema)
	im.expanded += len(encoded)
	return encoded
}

// shareFrom is the size from which a repeated schema is worth a reference.
const shareFrom = 256

// shareRepeated stores once each large argument or result that several
// endpoints have, such as a paging parameter or a field of a shared body.
func (ds *definitions) shareRepeated(drafts []*draft) {
	count := make(map[string]int)
	for _, d := range drafts {
		count[d.output]++
		for _, a := range d.arguments {
			count[a.schema]++
		}
	}
	references := make(map[string]string)
	share := func(name, schema string) string {
		if len(schema) < shareFrom || count[schema] < 2 {
			return schema
		}
		if references[schema] == "" {
			name = ds.uniqueName(name + "." + alias.Digest(schema))
			ds.published[name] = json.RawMessage(schema)
			references[schema] = jsonOf(jsontree.NewObject().Set("$ref", reference(name)))
		}
		return references[schema]
	}
	for _, d := range drafts {
		d.output = share("result", d.output)
		for _, a := range d.arguments {
			a.schema = share(a.name, a.schema)
		}
	}
}

func reference(name string) *node { return jsontree.NewString("#/$defs/" + name) }
