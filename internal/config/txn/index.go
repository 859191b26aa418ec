package txn

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/store"
)

// The index answers questions such as "what refers to this client?" without a scan.
// It is a set of lists, each a document, which every write keeps up to date. What is on
// them follows from the other documents alone: see [entriesOf].

// A member is a document's place on a list: some text, a space, and the document's ID.
type member string

func (m member) id() string { return string(m[strings.LastIndexByte(string(m), ' ')+1:]) }

func (m member) text() string { return string(m[:max(strings.LastIndexByte(string(m), ' '), 0)]) }

// An entry puts a member on a list.
type entry struct {
	list   string
	member member
}

// lists are those that a transaction has read or changed.
type lists struct {
	// current reports that the index is known to be up to date, and behind that the stored one was not.
	current, behind bool
	members         map[string][]member // in order
	unsaved         map[string]bool
}

// members returns a list, which is valid until the next write.
func (tx *Tx) members(list string) ([]member, error) {
	if err := tx.catchUp(); err != nil {
		return nil, err
	}
	if members, ok := tx.lists.members[list]; ok {
		return members, nil
	}
	var members []member
	data, err := tx.docs.get(index.key(list))
	if data != nil {
		members, err = decodeList(store.Document{Key: index.key(list), Data: data})
	}
	if err == nil {
		tx.lists.members[list] = members
	}
	return members, err
}

func decodeList(doc store.Document) (members []member, err error) {
	if err := json.Unmarshal(doc.Data, &members); err != nil {
		return nil, fmt.Errorf("stored index %s is unreadable: %w", doc.ID, err)
	}
	return members, nil
}

// listsUnder yields the lists under a prefix, in order, from the first after a cursor.
func (tx *Tx) listsUnder(prefix, after string) iter.Seq2[Entry[[]member], error] {
	if err := tx.catchUp(); err != nil {
		return func(yield func(Entry[[]member], error) bool) { yield(Entry[[]member]{}, err) }
	}
	tx.writeIndex()
	return scan[[]member](tx, index, prefix, after)
}

// membersUnder returns the members of all lists under a prefix.
func (tx *Tx) membersUnder(prefix string) (all []member, err error) {
	for list, err := range tx.listsUnder(prefix, "") {
		if err != nil {
			return nil, err
		}
		all = append(all, list.Item...)
	}
	return all, nil
}

// write stores a document, or deletes it if data is nil, and moves it in the index.
func (tx *Tx) write(key store.Key, data []byte) (err error) {
	if err := tx.catchUp(); err != nil {
		return err
	}
	var stored []byte
	if data == nil || Kind(key.Kind).indexed() && key.Kind != string(history) { // A change is written once.
		if stored, err = tx.docs.get(key); err != nil || stored == nil && data == nil {
			return err
		}
	}
	tx.docs.set(key, data)
	tx.changed = true
	return tx.reindex(entriesOf(key, stored), entriesOf(key, data))
}

// reindex replaces a document's entries.
func (tx *Tx) reindex(before, after []entry) error {
	wanted := make(map[entry]bool, len(after))
	for _, e := range before {
		wanted[e] = false
	}
	for _, e := range after {
		wanted[e] = true
	}
	for _, e := range before { // What stays is not even read.
		if wanted[e] {
			delete(wanted, e)
		}
	}
	for e, listed := range wanted {
		members, err := tx.members(e.list)
		if err != nil {
			return err
		}
		switch i, found := slices.BinarySearch(members, e.member); {
		case listed && !found:
			tx.lists.members[e.list], tx.lists.unsaved[e.list] = slices.Insert(members, i, e.member), true
		case found && !listed:
			tx.lists.members[e.list], tx.lists.unsaved[e.list] = slices.Delete(members, i, i+1), true
		}
	}
	return nil
}

// writeIndex turns the changed lists into documents. An empty list has none.
func (tx *Tx) writeIndex() {
	for list := range tx.lists.unsaved {
		var data []byte
		if members := tx.lists.members[list]; len(members) > 0 {
			data, _ = json.Marshal(members) // Any string can be marshalled.
		}
		tx.docs.set(index.key(list), data)
	}
	clear(tx.lists.unsaved)
}
