package cursor

import "github.com/mcpgov/mcpgov/store"

// IDs returns the bounds, from <= ID < to in byte order, of the documents or entries
// that start with prefix and follow the previous page.
func IDs(prefix string, page store.Page) (from, to string) {
	from = prefix
	if page.After != "" {
		from = max(prefix, page.After+"\x00") // the least ID above After
	}
	return from, prefix + "\xff" // no byte of UTF-8 is as high
}
