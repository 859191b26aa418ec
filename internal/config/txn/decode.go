package txn

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/store"
)

// A Reader holds what [DecodeKnown] has learnt of Go types. The zero Reader is ready to use.
type Reader struct {
	// members holds, for each struct, the types of its JSON members by name.
	members map[reflect.Type]map[string]reflect.Type
	data    []byte
	tokens  *jsontree.Decoder
}

// ErrUnreadable is in the error for a stored document that is damaged.
var ErrUnreadable = errors.New("unreadable")

// DecodeKnown reads a stored document. What this version does not know of it is left
// out of the value, and set aside as the object's Unknown. With struct{} for T it
// reads only the envelope.
func DecodeKnown[T any](r *Reader, doc store.Document) (o Object[T], err error) {
	known := doc.Data
	if _, envelope := any(&o.Value).(*struct{}); !envelope {
		r.data, r.tokens = doc.Data, jsontree.Open(doc.Data, jsontree.Lenient)
		defer r.tokens.Close()
		o.Unknown, err = r.inspect(reflect.TypeFor[Object[T]]())
	}
	if err == nil && o.Unknown != nil {
		known, err = o.Unknown.removeFrom(known)
	}
	if err == nil && known != nil {
		err = json.Unmarshal(known, &o)
	}
	// JSON such as null is not the object at all. As a zero value, a policy would
	// admit everyone and a quarantine cover nothing.
	if err == nil && o.ID != doc.ID {
		err = errors.New("it does not hold its own ID")
	}
	if err != nil {
		return Object[T]{}, fmt.Errorf("stored %s %s is %w: %w", Kind(doc.Kind), doc.ID, ErrUnreadable, err)
	}
	return o, nil
}

// An enumeration is a string type that validates itself.
type enumeration interface{ Validate() error }

// inspect reads the next value, and returns what the type has no place for. A nil
// type has a place for nothing.
func (r *Reader) inspect(t reflect.Type) (u *Unknown, err error) {
	start, next, fits := r.tokens.InputOffset(), r.tokens.PeekKind(), false
	value := func() []byte { return bytes.TrimLeft(r.data[start:r.tokens.InputOffset()], ":, \t\r\n") }
	if t != nil && t.Kind() == reflect.Pointer && next != 'n' {
		t = t.Elem()
	}
	switch {
	case t == nil:
		err = r.tokens.SkipValue()
	case t == reflect.TypeFor[json.RawMessage](), t == reflect.TypeFor[string]() && next == '"':
		return nil, r.tokens.SkipValue()
	case next == '{' && (t.Kind() == reflect.Struct || t.Kind() == reflect.Map) && !readsItself(t):
		return r.inspectObject(t)
	case next == '[' && t.Kind() == reflect.Slice && !readsItself(t):
		u, fits, err = r.inspectList(t.Elem())
	default:
		err = r.tokens.SkipValue()
		fits = err == nil && scalarFits(t, value())
	}
	if err != nil || fits {
		return u, err
	}
	return &Unknown{value: bytes.Clone(value()), misfit: t != nil}, nil
}

func (r *Reader) inspectObject(t reflect.Type) (u *Unknown, err error) {
	err = r.tokens.Each(func(name string) error {
		member, err := r.inspect(r.typeOf(t, name))
		if member != nil {
			u = u.with(name, member)
		}
		return err
	})
	return u, err
}

// inspectList finds that a list does not fit if an item as a whole does not, since
// the rest could mean something else without it.
func (r *Reader) inspectList(item reflect.Type) (u *Unknown, fits bool, err error) {
	i, fits := 0, true
	err = r.tokens.Each(func(string) error {
		found, err := r.inspect(item)
		if found != nil {
			u = u.with(strconv.Itoa(i), found)
			u.list, fits = true, fits && found.value == nil
		}
		i++
		return err
	})
	return u, fits, err
}

func scalarFits(t reflect.Type, value []byte) bool {
	v := reflect.New(t)
	if t.Kind() == reflect.Struct && !readsItself(t) || json.Unmarshal(value, v.Interface()) != nil {
		return false
	}
	e, ok := v.Interface().(enumeration)
	return !ok || t.Kind() != reflect.String || v.Elem().IsZero() || e.Validate() == nil
}

func readsItself(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[json.Unmarshaler]()) || p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// typeOf returns the type of a member of a map or a struct, or nil if there is no such member.
func (r *Reader) typeOf(t reflect.Type, name string) reflect.Type {
	if t.Kind() == reflect.Map {
		return t.Elem()
	}
	if r.members == nil {
		r.members = map[reflect.Type]map[string]reflect.Type{}
	}
	if r.members[t] == nil {
		r.members[t] = membersOf(t)
	}
	return r.members[t][name]
}

// membersOf prefers an embedded struct's member to one that hides it. That way a
// type can keep a member packed, and still have it inspected.
func membersOf(t reflect.Type) map[string]reflect.Type {
	own, embedded := map[string]reflect.Type{}, map[string]reflect.Type{}
	for f := range t.Fields() {
		switch name, _, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case name == "" && f.Anonymous && f.Type.Kind() == reflect.Struct:
			maps.Copy(embedded, membersOf(f.Type))
		case name != "-" && f.IsExported():
			own[cmp.Or(name, f.Name)] = f.Type
		}
	}
	maps.Copy(own, embedded)
	return own
}
