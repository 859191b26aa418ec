package openapi

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
)

// A file is one file of a description.
type file struct {
	name string
	text string
	root *node
	// named holds the schemas that have an $id, or an anchor under "#name".
	named map[string]*node
}

// A fileSet reads each file once, and holds them all to one size limit.
type fileSet struct {
	fsys   fs.FS
	files  map[string]*file
	failed map[string]error
	size   int
}

func (s *fileSet) open(name string) (*file, error) {
	if f, err := s.files[name], s.failed[name]; f != nil || err != nil {
		return f, err
	}
	f, err := s.read(name)
	if s.files == nil {
		s.files, s.failed = map[string]*file{}, map[string]error{}
	}
	if err != nil {
		s.failed[name] = err
		return nil, err
	}
	s.files[name] = f
	return f, nil
}

func (s *fileSet) read(name string) (*file, error) {
	r, err := s.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, int64(maxSize-s.size)+1))
	if err != nil {
		return nil, err
	}
	return s.add(name, data)
}

func (s *fileSet) add(name string, data []byte) (*file, error) {
	if s.size+len(data) > maxSize {
		return nil, fmt.Errorf("the description is larger than %d MiB", maxSize>>20)
	}
	s.size += len(data)
	f := &file{name: name}
	if err := f.parse(data); err != nil {
		return nil, err
	}
	return f, nil
}

// beside returns the text of every other file, by its path from main's directory.
func (s *fileSet) beside(main *file) map[string]string {
	if len(s.files) < 2 {
		return nil
	}
	texts := make(map[string]string)
	for name, f := range s.files {
		if f != main {
			relative, _ := filepath.Rel(path.Dir(main.name), name) // Both are below the root of fsys.
			texts[filepath.ToSlash(relative)] = f.text
		}
	}
	return texts
}
