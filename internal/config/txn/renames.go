package txn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// A rename is a change that ended an object's use of a name. To is empty if it was deleted.
type rename struct {
	revision int64
	from, to string
	// id is the object's. Where the history lacks it, it is one that no other rename has.
	id string
}

// rename returns the rename that a change is, if it is one, without its revision.
func (c indexedFields) rename() (r rename, ok bool) {
	r = rename{from: c.Before.Name, id: c.ID}
	if c.Kind == Key { // Its name is any text, and its change is named by its client and its ID.
		r.from, r.id = url.QueryEscape(r.from), path.Base(c.Name)
		return r, r.from != "" && (c.Action == "update" || c.Action == "delete")
	}
	if c.Action != "delete" {
		r.to = c.Name
	}
	return r, c.Kind.named() && r.from != "" && r.from != r.to
}

func (k Kind) named() bool {
	return slices.Contains([]Kind{Target, AuthProfile, Policy, Mapping, Client, Toolset, Exposure}, k)
}

// PublishersCalled returns the IDs that a filter by toolset means: of the toolset and the exposure
// that have the name, and of those that were deleted with it. An ID means itself.
func (tx *Tx) PublishersCalled(name string) (ids []string, _ error) {
	if uuid.Validate(name) == nil {
		ids = append(ids, name)
	}
	for _, kind := range []Kind{Toolset, Exposure} {
		if id, err := tx.ID(kind, name); err == nil {
			ids = append(ids, id)
		} else if Failed(err) {
			return nil, err
		}
		renames, err := tx.renames(kind)
		if err != nil {
			return nil, err
		}
		for _, r := range renames {
			if r.from == name && r.to == "" {
				ids = append(ids, r.id)
			}
		}
	}
	return ids, nil
}

// KeysCalled returns the IDs of the keys, of any client, that have or once had a name.
func (tx *Tx) KeysCalled(name string) (ids []string, err error) {
	keys, err := tx.membersUnder(keyLists)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if key.text() == name {
			ids = append(ids, key.id())
		}
	}
	renames, err := tx.renames(Key)
	for _, r := range renames {
		if r.from == url.QueryEscape(name) {
			ids = append(ids, r.id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

// A Fate is what has become of an object.
type Fate struct {
	// Name is the present one. If it is empty, Deletion is the change that deleted the object.
	Name     string
	Deletion Change
	// Version is the present one of an object that has been renamed.
	Version int64
}

// Follow finds the object that had a name at a revision, which may be its version. It reads only the later renames.
func (tx *Tx) Follow(kind Kind, name string, revision int64) (Fate, error) {
	var later []member
	for list, err := range tx.listsUnder(renameLists+string(kind)+"/", "") {
		if err != nil {
			return Fate{}, err
		}
		if list.Cursor >= revisionOf(changeKey(revision, 1).ID) {
			break
		}
		later = append(later, list.Item...)
	}
	slices.SortFunc(later, func(a, b member) int { return strings.Compare(b.id(), a.id()) })
	var id, lastChange string
	for _, m := range later {
		r, err := m.rename()
		if err != nil {
			return Fate{}, err
		}
		if r.id == id || id == "" && r.from == name {
			id, lastChange = r.id, m.id()
		}
	}
	if id == "" {
		return Fate{Name: name}, nil
	}
	// The object is asked, since a rollback may have brought it back.
	if now, err := tx.Name(kind, id); err != nil {
		return Fate{}, err
	} else if now != Deleted {
		version, err := tx.Version(kind, now)
		return Fate{Name: now, Version: version}, err
	}
	deletion, err := tx.change(lastChange)
	return Fate{Deletion: deletion.Item}, err
}

// Version returns that of the named object.
func (tx *Tx) Version(kind Kind, name string) (int64, error) {
	id, err := tx.ID(kind, name)
	if err != nil {
		return 0, err
	}
	o, err := load[struct{}](tx, kind, id)
	return o.Version, err
}

// rename reads a member of the lists of renames.
func (m member) rename() (rename, error) {
	countdown, err := strconv.ParseInt(revisionOf(m.id()), 16, 64)
	parts := strings.Split(m.text(), " ")
	if err != nil || len(parts) != 3 {
		return rename{}, fmt.Errorf("the stored index is damaged: %q is no rename", m)
	}
	return rename{math.MaxInt64 - countdown, parts[0], parts[1], cmp.Or(parts[2], "@"+m.id())}, nil
}

// renames returns those of a kind, oldest first, the transaction's own included.
func (tx *Tx) renames(kind Kind) ([]rename, error) {
	members, err := tx.membersUnder(renameLists + string(kind) + "/")
	if err != nil {
		return nil, err
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(b.id(), a.id()) })
	all := make([]rename, len(members))
	for i, m := range members {
		if all[i], err = m.rename(); err != nil {
			return nil, err
		}
	}
	for _, c := range tx.history {
		if c.Kind != kind {
			continue
		}
		fields := indexedFields{ID: c.ID, Kind: c.Kind, Action: c.Action, Name: c.Name}
		_ = json.Unmarshal(c.Before, &fields.Before) // A new object has none.
		if r, ok := fields.rename(); ok {
			r.revision = tx.revision()
			all = append(all, r)
		}
	}
	return all, nil
}
