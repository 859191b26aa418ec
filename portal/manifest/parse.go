package manifest

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxObjects is the most objects of one kind in a manifest, and the most manifests in a text.
const maxObjects = 20_000

// Parse is [Loader.Parse] without variables.
func Parse(data []byte) ([]Manifest, error) { return Loader{}.Parse(data) }

// Parse reads YAML or JSON, one tenant a document. It reads no files.
//
// The error is a [problem.List] whose messages begin with their line. Text of more
// than 64 MiB or a million values is refused, as are more than 20,000 objects of one
// kind, and aliases that expand to more than 16 MiB, or to less in a short text.
func (l Loader) Parse(data []byte) ([]Manifest, error) {
	documents, err := strict.Read(data)
	if err != nil {
		return nil, err
	}
	return l.decode(documents)
}

func (l Loader) decode(documents []document.Document) ([]Manifest, error) {
	if err := cmp.Or(checkSize(documents), substitute(l.Vars, documents)); err != nil {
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
