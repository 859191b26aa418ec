package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An item is a prompt, a resource or a template. It is a [Tool] in all but how it is found
// and listed, so that one decision serves for both.

var errDuplicate = deny(RuleDuplicate, errors.New("the name or URI belongs to another publisher or mapping that the client has"))

// Kind returns what the tool is to a client.
func (t *Tool) Kind() mapping.Kind { return t.row.Value.Kind }

// Template returns nil unless the tool is one that compiled.
func (t *Tool) Template() *uri.Template {
	if t.address == nil {
		return nil
	}
	return t.address.template
}

// An itemKey is what clients ask for an item by: its listed name, or its normal URI.
type itemKey struct {
	kind mapping.Kind
	name string
}

func (t *Tool) key() itemKey {
	if t.address != nil {
		return t.address.itemKey
	}
	return itemKey{t.Kind(), t.Name()}
}

func (k itemKey) compare(other itemKey) int {
	return cmp.Or(cmp.Compare(k.kind, other.kind), cmp.Compare(k.name, other.name))
}

func bySeniority(a, b *Tool) int { return toolrows.BySeniority(*a.row, *b.row) }

// sameServer reports whether two tools have one mapping and target. The host's functions have none.
func (t *Tool) sameServer(other *Tool) bool {
	return t.row.Value.Mapping == other.row.Value.Mapping && t.row.Value.Target == other.row.Value.Target
}

// itemsFrom returns the publisher's items from a key on, for as long as they are within.
func (p *publisher) itemsFrom(key itemKey, within func(itemKey) bool) []*Tool {
	start, _ := slices.BinarySearchFunc(p.items, key, func(t *Tool, key itemKey) int { return t.key().compare(key) })
	end := start
	for end < len(p.items) && within(p.items[end].key()) {
		end++
	}
	return p.items[start:end]
}

func (p *publisher) itemsUnder(key itemKey) []*Tool {
	return p.itemsFrom(key, func(k itemKey) bool { return k == key })
}

// item returns the item of a row, or nil. The publisher may be nil.
func (p *publisher) item(id string) *Tool {
	if p == nil {
		return nil
	}
	return p.itemsByID[id]
}

// reached returns the publishers in view that have items.
func (v *View) reached() []*publisher {
	return v.withItems.get(func() (reached []*publisher) {
		for _, p := range v.snapshot.ordered {
			if len(p.items) > 0 && v.reaches(p) == nil {
				reached = append(reached, p)
			}
		}
		return reached
	})
}

