package txn

import (
	"iter"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/store"
)

// Words are those of a search, in lower case.
type Words []string

// WordsOf splits a search as it was typed.
func WordsOf(search string) Words { return strings.Fields(strings.ToLower(search)) }

// In reports whether every word is somewhere in the texts, in any letter case.
func (w Words) In(texts ...string) bool {
	if len(w) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(w, func(word string) bool { return !strings.Contains(text, word) })
}

// minIDPart is the length of a UUID's first group. A shorter word, such as 28 or "add",
// is in many IDs by chance.
const minIDPart = 8

// BeyondID returns the words that are not a part of an ID.
func (w Words) BeyondID(id string) Words {
	return slices.DeleteFunc(slices.Clone(w), func(word string) bool { return len(word) >= minIDPart && strings.Contains(id, word) })
}

// Names returns a page of the names of a kind that have the words, in order, and
// the cursor of the next page. It reads no object.
func (tx *Tx) Names(kind Kind, words Words, page store.Page) (names []string, next string, err error) {
	listed := Pager[string]{Limit: page.Limit}
	for e, err := range scan[string](tx, nameIndex, nameKey(kind, "").ID, page.After) {
		if err != nil {
			return nil, "", err
		}
		if words.In(e.Cursor) && !listed.Add(e.Cursor, e.Cursor) {
			break
		}
	}
	return listed.Items, listed.Next, nil
}

// NamesByID returns the name of every object of the kinds. It reads no object.
func (tx *Tx) NamesByID(kinds ...Kind) (map[string]string, error) {
	names := map[string]string{}
	for _, kind := range kinds {
		for e, err := range scan[string](tx, nameIndex, nameKey(kind, "").ID, "") {
			if err != nil {
				return nil, err
			}
			names[e.Item] = e.Cursor
		}
	}
	return names, nil
}

// Documents yields those of a kind as they are stored, for a search that decodes few of them.
func (tx *Tx) Documents(kind Kind) iter.Seq2[store.Document, error] {
	const batch = 1000
	return func(yield func(store.Document, error) bool) {
		for page := (store.Page{Limit: batch}); ; {
			docs, err := tx.docs.list(kind, "", page)
			if err != nil {
				yield(store.Document{}, err)
				return
			}
			for _, doc := range docs {
				if page.After = doc.ID; !yield(doc, nil) {
					return
				}
			}
			if len(docs) < batch {
				return
			}
		}
	}
}
