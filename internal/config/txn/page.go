package txn

import (
	"encoding/json"
	"iter"
	"strings"

	"github.com/mcpgov/mcpgov/store"
)

// A Pager collects one page of a list.
type Pager[T any] struct {
	// Limit is the size of a page. Zero means no limit.
	Limit int
	Items []T
	// Next is the cursor of the next page. It is empty unless there is one.
	Next string

	last string
}

// Add offers the next item of the list, and reports whether to go on.
func (p *Pager[T]) Add(cursor string, item T) bool {
	if p.Limit > 0 && len(p.Items) == p.Limit {
		p.Next = p.last
		return false
	}
	p.Items, p.last = append(p.Items, item), cursor
	return true
}

// An Entry is an item of a list, with the cursor that continues after it.
type Entry[T any] struct {
	Cursor string
	Item   T
}

// storable returns the text without what a store need not take in a key.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

// scan yields the documents of a kind under a prefix, reading them in ever larger batches.
func scan[T any](tx *Tx, kind Kind, prefix, after string) iter.Seq2[Entry[T], error] {
	const first, largest = 64, 2048
	return func(yield func(Entry[T], error) bool) {
		page := store.Page{After: prefix + storable(after), Limit: first}
		for {
			docs, err := tx.docs.list(kind, prefix, page)
			if err != nil {
				yield(Entry[T]{}, err)
				return
			}
			for _, doc := range docs {
				e := Entry[T]{Cursor: strings.TrimPrefix(doc.ID, prefix)}
				if err := json.Unmarshal(doc.Data, &e.Item); !yield(e, err) {
					return
				}
				page.After = doc.ID
			}
			if len(docs) < page.Limit {
				return
			}
			page.Limit = min(2*page.Limit, largest)
		}
	}
}
