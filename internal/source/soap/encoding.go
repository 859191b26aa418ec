package soap

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// An Encoding is a version of the SOAP encoding, by its namespace.
type Encoding string

// The versions: section 5 of SOAP 1.1, and part 2 of SOAP 1.2.
const (
	Encoding11 Encoding = encoding11
	Encoding12 Encoding = encoding12
)

// IsEncoding reports whether a namespace is that of an [Encoding].
func IsEncoding(space string) bool { return space == encoding11 || space == encoding12 }

// The collections of Apache's toolkits, which those of PHP, Perl and Ruby have adopted.
const (
	ApacheMap    Name = "{http://xml.apache.org/xml-soap}Map"
	ApacheVector Name = "{http://xml.apache.org/xml-soap}Vector"
)

// MaxDimensions is the most that an array can have.
const MaxDimensions = 32

const anyType Name = "{" + schemaNS + "}anyType"

// The types of values that no schema describes.
var (
	anyArray   = &Type{Dimensions: 1, Content: &Particle{Element: &Element{Name: "item", Type: string(Any)}}}
	anyMap     = &Type{Name: ApacheMap, Map: true}
	anyStruct  = &Type{Name: "{" + encoding11 + "}Struct", Value: Any}
	anyString  = &Type{Name: "{" + schemaNS + "}string", Value: String}
	anyBoolean = &Type{Name: "{" + schemaNS + "}boolean", Value: Boolean}
	anyInt     = &Type{Name: "{" + schemaNS + "}int", Value: Integer}
	anyLong    = &Type{Name: "{" + schemaNS + "}long", Value: Integer}
	anyInteger = &Type{Name: "{" + schemaNS + "}integer", Value: Integer}
	anyDouble  = &Type{Name: "{" + schemaNS + "}double", Value: Float}
)

// typed gives an open start tag the xsi:type that the encoding asks for. It returns the
// type to write the value as, which for one that no schema describes goes by its JSON.
func (w *writer) typed(t *Type, v value) *Type {
	if t.Value == Any && t.bare() {
		t = w.typeOf(v)
	}
	name := t.Name
	if t.Dimensions > 0 && name != ApacheVector {
		name = "{" + encoding11 + "}Array"
	}
	// SOAP 1.2 tells arrays and structs by their content.
	if name != "" && (w.encoding == Encoding11 || t.Dimensions == 0 && t.Value != Any) {
		w.attribute(xml.Name{Space: instanceNS, Local: "type"}, w.typeName(name))
	}
	return t
}

func (w *writer) typeOf(v value) *Type {
	switch v.Kind() {
	case jsontree.Array:
		return anyArray
	case jsontree.Object:
		if w.inMap {
			return anyMap
		}
		return anyStruct
	case jsontree.String:
		return anyString
	case jsontree.Number:
		return numberType(v.Chars())
	}
	return anyBoolean
}

func numberType(number []byte) *Type {
	if bytes.ContainsAny(number, ".eE") {
		return anyDouble
	}
	switch n, err := strconv.ParseInt(string(number), 10, 64); {
	case err != nil:
		return anyInteger
	case n != int64(int32(n)):
		return anyLong
	}
	return anyInt
}

// typeName is qualified for a type. SOAP 1.2 has XML Schema's in place of the simple types of 1.1.
func (w *writer) typeName(n Name) []byte {
	name := cmp.Or(n, anyType).split()
	if w.encoding == Encoding12 && IsEncoding(name.Space) && name.Local != "Array" {
		if name.Space = schemaNS; name.Local == "base64" {
			name.Local = "base64Binary"
		}
	}
	w.name = append(append(w.name[:0], w.prefix(name.Space)...), name.Local...)
	return w.name
}

// array writes the attributes of an array's open start tag, and its items.
func (w *writer) array(t *Type, v value) {
	sizes := make([]int, MaxDimensions)[:t.Dimensions]
	for i, row := 0, v.Value; i < len(sizes) && row.Exists() && row.Kind() == jsontree.Array; i++ {
		sizes[i], row = row.Len(), row.First()
	}
	switch item := w.types[t.Content.Element.Type]; {
	case t.Name == ApacheVector:
	case w.encoding == Encoding12:
		w.attribute(xml.Name{Space: encoding12, Local: "itemType"}, w.typeName(item.Name))
		w.words = appendSizes(w.words[:0], sizes, ' ')
		w.attribute(xml.Name{Space: encoding12, Local: "arraySize"}, w.words)
	default:
		w.words = append(appendSizes(append(w.appendItemType(w.words[:0], item, 0), '['), sizes, ','), ']')
		w.attribute(xml.Name{Space: encoding11, Local: "arrayType"}, w.words)
	}
	w.out.Print(">")
	w.row(t.Content.Element, v, sizes)
}

func appendSizes(out []byte, sizes []int, separator byte) []byte {
	for _, size := range sizes {
		out = append(strconv.AppendInt(out, int64(size), 10), separator)
	}
	return out[:len(out)-1]
}

// appendItemType adds a type's name or, for an array that has none, a text such as "xsd:int[,]".
func (w *writer) appendItemType(out []byte, t *Type, depth int) []byte {
	if t.Dimensions == 0 || t.Name != "" || depth == MaxDimensions {
		return append(out, w.typeName(t.Name)...)
	}
	out = append(w.appendItemType(out, w.types[t.Content.Element.Type], depth+1), '[')
	return append(append(out, strings.Repeat(",", t.Dimensions-1)...), ']')
}

// row writes the items of an array one after another, whatever its dimensions.
func (w *writer) row(item *Element, v value, sizes []int) {
	switch {
	case v.Kind() != jsontree.Array:
		w.refuse(v, "must be an array")
		return
	case v.Len() != sizes[0]:
		w.refuse(v, "must have %d items, like the first array at its level", sizes[0])
		return
	}
	w.open = append(w.open, v)
	for q := items(v); q.left > 0 && !w.stopped(); {
		if len(sizes) > 1 {
			w.row(item, q.take(), sizes[1:])
		} else {
			w.element(item.Name.split(), w.types[item.Type], q.take())
		}
	}
	w.open = w.open[:len(w.open)-1]
}

// entries writes an object's members as the keys and values of a map.
func (w *writer) entries(v value) {
	w.out.Print(">")
	encoded, inMap := w.encoded, w.inMap
	w.encoded, w.inMap = true, true // Keys and values name their types even in a literal message.
	for key, member := range v.Members {
		if w.stopped() {
			break
		}
		w.out.Print("<item>")
		w.element(xml.Name{Local: "key"}, w.types[string(Any)], value{Value: key, key: key})
		w.element(xml.Name{Local: "value"}, w.types[string(Any)], value{Value: member, key: key})
		w.out.Print("</item>")
	}
	w.encoded, w.inMap = encoded, inMap
}

// accessors writes an object that no schema describes as a struct. That has no
// attributes, so a caller cannot give an href for the service to follow.
func (w *writer) accessors(v value) {
	w.out.Print(">")
	for key, member := range v.Members {
		if !slices.Contains(w.taken, key) && !w.stopped() {
			w.untypedElement("", value{Value: member, key: key})
		}
	}
}
