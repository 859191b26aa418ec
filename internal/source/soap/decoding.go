package soap

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
)

const rpc12 = "http://www.w3.org/2003/05/soap-rpc"

// encodingAttribute returns an attribute of either version of the encoding.
func (n *node) encodingAttribute(local string) string {
	for _, a := range n.Attr {
		if a.Name.Local == local && IsEncoding(a.Name.Space) {
			return strings.Trim(a.Value, whiteSpace)
		}
	}
	return ""
}

// itemType returns the type that an array states for its items, unless they are arrays.
func (n *node) itemType() string {
	name, ranks, _ := strings.Cut(cmp.Or(n.encodingAttribute("arrayType"), n.encodingAttribute("itemType")), "[")
	if strings.Contains(ranks, "[") {
		return ""
	}
	return name
}

// claim returns the type that an element says it has, if any. In an encoded message,
// its own name or the array that it is in may say so too.
func (r *reader) claim(n *node) xml.Name {
	claim := n.instance("type")
	if claim == "" && r.encoded {
		if IsEncoding(n.Name.Space) {
			return n.Name
		}
		claim = n.parent.itemType()
	}
	if claim == "" {
		return xml.Name{}
	}
	return n.resolve(claim)
}

// claimed returns the type to read an element of an encoded message as. Such an element
// describes itself, and has the last word on whether it is an array or a map.
func (r *reader) claimed(declared *Type, n *node) *Type {
	name := r.claim(n)
	switch {
	case nameOf(name) == ApacheMap:
		return anyMap
	case n.statesArray(name) && (declared.bare() || declared.Map && len(n.children) > 0): // To PHP, an empty map is an array.
		return anyArray
	case declared.Value != Any || !declared.bare() || name.Local == "":
		return declared
	case IsEncoding(name.Space) && name.Local == "Struct" && len(n.children) == 0:
		return &Type{}
	case IsEncoding(name.Space) || strings.HasSuffix(name.Space, "/XMLSchema"):
		return r.types[string(cmp.Or(builtIn[name.Local], Any))]
	}
	return cmp.Or(r.namedTypes()[nameOf(name)], declared)
}

// dropID removes the ID that an encoded element may have though nothing refers to it.
func (n *node) dropID(t *Type) {
	if !slices.ContainsFunc(t.Attributes, func(a Attribute) bool { return a.Name == "id" }) {
		n.Attr = slices.DeleteFunc(n.Attr, func(a xml.Attr) bool { return a.Name == xml.Name{Local: "id"} })
	}
}

// named returns the types of encoded messages or of literal ones, by name.
func (types Types) named(encoded bool) map[Name]*Type {
	named := map[Name]*Type{}
	for _, t := range types {
		if t.Encoded == encoded && t.Name != "" {
			named[t.Name] = t
		}
	}
	return named
}

// entries writes a map as an object, so that field rules meet its keys. Where it stands for
// something else, those are named as elements would be. An entry whose key cannot be an
// object's stays as it is in XML.
func (r *reader) entries(declared *Type, n *node) {
	var keys []string
	values := map[string][]*node{}
	for _, entry := range n.children {
		name, value := entry.Name.Local, entry
		key := r.refs.follow(entry.child("key"))
		if key != nil && len(key.children) == 0 {
			if r.refs != nil && !r.expand(key.weight()) {
				break
			}
			name, value = string(key.text), entry.child("value")
		}
		if !declared.Map {
			name = r.undeclared(xml.Name{Local: name})
		}
		if values[name] == nil {
			keys = append(keys, name)
		}
		values[name] = append(values[name], value)
	}
	o, untyped := object{r, map[string]bool{}}, &Element{Type: string(Any)}
	r.out = append(r.out, '{')
	for _, key := range keys {
		o.member(key)
		r.group(&group{untyped, values[key]})
	}
	r.out = append(r.out, '}')
}

// procedureResult returns the struct that holds what a procedure returned. The
// encoding gives no meaning to its name or to the return value's, so that gets the declared
// one, by which field rules know it.
func (r *reader) procedureResult(t *Type, body *node) *node {
	i := slices.IndexFunc(body.children, func(n *node) bool { return booleans[n.encodingAttribute("root")] != "false" })
	result := body.children[max(i, 0)]
	result = cmp.Or(r.refs.follow(result), result)
	var returned *node
	if i := slices.IndexFunc(result.children, func(n *node) bool { return n.Name == xml.Name{Space: rpc12, Local: "result"} }); i >= 0 {
		pointer := result.children[i]
		result.children = slices.Delete(result.children, i, i+1)
		returned = result.child(pointer.resolve(pointer.trimmed()).Local)
	} else if len(result.children) > 0 {
		returned = result.children[0]
	}
	for first := range t.Content.elements() {
		if name := first.Name.split(); returned != nil && r.declaration(t, returned.Name) == nil && result.child(name.Local) == nil {
			returned.Name = name
		}
		break
	}
	return result
}