// itemsOf yields the items of a kind that are in view, whether or not the caller may use them.
func (v *View) itemsOf(kind mapping.Kind) iter.Seq[*Tool] {
	return func(yield func(*Tool) bool) {
		for _, p := range v.reached() {
			for _, t := range p.itemsFrom(itemKey{kind: kind}, func(k itemKey) bool { return k.kind == kind }) {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// claimants returns the items in view that have a key, the one that has had it longest first.
func (v *View) claimants(key itemKey) (claimants []*Tool) {
	for _, p := range v.reached() {
		claimants = append(claimants, p.itemsUnder(key)...)
	}
	slices.SortFunc(claimants, bySeniority)
	return claimants
}

// holder returns the claimant that answers, with the decision on it, or nil for none. The senior
// holds the key even if the caller may not use it, so that no denial leads to another server.
// Only the same endpoint in another toolset can stand in for it.
func (v *View) holder(claimants []*Tool) (holder *Tool, decision error) {
	for _, t := range claimants {
		if holder != nil && (!t.sameServer(holder) || t.row.Value.Endpoint != holder.row.Value.Endpoint) {
			continue
		}
		own := v.allows(t, &lastVerdict{})
		if own == nil {
			return t, nil
		}
		if holder == nil || errors.Is(own, ErrQuarantined) {
			holder, decision = t, own
		}
	}
	return holder, decision
}

// Items yields those of a kind that the caller may use, by publisher and then by name or URI.
func (v *View) Items(kind mapping.Kind) iter.Seq2[*Tool, *Compiled] {
	return func(yield func(*Tool, *Compiled) bool) {
		for t := range v.itemsOf(kind) {
			if holder, decision := v.holder(v.claimants(t.key())); holder == t && decision == nil && !yield(t, &t.compiled) {
				return
			}
		}
	}
}

// HasItems reports whether a publisher in view has any of a kind. It compiles none.
func (v *View) HasItems(kind mapping.Kind) bool {
	for range v.itemsOf(kind) {
		return true
	}
	return false
}

// LookupItem returns the item that is listed under a name, URI or URI template, whether or
// not the caller may use it, or nil.
func (v *View) LookupItem(kind mapping.Kind, name string) *Tool {
	if len(name) > uri.MaxLength {
		return nil
	}
	key := keyOf(kind, name)
	if t, _ := v.holder(v.claimants(key)); t != nil {
		return t
	}
	return v.snapshot.item(key)
}

// item returns an item of any publisher, or nil.
func (s *Snapshot) item(key itemKey) *Tool {
	for _, p := range s.ordered {
		if items := p.itemsUnder(key); len(items) > 0 {
			return items[0]
		}
	}
	return nil
}

// decideListing is [View.Decide], and also denies an item whose key leads elsewhere.
func (v *View) decideListing(t *Tool) error {
	if err := v.Decide(t); err != nil || t.Kind() == "" {
		return err
	}
	holder, _ := v.holder(v.claimants(t.key()))
	if !holder.sameServer(t) || holder.row.Value.Endpoint != t.row.Value.Endpoint || t.Kind() == mapping.Prompt && v.hasOwnPrompt(t.Name()) {
		return errDuplicate
	}
	return nil
}

// hasOwnPrompt reports whether a toolset in view has a prompt of its own under the name.
func (v *View) hasOwnPrompt(name string) bool {
	return slices.ContainsFunc(v.Sections(), func(s Section) bool { return s.Name == name && s.IsListed() })
}

// An Argument is one of a prompt's, or a variable of a template.
type Argument struct {
	// Original is the server's name for it, and Source the one that field rules go by.
	Original, Source string
	// Exposed is "" for one that the caller does not give.
	Exposed string
}

// Arguments returns those of an item.
func (c *Compiled) Arguments() (arguments []Argument) {
	if len(c.endpoint.Input) == 0 {
		return nil
	}
	properties := jsontree.Root(c.endpoint.Input).Get("properties")
	if !properties.Exists() {
		return nil
	}
	for member := range properties.Members {
		name := string(member.Chars())
		arguments = append(arguments, Argument{cmp.Or(c.endpoint.Aliases[name], name), name, c.Shape.Exposed(name)})
	}
	return arguments
}

// Exposed returns the values of a template's variables as the arguments of a call.
func (c *Compiled) Exposed(values map[string]string) json.RawMessage {
	arguments := jsontree.NewObject()
	for _, a := range c.Arguments() {
		if value, given := values[a.Original]; given && a.Exposed != "" {
			arguments.Set(a.Exposed, jsontree.NewString(value))
		}
	}
	return arguments.JSON()
}

// Originals returns arguments that are under their source names as the server takes them.
func (c *Compiled) Originals(arguments json.RawMessage) map[string]string {
	values := map[string]string{}
	for member, value := range jsontree.Root(arguments).Members {
		name := cmp.Or(c.endpoint.Aliases[string(member.Chars())], string(member.Chars()))
		switch value.Kind() {
		case jsontree.Null:
		case jsontree.String:
			values[name] = string(value.Chars())
		default:
			values[name] = string(value.Raw())
		}
	}
	return values
}

// Fills reports whether a URI has, in each variable that a rule fills, the value that the rule gives.
func (c *Compiled) Fills(values map[string]string, claims map[string]access.Values) bool {
	arguments, err := c.Shape.Request(c.Exposed(values), claims)
	return err == nil && maps.Equal(c.Originals(arguments), values)
}

// itemEntry returns an item's entry of its list.
func (c *Compiled) itemEntry() ([]byte, error) {
	entry := jsontree.NewObject()
	setText := func(object *jsontree.Node, name, text string) {
		if text != "" {
			object.Set(name, jsontree.NewString(text))
		}
	}
	switch c.tool.Kind() {
	case mapping.Resource:
		setText(entry, "uri", c.tool.Name())
	case mapping.Template:
		setText(entry, "uriTemplate", c.tool.Name())
	}
	setText(entry, "name", c.tool.Name())
	setText(entry, "title", c.Title)
	setText(entry, "description", c.Description)

	passed := []string{"name", "mimeType", "size", "annotations", "icons", "_meta"}
	if c.tool.Kind() == mapping.Prompt {
		passed = []string{"icons", "_meta"}
		input, err := jsontree.Parse(c.Shape.Input(), jsontree.Lenient, jsontree.AnyDepth)
		if err != nil {
			return nil, err
		}
		var arguments []*jsontree.Node
		for name, schema := range input.Get("properties").Members {
			required := slices.ContainsFunc(input.Get("required").Items(), func(n *jsontree.Node) bool { return n.Str() == name })
			argument := jsontree.NewObject()
			setText(argument, "name", name)
			setText(argument, "title", schema.Get("title").Str())
			setText(argument, "description", schema.Get("description").Str())
			arguments = append(arguments, argument.Set("required", &jsontree.Node{Kind: jsontree.Boolean, Text: strconv.FormatBool(required)}))
		}
		if arguments != nil {
			entry.Set("arguments", jsontree.NewArray(arguments...))
		}
	}
	listed, _ := jsontree.Parse(c.endpoint.Listed, jsontree.Lenient, jsontree.AnyDepth) // There may be none.
	for _, name := range passed {
		if listed.Has(name) {
			entry.Set(name, listed.Get(name))
		}
	}
	return entry.JSON(), nil
}
