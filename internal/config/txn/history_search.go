package txn

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/store"
)

// A Filter selects changes. Each field that is set must match.
type Filter struct {
	Kind Kind
	// Name selects the objects that have it, or had it when they were deleted, under all
	// of their names. If there are none, it selects the last one that was renamed from it.
	Name  string
	Actor string
	// Since is the earliest time, and Until the one that changes must be before.
	Since, Until time.Time
}

// maxSkew is how far replicas' clocks are taken to differ, so that time nearly follows revisions.
const maxSkew = 10 * time.Minute

// Search is [Tx.History] for the changes that pass a filter. It reads few that do not.
func (tx *Tx) Search(audience Audience, f Filter, after string) iter.Seq2[Entry[Change], error] {
	return func(yield func(Entry[Change], error) bool) {
		start, err := tx.cursorAt(f.Until)
		if err != nil {
			yield(Entry[Change]{}, err)
			return
		}
		for e, err := range tx.candidates(audience, f, max(after, start)) {
			c := e.Item
			if err == nil && !f.Since.IsZero() && c.Time.Before(f.Since.Add(-maxSkew)) {
				return
			}
			passes := audience.sees(c.Kind) && (f.Kind == "" || c.Kind == f.Kind) && (f.Actor == "" || c.Actor == f.Actor) &&
				!c.Time.Before(f.Since) && (f.Until.IsZero() || c.Time.Before(f.Until))
			if (passes || err != nil) && !yield(e, err) {
				return
			}
		}
	}
}

// candidates yields the shortest part of the history that the index has for a filter.
func (tx *Tx) candidates(audience Audience, f Filter, after string) iter.Seq2[Entry[Change], error] {
	switch {
	case f.Name != "":
		return tx.changesOf(f, after)
	case f.Actor != "":
		return tx.listedChanges(actorLists+actorGroup(f.Actor)+"/", after)
	case f.Kind != "":
		return tx.listedChanges(kindList(f.Kind), after)
	}
	return tx.History(audience, after)
}

func kindList(kind Kind) string {
	return kindLists + url.PathEscape(fmt.Sprintf("%.40s", string(kind))) + "/"
}

func actorGroup(actor string) string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(actor))) }

// cursorAt returns a cursor after which are all changes made before a time, and few others.
func (tx *Tx) cursorAt(until time.Time) (string, error) {
	if until.IsZero() {
		return "", nil
	}
	low, high := int64(0), tx.BaseRevision()
	for low < high {
		middle := (low + high + 1) / 2
		docs, err := tx.docs.list(history, "", store.Page{After: CursorFrom(middle), Limit: 1})
		var latest struct{ Time time.Time }
		if err == nil && len(docs) > 0 {
			err = json.Unmarshal(docs[0].Data, &latest)
		}
		if err != nil {
			return "", err
		}
		if latest.Time.After(until.Add(maxSkew)) {
			high = middle - 1
		} else {
			low = middle
		}
	}
	return CursorFrom(low), nil
}

// changesOf yields the changes to what a filter names.
func (tx *Tx) changesOf(f Filter, after string) iter.Seq2[Entry[Change], error] {
	kinds := []Kind{f.Kind}
	if f.Kind == "" {
		kinds = []Kind{Target, AuthProfile, Policy, Mapping, Client, Toolset, Exposure, Tool, Quarantine, Secret, Approval}
	}
	return func(yield func(Entry[Change], error) bool) {
		var ids []string
		for _, kind := range kinds {
			members, err := tx.membersUnder(kindList(kind))
			if err != nil {
				yield(Entry[Change]{}, err)
				return
			}
			ids = append(ids, changesNamed(kind, f.Name, members)...)
		}
		slices.Sort(ids)
		for _, id := range ids {
			if id > after && !yield(tx.change(id)) {
				return
			}
		}
	}
}

// subject returns the text of a change on its kind's list: the object's name before and
// after, either of which may be empty, and its ID if the change has that.
func (c indexedFields) subject() []string {
	from, to := "", c.Name
	if c.Kind.named() {
		if from = c.Before.Name; c.Action == "delete" {
			to = ""
		}
	}
	return []string{url.PathEscape(from), url.PathEscape(to), c.ID}
}

// changesNamed returns the IDs of those changes on a kind's lists that [Filter.Name] selects.
func changesNamed(kind Kind, name string, members []member) []string {
	type object struct{ id, lastName string }
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.id(), b.id()) })
	name = url.PathEscape(name)
	// Going back in time, byName has what is known of the object that had each name.
	byID, byName, changes, renamedTo := map[string]string{}, map[string]object{}, map[string][]string{}, ""
	for _, m := range members {
		from, rest, _ := strings.Cut(m.text(), " ")
		to, id, _ := strings.Cut(rest, " ")
		last := cmp.Or(to, from)
		if later, known := byName[to]; known && (id == "" || later.id == "") {
			last = later.lastName
		}
		if id != "" {
			last = cmp.Or(byID[id], last)
			byID[id] = last
		}
		if from != "" {
			byName[from] = object{id, last}
		}
		if from == name {
			renamedTo = cmp.Or(renamedTo, last)
		}
		if (kind == Key || kind == Connection) && strings.HasPrefix(to, name+url.PathEscape("/")) {
			last = name // These are named after their client or their auth profile.
		}
		changes[last] = append(changes[last], m.id())
	}
	if len(changes[name]) == 0 {
		return changes[renamedTo]
	}
	return changes[name]
}
