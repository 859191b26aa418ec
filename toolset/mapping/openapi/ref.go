package openapi

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// follow returns the object that n is, or that its chain of references ends at.
// What stands beside a $ref, such as a description, overrides the target's own.
func (im *importer) follow(n *node) (*node, error) {
	for hops := 0; n.Has("$ref"); hops++ {
		if hops == jsontree.MaxDocumentDepth {
			return nil, errorAt(n, "the reference %q leads back to itself", n.Get("$ref").Scalar())
		}
		target, err := im.resolve(n.Get("$ref"))
		if err != nil {
			return nil, err
		}
		if len(n.Keys) > 1 && target.Is(jsontree.Object) {
			target = target.Without()
			for key, value := range n.Without("$ref").Members {
				target.Set(key, value)
			}
		}
		n = target
	}
	return n, nil
}

// resolve returns the value that a reference names.
func (im *importer) resolve(ref *node) (*node, error) {
	target, err := im.lookUp(ref)
	if err != nil {
		return nil, errorAt(ref, "the reference %.200q cannot be followed: %w", ref.Scalar(), err)
	}
	return target, nil
}

func (im *importer) lookUp(ref *node) (*node, error) {
	if !ref.Is(jsontree.String) || ref.Text == "" {
		return nil, errors.New("it must be a string; in YAML, put one that starts with # in quotes")
	}
	location, fragment, _ := strings.Cut(ref.Text, "#")
	fragment = unescape(fragment)
	var roots []*node
	if location == "" {
		// Inside a schema with an $id, a fragment starts from that schema.
		if resource := enclosing(ref, "$id"); resource.Get("$id").Is(jsontree.String) {
			roots = append(roots, resource)
		}
		roots = append(roots, im.fileOf(ref).root)
	} else {
		root, err := im.document(ref, location)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	for _, root := range roots {
		if target := im.pointTo(root, fragment); !target.Empty() {
			return target, nil
		}
	}
	return nil, errors.New("nothing is there")
}

// document returns what the part of a reference before its fragment names.
func (im *importer) document(ref *node, location string) (*node, error) {
	absolute, from := location, im.fileOf(ref)
	if base, err := url.Parse(enclosing(ref, "$id").Get("$id").Scalar()); err == nil && base.IsAbs() {
		if u, err := base.Parse(location); err == nil {
			absolute = u.String()
		}
	}
	if schema := from.lookUp(absolute); schema != nil {
		return schema, nil
	}
	if location == from.root.Get("$self").Scalar() {
		return from.root, nil
	}
	if u, err := url.Parse(location); err == nil && (u.Scheme != "" || u.Host != "") {
		return nil, errors.New("it is a URL, and nothing is fetched; refer to a file beside the description")
	}
	if im.files.FS == nil {
		return nil, errors.New("it names another file, and only one was given")
	}
	name := path.Join(path.Dir(from.name), unescape(location))
	if path.IsAbs(location) || !fs.ValidPath(name) {
		return nil, errors.New("it is outside the files that were given")
	}
	f, err := im.files.Open(name)
	if err != nil {
		return nil, err
	}
	return f.root, nil
}

// unescape decodes a part of a URL, or leaves it if it was written unescaped.
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

// pointTo follows a fragment, which is a JSON pointer or the name of an anchor.
func (im *importer) pointTo(n *node, fragment string) *node {
	if fragment != "" && fragment[0] != '/' {
		return im.fileOf(n).lookUp("#" + fragment)
	}
	return n.At(fragment)
}

func (im *importer) fileOf(n *node) *file {
	f, _ := im.files.Open(fileName(n)) // It has been read, or n would not exist.
	return f
}

// enclosing returns the nearest object around n that has the key, or nil.
func enclosing(n *node, key string) *node {
	for n != nil && !n.Has(key) {
		n = n.Parent
	}
	return n
}

func (f *file) lookUp(name string) *node {
	if f.named == nil {
		f.named = make(map[string]*node)
		f.collectNames(f.root)
	}
	return f.named[name]
}

func (f *file) collectNames(n *node) {
	for key, value := range n.Members {
		switch {
		case !value.Is(jsontree.String):
		case key == "$id":
			f.named[value.Text] = n
		case key == "$anchor", key == "$dynamicAnchor":
			f.named["#"+value.Text] = n
		}
	}
	for _, child := range n.Children {
		f.collectNames(child)
	}
}
