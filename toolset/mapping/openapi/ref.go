package openapi

import (
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// follow returns the object that n is, or that its chain of references ends at.
// What stands beside a $ref, such as a description, overrides the target's own.
func (im *importer) follow(n *node) (*node, error) {
	for hops := 0; n.has("$ref"); hops++ {
		if hops == maxDepth {
			return nil, n.errorf("the reference %q leads back to itself", n.get("$ref").str())
		}
		target, err := im.resolve(n.get("$ref"))
		if err != nil {
			return nil, err
		}
		if len(n.keys) > 1 && target.is(object) {
			target = target.without()
			for key, value := range n.without("$ref").members() {
				target.set(key, value)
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
		return nil, ref.errorf("the reference %.200q cannot be followed: %w", ref.str(), err)
	}
	return target, nil
}

func (im *importer) lookUp(ref *node) (*node, error) {
	if !ref.is(text) || ref.text == "" {
		return nil, errors.New("it must be a string; in YAML, put one that starts with # in quotes")
	}
	location, fragment, _ := strings.Cut(ref.text, "#")
	fragment = unescape(fragment)
	var roots []*node
	if location == "" {
		// Inside a schema with an $id, a fragment starts from that schema.
		if resource := enclosing(ref, "$id"); resource.get("$id").is(text) {
			roots = append(roots, resource)
		}
		roots = append(roots, ref.file.root)
	} else {
		root, err := im.document(ref, location)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	for _, root := range roots {
		if target := pointTo(root, fragment); !target.empty() {
			return target, nil
		}
	}
	return nil, errors.New("nothing is there")
}

// document returns what the part of a reference before its fragment names.
func (im *importer) document(ref *node, location string) (*node, error) {
	absolute := location
	if base, err := url.Parse(enclosing(ref, "$id").get("$id").str()); err == nil && base.IsAbs() {
		if u, err := base.Parse(location); err == nil {
			absolute = u.String()
		}
	}
	if schema := ref.file.lookUp(absolute); schema != nil {
		return schema, nil
	}
	if location == ref.file.root.get("$self").str() {
		return ref.file.root, nil
	}
	if u, err := url.Parse(location); err == nil && (u.Scheme != "" || u.Host != "") {
		return nil, errors.New("it is a URL, and nothing is fetched; refer to a file beside the description")
	}
	if im.files.FS == nil {
		return nil, errors.New("it names another file, and only one was given")
	}
	name := path.Join(path.Dir(ref.file.name), unescape(location))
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
func pointTo(n *node, fragment string) *node {
	if fragment != "" && fragment[0] != '/' {
		return n.file.lookUp("#" + fragment)
	}
	for token := range jsontext.Pointer(fragment).Tokens() {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(n.items()) {
			n = n.values[i]
		} else {
			n = n.get(token)
		}
	}
	return n
}

// enclosing returns the nearest object around n that has the key, or nil.
func enclosing(n *node, key string) *node {
	for n != nil && !n.has(key) {
		n = n.parent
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
	for key, value := range n.members() {
		switch {
		case !value.is(text):
		case key == "$id":
			f.named[value.text] = n
		case key == "$anchor", key == "$dynamicAnchor":
			f.named["#"+value.text] = n
		}
	}
	for _, child := range n.values {
		f.collectNames(child)
	}
}
