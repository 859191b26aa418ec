package manifest

import (
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Position is where a value of a manifest was written.
type Position struct {
	// File is set if the manifest was loaded from a folder, or from several files.
	File string
	// Path is the value's within its own document.
	Path string
	// Line is 0 if the manifest was not read from text, or no one file has the value.
	Line int
}

// String returns "line 5", "line 5 of crm.yaml", or "" if there is no line.
func (p Position) String() string {
	switch {
	case p.Line == 0:
		return ""
	case p.File == "":
		return fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("line %d of %s", p.Line, p.File)
}

// prefix returns the start of a message about the value.
func (p Position) prefix() string {
	if p.Line == 0 {
		return ""
	}
	return p.String() + ": "
}

// Position returns where the value at a path, such as "targets[1].url", was written,
// or else the nearest around it.
func (m Manifest) Position(path string) Position {
	if m.root == nil {
		return Position{Path: path}
	}
	n, rest := m.root, path
	for rest != "" {
		next, after := child(n, strings.TrimPrefix(rest, "."))
		if next == nil {
			break
		}
		n, rest = next, after
	}
	if n.Parent != nil {
		path = pathOf(n) + rest
	}
	root := n
	for root.Parent != nil {
		root = root.Parent
	}
	return Position{File: m.files[root], Path: path, Line: n.Line}
}

// Line returns the line of [Manifest.Position].
func (m Manifest) Line(path string) int { return m.Position(path).Line }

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

// locate says where in the manifest the value that err is about stands. Any error
// but a refusal becomes a [problem.List].
func (m Manifest) locate(path string, err error) error {
	if isRefusal(err) {
		at := m.Position(path)
		return fmt.Errorf("%s: %s%w", at.Path, at.prefix(), err)
	}
	var problems problem.List
	problems.Add(path, err)
	for i, p := range problems[:min(len(problems), problem.MaxListed)] {
		at := m.Position(p.Path)
		problems[i] = problem.Problem{Path: at.Path, Message: at.prefix() + p.Message}
	}
	return problems.Err()
}
