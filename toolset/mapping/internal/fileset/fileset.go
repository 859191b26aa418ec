// Package fileset holds the files of one description, in whatever format.
package fileset

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const maxSize = 32 << 20

// A Set reads each file once, as an F, and holds them all to one size limit.
type Set[F any] struct {
	// FS is nil for a description that is given as one text.
	FS fs.FS

	parse  func(name string, data []byte) (file F, text string, err error)
	opened map[string]opened[F]
	size   int
}

type opened[F any] struct {
	file F
	text string
	err  error
}

// New returns an empty set. Beside the file, parse returns its text in UTF-8,
// which is what a mapping keeps.
func New[F any](fsys fs.FS, parse func(name string, data []byte) (file F, text string, err error)) *Set[F] {
	return &Set[F]{FS: fsys, parse: parse, opened: make(map[string]opened[F])}
}

// Open returns a file that was added, or else reads it from s.FS.
func (s *Set[F]) Open(name string) (F, error) {
	if _, ok := s.opened[name]; !ok {
		if data, err := s.read(name); err != nil {
			s.opened[name] = opened[F]{err: err}
		} else {
			s.Add(name, data)
		}
	}
	return s.opened[name].file, s.opened[name].err
}

func (s *Set[F]) read(name string) ([]byte, error) {
	r, err := s.FS.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, int64(maxSize-s.size)+1))
}

// Add parses a file that is already in memory. [Set.Open] returns it, or its error.
func (s *Set[F]) Add(name string, data []byte) {
	var o opened[F]
	if s.size += len(data); s.size > maxSize {
		s.size, o.err = maxSize, fmt.Errorf("the description is larger than %d MiB", maxSize>>20)
	} else {
		o.file, o.text, o.err = s.parse(name, data)
	}
	s.opened[name] = o
}

// Source returns the text of the file called main, and of the others that could be read.
func (s *Set[F]) Source(format mapping.SourceType, main string) mapping.Source {
	source := mapping.Source{Type: format, Text: s.opened[main].text}
	for name, o := range s.opened {
		if o.err != nil || name == main {
			continue
		}
		if source.Files == nil {
			source.Name, source.Files = main, make(map[string]string)
		}
		relative, _ := filepath.Rel(path.Dir(main), name) // Both are below the root of FS.
		source.Files[filepath.ToSlash(relative)] = o.text
	}
	return source
}

// Position names a line, as "line 12" or, in a file that has a name, "types.xsd, line 12".
func Position(file string, line int) string {
	if file == "" {
		return fmt.Sprintf("line %d", line)
	}
	return fmt.Sprintf("%s, line %d", file, line)
}
