package schema

import (
	"encoding/json"
	"fmt"
	"sync"
)

// Definitions are the schemas that others refer to as "#/$defs/Name". Each is
// parsed once, when first reached. They are safe for concurrent use.
type Definitions struct {
	// XMLTypeOf, if set before the first parse, gives each definition its XMLType.
	XMLTypeOf func(name string) *XMLType

	source map[string]json.RawMessage

	mu     sync.Mutex
	parsed map[string]*definition
}

type definition struct {
	node   *Node
	refs   []*definition
	err    error
	loaded bool
	// valid means that this definition and all that it reaches have parsed.
	valid bool
}

// NewDefinitions keeps source, which must not change afterwards.
func NewDefinitions(source map[string]json.RawMessage) *Definitions {
	return &Definitions{source: source, parsed: map[string]*definition{}}
}

// Unparsed returns the same definitions, which share nothing that either parses.
func (d *Definitions) Unparsed() *Definitions {
	return &Definitions{XMLTypeOf: d.XMLTypeOf, source: d.source, parsed: map[string]*definition{}}
}

// Parse reads a schema and links it to the definitions. A broken definition
// fails only the schemas that reach it.
func (d *Definitions) Parse(text json.RawMessage) (*Node, error) {
	root := &Node{}
	refs, err := d.parse(text, root)
	if err != nil || len(refs) == 0 {
		return root, err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	seen := map[*definition]bool{}
	for queue := d.link(refs); len(queue) > 0; queue = queue[1:] {
		def := queue[0]
		if def.valid || seen[def] {
			continue
		}
		seen[def] = true
		if !def.loaded {
			refs, def.err = d.parse(d.source[def.node.Name], def.node)
			if name := def.node.Name + SubtypesSuffix; d.source[name] != nil {
				refs = append(refs, reference{from: def.node, sub: len(def.node.Subs), name: name})
				def.node.Subs = append(def.node.Subs, Sub{Keyword: Subtypes})
			}
			def.refs, def.loaded = d.link(refs), true
			def.node.recursive = sync.OnceValue(def.node.recurs)
			if d.XMLTypeOf != nil {
				def.node.XMLType = d.XMLTypeOf(def.node.Name)
			}
		}
		if def.err != nil {
			return nil, fmt.Errorf("definition %s: %w", def.node.Name, def.err)
		}
		queue = append(queue, def.refs...)
	}
	for def := range seen {
		def.valid = true
	}
	return root, nil
}

// link points each reference at its definition's node, which may still be empty.
func (d *Definitions) link(refs []reference) []*definition {
	defs := make([]*definition, len(refs))
	for i, ref := range refs {
		if d.parsed[ref.name] == nil {
			d.parsed[ref.name] = &definition{node: &Node{Name: ref.name}}
		}
		defs[i] = d.parsed[ref.name]
		ref.from.Subs[ref.sub].Node = defs[i].node
	}
	return defs
}
