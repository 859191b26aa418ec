package manifest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// Parse reads YAML or JSON, one tenant a document. It reads no files.
//
// The error is a [problem.List] whose messages begin with their line. Text of more
// than 64 MiB is refused, as are aliases that expand to more than 16 MiB.
func Parse(data []byte) ([]Manifest, error) {
	documents, err := strict.Read(data)
	if err != nil {
		return nil, err
	}
	var d strict.Decoder
	manifests, stated := make([]Manifest, len(documents)), map[string]int{}
	for i, doc := range documents {
		m, known := &manifests[i], len(d.Problems)
		m.root = doc.Root
		if d.Decode(doc.Root, m); len(d.Problems) > known || d.Full() {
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
	for i, p := range problems {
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
		// A key may hold dots and brackets itself, so the longest that fits is taken.
		var next *jsontree.Node
		var rest string
		for i, child := range n.Children {
			step := child.Key
			if n.Kind == jsontree.Array {
				step = "[" + strconv.Itoa(i) + "]"
			}
			after, fits := strings.CutPrefix(path, step)
			if fits && (after == "" || after[0] == '.' || after[0] == '[') && (next == nil || len(after) < len(rest)) {
				next, rest = child, after
			}
		}
		if next == nil {
			break
		}
		n, path = next, strings.TrimPrefix(rest, ".")
	}
	return n.Line
}
