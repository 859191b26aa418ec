package xsd

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl/internal/dom"
)

// attributes returns those that d declares or takes from groups, after the
// inherited ones. A later declaration replaces an earlier one of its name.
func (s *Set) attributes(d declaration, inherited []Attribute) ([]Attribute, error) {
	var all []Attribute
	index := make(map[xml.Name]int)
	add := func(more ...Attribute) {
		for _, a := range more {
			if i, ok := index[a.Name]; ok {
				all[i] = a
			} else {
				index[a.Name], all = len(all), append(all, a)
			}
		}
		s.work += len(more)
	}
	add(inherited...)
	for child := range d.children {
		if name, _ := child.resolve(child.Get("ref")); s.isKnown(child.Name.Local, name) {
			continue // Such as id and href, which are no data.
		}
		switch child.Name.Local {
		case "attribute":
			a, err := s.attribute(child)
			if err != nil {
				return nil, err
			}
			add(a)
		case "attributeGroup":
			group, err := s.attributeGroup(child)
			if err != nil {
				return nil, err
			}
			add(group...)
		}
		if len(all) > maxParts {
			return nil, d.tooLarge()
		}
		if err := s.Err(); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s *Set) attributeGroup(reference declaration) ([]Attribute, error) {
	if name, _ := reference.resolve(reference.Get("ref")); name == (xml.Name{Space: dom.XMLNamespace, Local: "specialAttrs"}) {
		var all []Attribute
		for _, local := range xmlAttributes() {
			all = append(all, Attribute{Name: xml.Name{Space: name.Space, Local: local}, Type: s.xmlAttribute(local)})
		}
		return all, nil
	}
	d, err := s.target(reference)
	if err != nil {
		return nil, err
	}
	return s.attributeGroups.read(s, d, func(d declaration) ([]Attribute, error) { return s.attributes(d, nil) })
}

func (s *Set) attribute(use declaration) (a Attribute, err error) {
	a = Attribute{Doc: use.doc(), Required: use.Get("use") == "required", prohibited: use.Get("use") == "prohibited"}
	d := use
	if use.Get("ref") == "" {
		a.Name, err = use.localName()
	} else if a.Name, err = use.resolve(use.Get("ref")); err == nil {
		if a.Name.Space == dom.XMLNamespace && slices.Contains(xmlAttributes(), a.Name.Local) {
			a.Type, a.Value = s.xmlAttribute(a.Name.Local), use.value()
			return a, nil
		}
		d, err = s.find(use.Node, "attribute", a.Name)
	}
	if err = cmp.Or(err, CheckName(use.Node, a.Name.Local)); err != nil {
		return a, err
	}
	if a.Type, err = s.typeOf(d, "type"); err != nil {
		return a, err
	}
	if a.Type == nil || a.Type.Any {
		a.Type = s.builtin("string")
	}
	if a.Type.Complex {
		return a, d.Errorf("the attribute needs a simple type")
	}
	a.Doc, a.Value = cmp.Or(a.Doc, d.doc()), cmp.Or(use.value(), d.value())
	return a, nil
}

func xmlAttributes() []string { return []string{"base", "id", "lang", "space"} }

// xmlAttribute returns the type of one of the attributes that XML itself defines.
func (s *Set) xmlAttribute(local string) *Type {
	switch local {
	case "space":
		return &Type{Simple: &Simple{Builtin: "token", Enumeration: []string{"default", "preserve"}}}
	case "lang":
		return s.builtin("language")
	case "id":
		return s.builtin("ID")
	}
	return s.builtin("anyURI")
}

func (d declaration) value() *Value {
	text, fixed := d.Lookup("fixed")
	if !fixed {
		var ok bool
		if text, ok = d.Lookup("default"); !ok {
			return nil
		}
	}
	name, _ := d.Resolve(strings.TrimSpace(text))
	return &Value{Text: text, Name: dom.Expanded(name), Fixed: fixed}
}
