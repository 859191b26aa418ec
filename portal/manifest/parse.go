package manifest

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/document"
	"github.com/mcpgov/mcpgov/internal/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const (
	// maxSize leaves room for the largest description to stand inline.
	maxSize     = 64 << 20
	maxExpanded = 16 << 20
)

// Parse reads YAML or JSON, one tenant a document. It reads no files.
//
// The error is a [problem.List] whose messages begin with their line. Text of more
// than 64 MiB is refused, as are aliases that expand to more than 16 MiB.
func Parse(data []byte) ([]Manifest, error) {
	documents, err := read(data)
	if err != nil {
		return nil, err
	}
	var d decoder
	manifests, stated := make([]Manifest, len(documents)), map[string]int{}
	for i, doc := range documents {
		m, known := &manifests[i], len(d.problems)
		m.root = doc.Root
		if d.value(doc.Root, reflect.ValueOf(m).Elem()); len(d.problems) > known || d.full() {
			continue
		}
		err := names.Slug(m.Tenant)
		if first, repeated := stated[m.Tenant]; repeated && err == nil {
			err = fmt.Errorf("tenant %q has a document on line %d already; join the two", m.Tenant, first)
		}
		stated[m.Tenant] = doc.Root.Line
		d.problems.Add("", m.locate("tenant", err))
	}
	if len(d.problems) > 0 {
		return nil, d.problems
	}
	return manifests, nil
}

// Decode reads one object, such as a [Toolset], as strictly as [Parse] does.
func Decode[T any](data []byte) (T, error) {
	var value, zero T
	documents, err := read(data)
	if err != nil {
		return zero, err
	}
	var d decoder
	if d.value(documents[0].Root, reflect.ValueOf(&value).Elem()); len(documents) > 1 {
		d.failf(documents[1].Root, "a second document starts here; give one object")
	}
	if len(d.problems) > 0 {
		return zero, d.problems
	}
	return value, nil
}

// read returns at least one document, or a problem.List.
func read(data []byte) (documents []document.Document, err error) {
	if len(data) > maxSize {
		return nil, problem.List{{Message: fmt.Sprintf("line 1: the text is larger than %d MiB", maxSize>>20)}}
	}
	text, err := document.UTF8(data)
	if err == nil {
		documents, err = document.Parse(text, maxExpanded)
	}
	switch {
	case err != nil:
		return nil, problem.List{{Message: err.Error()}}
	case len(documents) == 0:
		return nil, problem.List{{Message: "line 1: the text is empty"}}
	}
	return documents, nil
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
		var next *document.Node
		var rest string
		for i, child := range n.Children {
			step := child.Key
			if n.Kind == document.Array {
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
