package txn

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Referrer is an object that keeps another from being deleted.
type Referrer struct {
	Kind     Kind
	Name, ID string
}

func referrers(members []member) []Referrer {
	all := make([]Referrer, len(members))
	for i, m := range members {
		kind, name, _ := strings.Cut(m.text(), " ")
		all[i] = Referrer{Kind(kind), name, m.id()}
	}
	return all
}

// Referrers returns the objects of a kind, other than tools, that refer to the one with the ID, in name order.
func (tx *Tx) Referrers(id string, kind Kind) ([]Referrer, error) {
	members, err := tx.members(refLists + id)
	return slices.DeleteFunc(referrers(members), func(r Referrer) bool { return r.Kind != kind }), err
}

// PrefetchReferrers makes [Tx.Referrers] quick for each of many objects.
func (tx *Tx) PrefetchReferrers(ids []string) error {
	lists := make([]string, len(ids))
	for i, id := range ids {
		lists[i] = refLists + id
	}
	return tx.docs.prefetch(index, lists)
}

// AllReferrers returns all that refers to the object with the ID, tools last.
func (tx *Tx) AllReferrers(id string) ([]Referrer, error) {
	objects, objectsErr := tx.members(refLists + id)
	tools, toolsErr := tx.membersUnder(refLists + id + "/")
	return referrers(slices.Concat(objects, tools)), cmp.Or(objectsErr, toolsErr)
}

// A NamedKey is what the index has of one of a client's keys.
type NamedKey struct{ ID, Name string }

// KeysOf yields a client's keys, oldest first, from the first after an ID.
func (tx *Tx) KeysOf(clientID, after string) iter.Seq2[NamedKey, error] {
	return func(yield func(NamedKey, error) bool) {
		for list, err := range tx.listsUnder(keyLists+clientID+"/", after) {
			key := NamedKey{ID: list.Cursor}
			if len(list.Item) > 0 {
				key.Name = list.Item[0].text()
			}
			if !yield(key, err) {
				return
			}
		}
	}
}

// An OwnedTool is what the index has of one of a publisher's tools.
type OwnedTool struct {
	ID, Mapping, Endpoint string
	State                 ToolState
	Kind                  mapping.Kind
}

// ToolsOf returns a publisher's tools.
func (tx *Tx) ToolsOf(publisherID string) ([]OwnedTool, error) {
	members, err := tx.members(toolLists + publisherID)
	tools := make([]OwnedTool, len(members))
	for i, m := range members {
		state, origin, _ := strings.Cut(m.text(), " ")
		state, kind, _ := strings.Cut(state, ":")
		mappingID, endpoint, _ := strings.Cut(origin, " ")
		tools[i] = OwnedTool{m.id(), mappingID, endpoint, ToolState(state), mapping.Kind(kind)}
	}
	return tools, err
}

// CountToolsReferringTo counts the tools, in any state, of the publishers that refer to
// the object with the ID. It stops once it has more than enough.
func (tx *Tx) CountToolsReferringTo(id string, enough int) (n int, err error) {
	publishers, err := tx.members(refLists + id)
	for i := 0; i < len(publishers) && n <= enough && err == nil; i++ {
		var tools []member
		tools, err = tx.members(toolLists + publishers[i].id())
		n += len(tools)
	}
	return n, err
}

// A NamedTool is what the index has of a tool under its name.
type NamedTool struct {
	ID, Name string
	State    ToolState
}

func namedTool(m member) NamedTool {
	text := member(m.text())
	return NamedTool{m.id(), text.text(), ToolState(text.id())}
}

// ToolsHolding returns the IDs of the selected rows of a kind that have a name or a URI, and perhaps of others.
func (tx *Tx) ToolsHolding(kind mapping.Kind, name string) (ids []string, err error) {
	list := storable(nameLists + nameGroup(name))
	if kind != "" {
		list, name = operationGroup(operation.Item(kind, name))
		list = itemLists + list
	}
	members, err := tx.members(list)
	for _, m := range startingWith(members, name+" ") {
		if namedTool(m).State.Selected() {
			ids = append(ids, m.id())
		}
	}
	return ids, err
}

// ToolsByName yields, in name order, the tools of each name from the given one on.
func (tx *Tx) ToolsByName(from string) iter.Seq2[[]NamedTool, error] {
	return func(yield func([]NamedTool, error) bool) {
		// A group's names all begin with it, but those of a later group can come between them.
		var waiting []member
		wait := func(members []member) {
			first, _ := slices.BinarySearch(members, member(from))
			waiting = append(waiting, members[first:]...)
			slices.Sort(waiting)
		}
		yieldWhile := func(due func(member) bool) bool {
			for len(waiting) > 0 && due(waiting[0]) {
				var tools []NamedTool
				for name := namedTool(waiting[0]).Name; len(waiting) > 0 && namedTool(waiting[0]).Name == name; waiting = waiting[1:] {
					tools = append(tools, namedTool(waiting[0]))
				}
				if !yield(tools, nil) {
					return false
				}
			}
			return true
		}
		for group := nameGroup(from); ; group = nameGroup(group[:len(group)-1]) {
			members, err := tx.members(storable(nameLists + group))
			if err != nil {
				yield(nil, err)
				return
			}
			if wait(members); group == "" {
				break
			}
		}
		for list, err := range tx.listsUnder(nameLists, from) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !yieldWhile(func(m member) bool { return string(m) < list.Cursor }) {
				return
			}
			wait(list.Item)
		}
		yieldWhile(func(member) bool { return true })
	}
}

// ToolsReaching returns the IDs of the tools that reach an operation, and perhaps of others.
func (tx *Tx) ToolsReaching(name string) ([]string, error) {
	group, checksum := operationGroup(name)
	members, err := tx.members(operationLists + group)
	return idsOf(startingWith(members, checksum)), err
}

// ToolsGovernedBy returns the IDs of the tools whose callers must pass a policy,
// or that have an auth profile as a rule of their own.
func (tx *Tx) ToolsGovernedBy(policyID string) ([]string, error) {
	members, err := tx.membersUnder(policyLists + policyID + "/")
	return idsOf(members), err
}

func startingWith(members []member, prefix string) []member {
	first, _ := slices.BinarySearch(members, member(prefix))
	end := first
	for end < len(members) && strings.HasPrefix(string(members[end]), prefix) {
		end++
	}
	return members[first:end]
}

func idsOf(members []member) []string {
	ids := make([]string, len(members))
	for i, m := range members {
		ids[i] = m.id()
	}
	return ids
}
