package soap

import (
	"cmp"
	"encoding/xml"
	"errors"
	"slices"
	"strconv"
	"strings"
)

// maxPlaces keeps an array's size from overflowing. No response can expand that far.
const maxPlaces = 1 << 26

var errPlaces = errors.New("the response has an array whose sizes and positions do not fit its items")

// items writes a SOAP array, with an array within it for each further dimension, and
// null at each place that it leaves out.
func (r *reader) items(t *Type, n *node, write func(*Type, *node)) {
	item, sizes := r.types[t.Content.Element.Type], n.sizes()
	if r.isStruct(t, n) {
		r.array(1, func(int) { r.object(item, n, "") })
		return
	}
	sparse := n.encodingAttribute("offset") != "" ||
		slices.ContainsFunc(n.children, func(child *node) bool { return child.encodingAttribute("position") != "" })
	if len(sizes) == 1 && !sparse {
		r.array(len(n.children), func(i int) { write(item, n.children[i]) })
		return
	}
	placed, ok := n.place(sizes)
	if !ok {
		r.fail(errPlaces)
		return
	}
	places := 1
	for _, size := range sizes {
		places = min(places*max(size, 1), maxPlaces)
	}
	if !r.expand(len("null,")*(places-len(placed)) + len("[]")*(len(sizes)-1)*places) {
		return
	}
	next := 0
	var row func(sizes []int)
	row = func(sizes []int) {
		if len(sizes) > 0 {
			r.array(sizes[0], func(int) { row(sizes[1:]) })
			return
		}
		write(item, placed[next])
		next++
	}
	row(sizes)
}

// isItem reports that an element, which is declared as an array, is no array but one value.
// Apache Axis writes a bean's array as an element for each item, whatever its own WSDL says.
func (r *reader) isItem(declared *Type, n *node) bool {
	if n = r.refs.follow(n); n == nil || n.isNil() {
		return false
	}
	if len(n.children) == 0 && n.trimmed() != "" || r.isStruct(declared, n) {
		return true
	}
	name, item := nameOf(r.claim(n)), r.types[declared.Content.Element.Type]
	for _, id := range item.Derived {
		if r.types[id].Name == name {
			return true
		}
	}
	return name != "" && name == item.Name && item.Dimensions == 0 && item.Value != Any
}

// isStruct reports that an element, which is declared as an array, holds the members of
// one item. Read as items, they would lose the names by which field rules know them.
func (r *reader) isStruct(declared *Type, n *node) bool {
	name, item := r.claim(n), declared.Content.Element
	if n.statesArray(name) {
		return false
	}
	return IsEncoding(name.Space) && name.Local == "Struct" || slices.ContainsFunc(n.children, func(child *node) bool {
		return child.Name.Local != item.Name.split().Local && r.declaration(r.types[item.Type], child.Name) != nil
	})
}

// statesArray reports that an element says it is an array, by the type that it claims or otherwise.
func (n *node) statesArray(claim xml.Name) bool {
	return IsEncoding(claim.Space) && claim.Local == "Array" || nameOf(claim) == ApacheVector ||
		cmp.Or(n.encodingAttribute("arrayType"), n.encodingAttribute("itemType"), n.encodingAttribute("arraySize")) != ""
}

// sizes returns an array's size in each dimension, which is zero where it states none.
func (n *node) sizes() []int {
	stated := strings.Join(strings.Fields(n.encodingAttribute("arraySize")), ",")
	if arrayType := n.encodingAttribute("arrayType"); strings.Contains(arrayType, "[") {
		stated = arrayType[strings.LastIndexByte(arrayType, '['):]
	}
	sizes, _ := coordinates(stated)
	return sizes
}

// coordinates reads a text such as "[2,3]", and reports whether all of it was numbers.
func coordinates(text string) (numbers []int, ok bool) {
	ok = true
	for _, word := range strings.SplitN(strings.Trim(text, "[]"), ",", MaxDimensions+1) {
		n, err := strconv.ParseUint(strings.Trim(word, whiteSpace), 10, 64)
		numbers, ok = append(numbers, int(min(n, maxPlaces))), ok && err == nil
	}
	return numbers, ok
}

// place returns an array's items by their places, counted through all dimensions. The
// first size grows to hold them, since it need not be stated.
func (n *node) place(sizes []int) (placed map[int]*node, ok bool) {
	rowSize := 1
	for _, size := range sizes[1:] {
		rowSize = min(rowSize*size, maxPlaces)
	}
	next, ok := placeOf(n.encodingAttribute("offset"), sizes, 0)
	placed = make(map[int]*node, len(n.children))
	for _, child := range n.children {
		at, known := placeOf(child.encodingAttribute("position"), sizes, next)
		if !known || rowSize == 0 || placed[at] != nil {
			return nil, false
		}
		placed[at], next, sizes[0] = child, at+1, max(sizes[0], at/rowSize+1)
	}
	return placed, ok && len(sizes) <= MaxDimensions
}

// placeOf reads a position or an offset, which may be absent.
func placeOf(position string, sizes []int, absent int) (place int, ok bool) {
	if position == "" {
		return absent, true
	}
	at, ok := coordinates(position)
	if !ok || len(at) != len(sizes) {
		return 0, false
	}
	for i := range at {
		if i > 0 && at[i] >= sizes[i] {
			return 0, false
		}
		place = min(place*sizes[i]+at[i], maxPlaces)
	}
	return place, true
}
