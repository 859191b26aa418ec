package manifest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxObjects is the most objects of one kind in a manifest, and the most manifests in a text.
const maxObjects = 20_000

// Parse reads YAML or JSON, one tenant a document. It reads no files.
//
// The error is a [problem.List] whose messages begin with their line. Text of more
// than 64 MiB or a million values is refused, as are more than 20,000 objects of one
// kind, and aliases that expand to more than 16 MiB, or to less in a short text.
func Parse(data []byte) ([]Manifest, error) {
	documents, err := strict.Read(data)
	if err != nil {
		return nil, err
	}
	if err := checkSize(documents); err != nil {
		return nil, err
	}
	var d strict.Decoder
	manifests, stated := make([]Manifest, len(documents)), map[string]int{}
	for i, doc := range documents {
		m := &manifests[i]
		if m.root = doc.Root; !d.Decode(doc.Root, m) {
			continue
		}
		err := names.Slug(m.Tenant)
		if first, repeated := stated[m.Tenant]; repeated && err == nil {
			err = fmt.Errorf("tenant %q has a document on line %d already; join the two", m.Tenant, first)
		}
		stated[m.Tenant] = doc.Root.Line
		d.Problems.Add("", m.locate("tenant", err))
	}
	if len(d.Problems) > 0 {
		return nil, d.Problems
	}
	return manifests, nil
}

func checkSize(documents []document.Document) error {
	var problems problem.List
	if len(documents) > maxObjects {
		problems.Addf("", "line %d: there are more than %d documents, which is the limit", documents[maxObjects].Line, maxObjects)
	}
	for _, doc := range documents {
		for key, list := range doc.Root.Members {
			if n := len(list.Items()); n > maxObjects {
				problems.Addf(key, "line %d: has %d objects, and may have %d", list.Line, n, maxObjects)
			}
		}
	}
	return problems.Err()
}

func isRefusal(err error) bool {
	return errors.Is(err, problem.ErrForbidden) || errors.Is(err, problem.ErrExists) || errors.Is(err, problem.ErrInUse)
}

// locate says where in the manifest the value that err is about stands. Any error
// but a refusal becomes a [problem.List].
func (m Manifest) locate(path string, err error) error {
	if isRefusal(err) {
		return fmt.Errorf("%s: %s%w", path, m.line(path), err)
	}
	var problems problem.List
	problems.Add(path, err)
	for i, p := range problems[:min(len(problems), problem.MaxListed)] {
		problems[i].Message = m.line(p.Path) + p.Message
	}
	return problems.Err()
}

// line returns the start of a message about the value at a path.
func (m Manifest) line(path string) string {
	if n := m.Line(path); n > 0 {
		return fmt.Sprintf("line %d: ", n)
	}
	return ""
}

// Line returns the line of the value at a path, such as "targets[1].url", or else
// of the nearest around it. It returns 0 if the manifest was not read from text.
func (m Manifest) Line(path string) int {
	if m.root == nil {
		return 0
	}
	n := m.root
	for path != "" {
		next, rest := child(n, path)
		if next == nil {
			break
		}
		n, path = next, strings.TrimPrefix(rest, ".")
	}
	return n.Line
}

// child returns the item or member that a path starts with, if any, and the rest of the path.
func child(n *jsontree.Node, path string) (_ *jsontree.Node, rest string) {
	if index, ok := strings.CutPrefix(path, "["); ok && n.Kind == jsontree.Array {
		index, rest, _ = strings.Cut(index, "]")
		return n.At("/" + index), rest
	}
	// A key may hold dots and brackets itself, so the longest that fits is taken.
	for end := len(path); end > 0; end = strings.LastIndexAny(path[:end], ".[") {
		if member := n.Get(path[:end]); member != nil {
			return member, path[end:]
		}
	}
	return nil, ""
}
