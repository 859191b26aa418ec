package txn

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// encode returns the document of an object, with the unknown content of the stored
// one in its places, and the object as that document reads. An edit that leaves no
// place for some of it is refused with a [problem.List].
func (t Table[T]) encode(tx *Tx, o Object[T]) (Object[T], []byte, error) {
	o.Unknown = nil
	stored, err := t.Get(tx, o.ID)
	if Failed(err) {
		return o, nil, err
	}
	data, err := json.Marshal(o)
	if err != nil {
		return o, nil, fmt.Errorf("encoding %s: %w", t.Kind, err)
	}
	if stored.Unknown == nil {
		return o, data, nil
	}
	known, err := json.Marshal(stored)
	if err != nil {
		return o, nil, err
	}
	var k keeper
	data = k.keep(stored.Unknown, known, data, "")
	if k.err != nil {
		return o, nil, k.err
	}
	if len(k.lost) > 0 {
		return o, nil, problem.List{{Message: fmt.Sprintf("the change would erase content of %s %q that this version of mcpgov does not know (%s); "+
			"make it with the version that wrote that content", t.Kind, cmp.Or(stored.Name, stored.ID), k.lost[0])}}
	}
	o, err = DecodeKnown[T](&tx.decoder, store.Document{Key: t.Kind.key(o.ID), Data: data})
	return o, data, err
}

// A keeper carries unknown content over to the edited document. It keeps its first error.
type keeper struct {
	lost []string // the paths of what has no place
	err  error
}

// keep returns the edited JSON at a place, with u put back. Known is the JSON before
// the edit, without u. Either is nil where there is none.
func (k *keeper) keep(u *Unknown, known, edited []byte, at string) []byte {
	switch {
	case u.value == nil && u.list:
		return k.keepInList(u, known, edited, at)
	case u.value == nil:
		return k.keepInObject(u, known, edited, at)
	case bytes.Equal(known, edited):
		return u.value
	case !switchesOff(at, edited):
		k.lost = append(k.lost, u.paths(at)...)
	}
	return edited
}

// switchesOff reports whether a value is the one that no later version could better
// as a restriction, and so may replace any.
func switchesOff(at string, value []byte) bool {
	return at == ".value.status" && string(value) == `"inactive"` || at == ".value.active" && string(value) == "false"
}

func (k *keeper) keepInObject(u *Unknown, known, edited []byte, at string) []byte {
	before, after := parse[map[string]json.RawMessage](k, known), map[string]json.RawMessage{}
	maps.Copy(after, parse[map[string]json.RawMessage](k, edited))
	// An object that seemed empty is not taken to be removed: saving leaves those out.
	removed := edited == nil && len(before) > 0
	for _, name := range slices.Sorted(maps.Keys(u.below)) {
		member, at := u.below[name], u.pathOf(at, name)
		if removed && member.value != nil {
			k.lost = append(k.lost, member.paths(at)...)
		}
		after[name] = k.keep(member, before[name], after[name], at)
	}
	return k.format(after)
}

// keepInList follows an item to wherever the edit has moved it. One that has changed
// is known by its first member, which in every stored type says what it is about.
func (k *keeper) keepInList(u *Unknown, known, edited []byte, at string) []byte {
	before, after := parse[[]json.RawMessage](k, known), parse[[]json.RawMessage](k, edited)
	places := map[string][]int{}
	for i, item := range after {
		places[firstMember(item)] = append(places[firstMember(item)], i)
	}
	for i, item := range before {
		name := strconv.Itoa(i)
		if u.below[name] == nil {
			continue
		}
		alike := places[firstMember(item)]
		to := slices.IndexFunc(alike, func(j int) bool { return len(alike) == 1 || bytes.Equal(after[j], item) })
		if to < 0 {
			k.lost = append(k.lost, u.below[name].paths(u.pathOf(at, name))...)
			continue
		}
		after[alike[to]] = k.keep(u.below[name], item, after[alike[to]], u.pathOf(at, name))
	}
	return k.format(after)
}

// firstMember returns the text of an object up to the end of its first member.
func firstMember(object []byte) string {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(object))
	_, _ = tokens.ReadToken() // Each stops where it is, should the object be empty.
	_ = tokens.SkipValue()
	_ = tokens.SkipValue()
	return string(object[:tokens.InputOffset()])
}

// removeFrom returns the JSON without u, which is nil if nothing is left.
func (u *Unknown) removeFrom(data []byte) ([]byte, error) {
	var k keeper
	data = k.remove(u, data)
	return data, k.err
}

func (k *keeper) remove(u *Unknown, data []byte) []byte {
	if u.value != nil {
		return nil
	}
	if u.list {
		items := parse[[]json.RawMessage](k, data)
		for i, item := range items {
			if below := u.below[strconv.Itoa(i)]; below != nil {
				items[i] = k.remove(below, item)
			}
		}
		return k.format(items)
	}
	members := parse[map[string]json.RawMessage](k, data)
	for name, member := range members {
		if below := u.below[name]; below != nil && below.value != nil {
			delete(members, name)
		} else if below != nil {
			members[name] = k.remove(below, member)
		}
	}
	return k.format(members)
}

// parse reads one level of JSON, so that numbers and the order of members stay as they are below it.
func parse[T any](k *keeper, data []byte) (parsed T) {
	if data != nil {
		k.err = cmp.Or(k.err, json.Unmarshal(data, &parsed))
	}
	return parsed
}

func (k *keeper) format(parsed any) []byte {
	data, err := json.Marshal(parsed)
	k.err = cmp.Or(k.err, err)
	return data
}
