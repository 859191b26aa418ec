package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
)

// The limits of a list, over all of its pages.
const (
	maxPages     = 1000
	maxListBytes = 16 << 20
)

// A listKind is one of a server's lists: its method, the member of a page that holds it, and
// the member that identifies an entry.
type listKind struct{ method, member, id string }

var (
	toolList     = listKind{"tools/list", "tools", "name"}
	promptList   = listKind{"prompts/list", "prompts", "name"}
	resourceList = listKind{"resources/list", "resources", "uri"}
	templateList = listKind{"resources/templates/list", "resourceTemplates", "uriTemplate"}
)

// tools also asks a server that declares nothing at all.
func (c conn) tools(ctx context.Context, server profile) ([]json.RawMessage, error) {
	if has := server.Capabilities; has.Tools == nil && (has.Prompts != nil || has.Resources != nil) {
		return nil, nil
	}
	return c.list(ctx, toolList)
}

// list returns the entries of all pages. Only a missing cursor ends them: an empty one is
// a cursor like any other, and a server that keeps the position may give the same each time.
// But many a server writes "" for none, and then refuses it, or starts again.
func (c conn) list(ctx context.Context, kind listKind) ([]json.RawMessage, error) {
	entries, size, seen := []json.RawMessage{}, 0, map[[sha256.Size]byte]bool{}
	var cursor *string
	for range maxPages {
		raw, err := c.request(ctx, kind.method, params{Cursor: cursor})
		mayHaveEnded := cursor != nil && *cursor == ""
		if mayHaveEnded && (codeOf(err) != 0 || statusOf(err) == http.StatusBadRequest) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		var page map[string]json.RawMessage
		var more []json.RawMessage
		if json.Unmarshal(raw, &page) != nil || json.Unmarshal(page[kind.member], &more) != nil {
			return nil, fmt.Errorf("the answer to %s holds no list of %s", kind.method, kind.member)
		}
		sum := sha256.Sum256(page[kind.member])
		switch size += len(raw); {
		case seen[sum] && mayHaveEnded:
			return entries, nil
		case seen[sum] && len(more) > 0:
			return nil, fmt.Errorf("the list of %s goes round in a circle", kind.member)
		case size > maxListBytes:
			return nil, fmt.Errorf("the list of %s is larger than %d MiB", kind.member, maxListBytes>>20)
		}
		entries, seen[sum], cursor = append(entries, more...), true, nil
		if next, given := page["nextCursor"]; given && json.Unmarshal(next, &cursor) != nil {
			return nil, fmt.Errorf("the answer to %s has a cursor that is no string", kind.method)
		}
		if cursor == nil {
			return entries, nil
		}
	}
	return nil, fmt.Errorf("the list of %s has more than %d pages", kind.member, maxPages)
}
