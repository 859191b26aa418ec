package manifest

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/document"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Loader reads manifests. [Parse] and [Load] use the zero value.
type Loader struct {
	// Vars, unless empty, replace each ${NAME} in a manifest's values, and one that is not
	// among them is an error. $${ stands for ${. Keys, and the files that a manifest
	// names, stay as they are. A variable's value is never read as YAML.
	Vars map[string]string
	// Label, if set, returns what messages call a file, in place of its name in the file system.
	Label func(name string) string
	// Skipped, if set, is told the label of each YAML or JSON file in a folder that is neither
	// a manifest nor a description.
	Skipped func(label string)
}

// Load is [Loader.Load] for one file or folder, without variables.
func Load(fsys fs.FS, name string) ([]Manifest, error) { return Loader{}.Load(fsys, name) }

// Load reads the named files and folders as [Loader.Parse] does, and puts into each source the
// text of its file, and of the files that it refers to. All must be inside fsys.
//
// It returns one manifest for each tenant, which joins all that the files state of it. So they may
// refer to each other, and pruning keeps what any of them states. No two may state one object.
//
// Of a folder and those below it, it reads the .yaml, .yml and .json files whose names do not
// begin with a dot. One is a manifest if it has a key that is, or is nearly, a manifest's, and is
// not an API description. A folder without a manifest is an error.
func (l Loader) Load(fsys fs.FS, names ...string) ([]Manifest, error) {
	names = convert(names, path.Clean)
	if i := slices.IndexFunc(names, func(name string) bool { return path.IsAbs(name) || strings.HasPrefix(name+"/", "../") }); i >= 0 {
		return nil, fmt.Errorf("%q is outside the file system: give os.DirFS a folder that holds it, and its path from there (%w)", names[i], fs.ErrInvalid)
	}
	if len(names) == 1 && !isFolder(fsys, names[0]) {
		f := loadedFile{name: names[0]}
		l.loadFile(fsys, &f)
		return f.manifests, f.err
	}
	manifests, err := l.loadAll(fsys, names)
	if err != nil {
		return nil, err
	}
	return joinByTenant(manifests)
}

func (l Loader) label(name string) string {
	if l.Label == nil {
		return name
	}
	return l.Label(name)
}

// load returns the manifests in the documents of the named file.
func (l Loader) load(fsys fs.FS, name string, documents []document.Document) ([]Manifest, error) {
	manifests, err := l.decode(documents)
	if err != nil {
		return nil, err
	}
	var problems problem.List
	for _, m := range manifests {
		for i, stated := range m.Mappings {
			if s := stated.Source; s != nil && s.File != "" && s.Text == "" && s.Target == "" {
				problems.Add("", m.locate(fmt.Sprintf("mappings[%d].source", i), s.inline(fsys, path.Dir(name))))
			}
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return manifests, nil
}
