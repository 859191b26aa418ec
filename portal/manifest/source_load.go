package manifest

import (
	"io/fs"
	"path"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// LoadSource reads the named description, and the files that it refers to, as [Load] does
// for a mapping's source. It is for a manifest that a program makes.
func LoadSource(fsys fs.FS, format mapping.SourceType, name string) (Source, error) {
	s := Source{Type: format, File: path.Base(name)}
	err := s.inline(fsys, path.Dir(name))
	return s, err
}
