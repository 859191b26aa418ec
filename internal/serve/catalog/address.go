package catalog

import (
	"iter"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// An address is the URI of a resource, or a template, ready to be compared.
type address struct {
	itemKey
	loose uri.Loose
	// template is nil for a resource, and for a template that is malformed.
	template *uri.Template
}

func keyOf(kind mapping.Kind, name string) itemKey {
	switch kind {
	case mapping.Resource:
		name = uri.Normal(uri.Clean(name)) // Braces in it are no expression.
	case mapping.Template:
		name = uri.Normal(name)
	}
	return itemKey{kind, name}
}

// newAddress returns nil for a kind that has none.
func newAddress(kind mapping.Kind, text string) *address {
	switch kind {
	case mapping.Resource:
		return &address{itemKey: keyOf(kind, text), loose: uri.Loosen(text)}
	case mapping.Template:
		template, _ := uri.ParseTemplate(text) // Compiling its tool reports the lack.
		return &address{itemKey: keyOf(kind, text), template: template}
	}
	return nil
}

// An addressBook finds the addresses that a URI may be taken for. The zero value is empty.
type addressBook struct {
	// resources are by their loose paths.
	resources map[string][]*address
	templates []*address
}

// add ignores nil.
func (b *addressBook) add(a *address) {
	switch {
	case a == nil:
	case a.template != nil:
		b.templates = append(b.templates, a)
	case a.kind == mapping.Resource:
		if b.resources == nil {
			b.resources = map[string][]*address{}
		}
		b.resources[a.loose.Path] = append(b.resources[a.loose.Path], a)
	}
}

// covering yields what a server may take a clean URI for, in preference to the template
// that it is read through. That is nil for a URI which a result names.
func (b *addressBook) covering(clean string, through *address) iter.Seq[*address] {
	return func(yield func(*address) bool) {
		if len(b.resources)+len(b.templates) == 0 {
			return
		}
		loose := uri.Loosen(clean)
		for _, a := range b.resources[loose.Path] {
			if a.loose.Covers(loose) && !yield(a) {
				return
			}
		}
		var template *uri.Template
		if through != nil {
			template = through.template
		}
		for _, a := range b.templates {
			if (through == nil || a.itemKey != through.itemKey) && a.template.Claims(clean, loose, template) && !yield(a) {
				return
			}
		}
	}
}

// addressBook returns the addresses of all the API's endpoints, chosen or not.
func (l *library) addressBook() *addressBook {
	return l.addresses.get(func() *addressBook {
		book := &addressBook{}
		for _, e := range l.stored.Value.Endpoints {
			book.add(newAddress(e.Kind, e.Upstream))
		}
		return book
	})
}

// noteAddress adds a row's to [publisher.addresses], if it belongs there.
func (p *publisher) noteAddress(row *toolrows.StoredRow) {
	r := &row.Value
	if !r.Kind.HasURI() || p.toolset != nil && (r.Selected || r.Rules.Policy == "") {
		return
	}
	if p.addresses == nil {
		p.addresses = map[string]*addressBook{}
	}
	if p.addresses[r.Mapping] == nil {
		p.addresses[r.Mapping] = &addressBook{}
	}
	p.addresses[r.Mapping].add(newAddress(r.Kind, row.Name))
}

func (p *publisher) compileWithheld() {
	if p.toolset == nil {
		return
	}
	for _, b := range p.toolset.Mappings {
		for _, glob := range b.Withhold {
			if p.withheld == nil {
				p.withheld = map[string][]uri.Pattern{}
			}
			p.withheld[b.Mapping] = append(p.withheld[b.Mapping], uri.Glob(glob))
		}
	}
}

// quarantinedAddresses are those in the operations of a snapshot's quarantines, at any server.
type quarantinedAddresses struct {
	addressBook
	// names holds the name that each has in its operation.
	names map[*address]string
}

func (s *Snapshot) compileQuarantinedAddresses() quarantinedAddresses {
	q := quarantinedAddresses{names: map[*address]string{}}
	for _, record := range s.quarantines {
		for _, o := range record.Value.Operations {
			// A tool that is named like a resource passes for one, which can only stop more.
			name := operation.Parse(o).Name
			kind, text, _ := strings.Cut(name, ":")
			if a := newAddress(mapping.Kind(kind), text); a != nil {
				q.add(a)
				q.names[a] = name
			}
		}
	}
	return q
}
