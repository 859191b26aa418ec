package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/shape/sets"
	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// maxFolderDepth ends a circle of links in a file system that cannot tell one.
const maxFolderDepth = 32

// A loadedFile is a file as it was read by itself.
type loadedFile struct {
	name string
	// found is set for one that was only found in a folder, and so need not be a manifest.
	found bool

	manifests     []Manifest
	isDescription bool
	// named are the files that its manifests' sources are made of.
	named []string
	err   error
}

// loadAll returns the manifests in the named files and folders, in order, and reads no file twice.
func (l Loader) loadAll(fsys fs.FS, operands []string) (manifests []Manifest, err error) {
	var files []*loadedFile
	loaded, named := map[string]*loadedFile{}, map[string]bool{}
	for _, operand := range operands {
		within, inFolder := []string{operand}, isFolder(fsys, operand)
		if inFolder {
			if within, err = filesIn(fsys, operand, nil); err != nil {
				return nil, err
			}
		}
		for _, name := range within {
			if loaded[name] == nil {
				loaded[name] = &loadedFile{name: name, found: !slices.Contains(operands, name)}
				files = append(files, loaded[name])
				l.loadFile(fsys, loaded[name])
				maps.Copy(named, sets.Of(loaded[name].named))
			}
		}
		if inFolder && !slices.ContainsFunc(within, func(name string) bool { return loaded[name].manifests != nil || loaded[name].err != nil }) {
			return nil, fmt.Errorf("the folder %s holds no manifest: no .yaml, .yml or .json file in it states a tenant", l.label(operand))
		}
	}
	var problems problem.List
	for _, f := range files {
		switch {
		case f.manifests != nil:
			for _, m := range f.manifests {
				m.files = map[*jsontree.Node]string{m.root: l.label(f.name)}
				manifests = append(manifests, m)
			}
		case f.found && (f.isDescription || named[f.name]):
		case f.err != nil:
			problems.Add("", inFile(l.label(f.name), f.err))
		case l.Skipped != nil:
			l.Skipped(l.label(f.name))
		}
	}
	return manifests, problems.Err()
}

func (l Loader) loadFile(fsys fs.FS, f *loadedFile) {
	data, err := readFile(fsys, f.name)
	if err != nil {
		f.err = err
		return
	}
	switch documents, err := strict.Read(data); {
	case f.found && strict.IsEmpty(err) && bytes.ContainsRune(data, '#'): // Without comments, it may be what a failed export has left.
	case err != nil:
		f.err = err
	case !f.found || slices.ContainsFunc(documents, mayBeManifest):
		recorder := &recordingFS{FS: fsys}
		if f.manifests, f.err = l.load(recorder, f.name, documents); f.err == nil {
			f.named = recorder.opened
		}
	default:
		f.isDescription = isDescription(documents[0])
	}
}

func isDescription(d document.Document) bool { return d.Root.Has("openapi") || d.Root.Has("swagger") }

// mayBeManifest errs towards yes: to pass over a mistyped manifest would have its objects pruned.
func mayBeManifest(d document.Document) bool {
	const typos = 2
	for field := range reflect.TypeFor[Manifest]().Fields() {
		isNear := func(key string) bool {
			return len(key) <= len(field.Name)+typos && names.Distance(strings.ToLower(key), strings.ToLower(field.Name)) <= typos
		}
		if field.IsExported() && slices.ContainsFunc(d.Root.Keys, isNear) {
			return d.Root.Has("tenant") || !isDescription(d)
		}
	}
	return slices.ContainsFunc(d.Root.Items(), func(item *jsontree.Node) bool { return item.Has("tenant") })
}

var linePrefix = regexp.MustCompile(`^line \d+`)

// inFile adds the name of a file to the lines in its problems.
func inFile(label string, err error) error {
	problems, ok := errors.AsType[problem.List](err)
	if !ok {
		return err // The file system has named it.
	}
	for i, p := range problems[:min(len(problems), problem.MaxListed)] {
		if line := linePrefix.FindString(p.Message); line != "" {
			problems[i].Message = line + " of " + label + p.Message[len(line):]
		} else {
			problems[i].Message = label + ": " + p.Message
		}
	}
	return problems
}

func isFolder(fsys fs.FS, name string) bool {
	info, err := fs.Stat(fsys, name)
	return err == nil && info.IsDir()
}

// filesIn lists the YAML and JSON files in a folder and below it. It follows links, which is
// what the files of a Kubernetes volume are, but not back to one of the folders above.
func filesIn(fsys fs.FS, folder string, above []fs.FileInfo) (files []string, err error) {
	info, statErr := fs.Stat(fsys, folder)
	entries, readErr := fs.ReadDir(fsys, folder)
	if err := cmp.Or(statErr, readErr); err != nil || slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return nil, err
	}
	if len(above) == maxFolderDepth {
		return nil, fmt.Errorf("%s is more than %d folders deep, which is the limit", folder, maxFolderDepth)
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name := path.Join(folder, entry.Name())
		switch target, err := fs.Stat(fsys, name); {
		case err != nil:
			return nil, err
		case target.IsDir():
			below, err := filesIn(fsys, name, append(above, info))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case target.Mode().IsRegular() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			files = append(files, name)
		}
	}
	return files, nil
}

// A recordingFS notes which files are opened.
type recordingFS struct {
	fs.FS
	opened []string
}

func (r *recordingFS) Open(name string) (fs.File, error) {
	r.opened = append(r.opened, name)
	return r.FS.Open(name)
}
