package txn

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Unknown is the content of a stored document that this version does not know: a
// member that its type lacks, a value of another type, or one that an enumeration
// does not list. A later version may mean it as a restriction, so it denies what
// it governs, and stays through every edit.
//
// It is a tree of the places that hold such content, and nil if there are none.
type Unknown struct {
	// value is set at a place that is unknown as a whole, and misfit if this
	// version knows the member, though not that value.
	value  []byte
	misfit bool
	// below is set at any other. It is by member, or in a list by index.
	below map[string]*Unknown
	list  bool
}

// valueMember is the member of an envelope that holds the value.
const valueMember = "value"

func (u *Unknown) with(name string, member *Unknown) *Unknown {
	if u == nil {
		u = &Unknown{below: map[string]*Unknown{}}
	}
	u.below[name] = member
	return u
}

// Only returns u without those members or items of the value's part at path that
// do not concern the caller. Items go by their index.
func (u *Unknown) Only(concerns func(name string) bool, path ...string) *Unknown {
	if u == nil {
		return nil
	}
	return u.only(concerns, append([]string{valueMember}, path...))
}

// Item is [Unknown.Only] for the i-th item of the named list, or for none if i is negative.
func (u *Unknown) Item(i int, list string) *Unknown {
	return u.Only(func(index string) bool { return index == strconv.Itoa(i) }, list)
}

func (u *Unknown) only(concerns func(string) bool, path []string) (kept *Unknown) {
	if u.value != nil {
		return u
	}
	for name, member := range u.below {
		if len(path) > 0 && name == path[0] {
			member = member.only(concerns, path[1:])
		}
		if member != nil && (len(path) > 0 || concerns(name)) {
			kept = kept.with(name, member)
			kept.list = u.list
		}
	}
	return kept
}

// HidesKnownMember reports whether a member that this version relies on was left out of the value.
func (u *Unknown) HidesKnownMember() bool {
	return u != nil && (u.misfit || slices.ContainsFunc(slices.Collect(maps.Values(u.below)), (*Unknown).HidesKnownMember))
}

// String lists the first few places, as in "mappings[0].approval, quota". It shows
// no value, since one may be secret.
func (u *Unknown) String() string { return Few(u.paths(""), 5) }

func (u *Unknown) paths(at string) (paths []string) {
	switch {
	case u == nil:
		return nil
	case u.value != nil:
		return []string{fmt.Sprintf("%.200s", strings.TrimPrefix(strings.TrimPrefix(at, "."), valueMember+"."))}
	}
	for _, name := range slices.Sorted(maps.Keys(u.below)) {
		paths = append(paths, u.below[name].paths(u.pathOf(at, name))...)
	}
	return paths
}

func (u *Unknown) pathOf(at, name string) string {
	if u.list {
		return at + "[" + name + "]"
	}
	return at + "." + name
}

// Err returns why the named object denies what it governs, or nil if u is.
func (u *Unknown) Err(kind Kind, name string) error {
	if u == nil {
		return nil
	}
	return fmt.Errorf("%s %q holds content that this version of mcpgov does not know (%s)", kind, name, u)
}

// CheckKnown is [Unknown.Err] for the whole object.
func (o Object[T]) CheckKnown(kind Kind) error { return o.Unknown.Err(kind, o.Name) }
