package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// A Source says where a mapping's API is described: in a file, in text, or by an
// MCP server itself.
type Source struct {
	Type mapping.SourceType `json:"type"`
	// File is the description's path from the manifest. Only [Load] reads it.
	// Beside Text and Files, it is the name by which those files know the text.
	File string `json:"file,omitempty"`
	Text string `json:"text,omitempty"`
	// Files are those that Text refers to, by their paths from its directory.
	Files map[string]string `json:"files,omitempty"`

	// Target names the MCP server to ask for its tools, and Auth the auth profile
	// to ask with. A manifest pins the first answer, and warns if later ones differ.
	Target string `json:"target,omitempty"`
	Auth   string `json:"auth,omitempty"`
	// Accept is the digest from such a warning. It lets those tools replace the pinned ones.
	Accept string `json:"accept,omitempty"`
}

// Import returns the API that the source describes now. It reads no file, and
// stores nothing. A source that cannot be imported is a [problem.List] at "source".
func (s Source) Import(ctx context.Context, gw *mcpgov.Gateway, actor access.Actor, tenant string) (api *mapping.API, err error) {
	switch err = s.validate(); {
	case err != nil:
	case s.Target != "":
		if !txn.ManagesSome(actor, tenant, txn.Mapping) {
			return nil, actor.Require(access.Admin, tenant)
		}
		if _, _, err := s.route(ctx, gw.Admin(actor, tenant), Manifest{}); err != nil {
			return nil, err // It may be the store's, which is no fault of the source.
		}
		if api, err = gw.Discover(ctx, actor, tenant, s.Target, s.Auth); errors.Is(err, problem.ErrForbidden) {
			return nil, err
		}
	default:
		api, err = s.importText()
	}
	if err == nil {
		return api, nil
	}
	var problems problem.List
	problems.Add("source", err)
	return nil, problems
}

func (s Source) validate() error {
	var problems problem.List
	switch {
	case s.Type != mapping.OpenAPI && s.Type != mapping.WSDL && s.Type != mapping.MCP:
		problems.Addf("type", "%.40q is not a type of source; use %s, %s or %s", s.Type, mapping.OpenAPI, mapping.WSDL, mapping.MCP)
	case s.Target != "" && s.Type != mapping.MCP:
		problems.Addf("target", "only an MCP server describes itself; give file or text")
	case s.Target != "" && (s.File != "" || s.Text != ""), s.File != "" && s.Text != "" && len(s.Files) == 0:
		problems.Addf("", "give only one of file, text and target")
	case s.Target == "" && (s.Auth != "" || s.Accept != ""):
		problems.Addf("", "auth and accept go with the target of an MCP server")
	case s.File != "" && s.Text == "":
		problems.Addf("file", "no files are read here; give the description as text, or use a client that reads the manifest's files")
	case s.Text == "" && s.Target == "":
		problems.Addf("", "give the description as file or text, or the target of an MCP server")
	}
	return problems.Err()
}

func (s Source) importText() (*mapping.API, error) {
	switch {
	case s.Type == mapping.MCP:
		return upstream.Import([]byte(s.Text))
	case len(s.Files) == 0 && s.Type == mapping.WSDL:
		return wsdl.Import([]byte(s.Text))
	case len(s.Files) == 0:
		return openapi.Import([]byte(s.Text))
	}
	name := s.File
	if name == "" {
		name = strings.Repeat("_/", min(s.depth(), 32)) + "description"
	}
	files := texts{}
	for file, text := range s.Files {
		files[path.Join(path.Dir(name), file)] = text
	}
	files[name] = s.Text
	return s.importFS(files, name)
}

func (s Source) importFS(fsys fs.FS, name string) (*mapping.API, error) {
	switch s.Type {
	case mapping.OpenAPI:
		return openapi.ImportFS(fsys, name)
	case mapping.WSDL:
		return wsdl.ImportFS(fsys, name)
	}
	data, err := readFile(fsys, name)
	if err != nil {
		return nil, err
	}
	return upstream.Import(data)
}

func (s *Source) inline(fsys fs.FS, dir string) error {
	if err := (Source{Type: s.Type, Text: s.File}).validate(); err != nil {
		return err
	}
	file := strings.ReplaceAll(s.File, `\`, "/")
	name := path.Join(dir, file)
	if path.IsAbs(file) || strings.Contains(file, ":/") || !fs.ValidPath(name) {
		return problem.List{{Path: "file", Message: fmt.Sprintf("%.200q is outside the manifest's files; give a relative path within them", s.File)}}
	}
	api, err := s.importFS(fsys, name)
	if err != nil {
		return problem.List{{Path: "file", Message: err.Error()}}
	}
	s.File, s.Text, s.Files = api.Source.Name, api.Source.Text, api.Source.Files
	s.shortenFile(api)
	return nil
}

// shortenFile drops the directories of File that no reference passes through. They
// are the loading machine's, and would make each checkout a different source.
func (s *Source) shortenFile(api *mapping.API) {
	segments, digest := strings.Split(s.File, "/"), ""
	for kept := s.depth() + 1; kept < len(segments); kept++ {
		if digest == "" {
			digest = digestOf(api)
		}
		// The files' paths do not show a reference that goes up and comes back.
		short := *s
		short.File = path.Join(segments[len(segments)-kept:]...)
		if again, err := short.importText(); err == nil && digestOf(again) == digest {
			*s = short
			return
		}
	}
}

// depth returns how deep the text must stand for every "../" of Files to stay inside.
func (s Source) depth() (depth int) {
	for file := range s.Files {
		depth = max(depth, strings.Count(file, "../"))
	}
	return depth
}

// readFile stops one byte past the size limit, for the file's reader to refuse.
func readFile(fsys fs.FS, name string) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, strict.MaxSize+1))
}

// texts is a file system of texts by path.
type texts map[string]string

func (t texts) Open(name string) (fs.File, error) {
	text, ok := t[name]
	if !ok {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	return openText{strings.NewReader(text)}, nil
}

type openText struct{ io.Reader }

func (openText) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (openText) Close() error               { return nil }
