package web

import (
	"maps"
	"mime"
	"net/http"
	"path"
	"path/filepath"
	"slices"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// discovered is the type of a source that is asked of an MCP server, and not given.
const discovered mapping.SourceType = "discover"

// A sourceForm says where a description comes from.
type sourceForm struct {
	Type                  mapping.SourceType
	Text, Main            string
	Target, Auth          string
	Targets, AuthProfiles choices
	files                 map[string][]byte
}

// Files returns the paths of the uploaded files.
func (s sourceForm) Files() []string { return slices.Sorted(maps.Keys(s.files)) }

// Kept returns the files for the form to send again, since no page can fill a file input.
func (s sourceForm) Kept() (string, error) { return pack(s.files) }

// sourceForm returns what was submitted, or else what suits the mapping.
func (v *visit) sourceForm(usage usedMapping) (s sourceForm, err error) {
	if s.Targets, err = choicesOf(v, v.tenant(), (*toolset.Admin).Targets); err != nil {
		return s, err
	}
	if s.AuthProfiles, err = choicesOf(v, v.tenant(), (*toolset.Admin).AuthProfiles); err != nil {
		return s, err
	}
	if v.submitted() {
		s.Type, s.Text, s.Main = mapping.SourceType(v.field("type")), v.text("text"), v.text("main")
		s.Target, s.Auth = v.field("target"), v.field("auth")
		s.files, err = v.uploadedFiles()
		return s, err
	}
	switch protocolOf(usage.Mapping) {
	case mapping.MethodSOAP:
		s.Type = mapping.WSDL
	case mapping.MethodMCP:
		s.Type = discovered
	default:
		s.Type = mapping.OpenAPI
	}
	for _, t := range usage.Toolsets {
		for _, b := range t.Mappings {
			if b.Mapping == usage.Mapping.Name && s.Target == "" {
				s.Target, s.Auth = b.Target, b.Auth
			}
		}
	}
	return s, nil
}

// uploadedFiles returns the files of the form by path: those just chosen, or else those kept.
func (v *visit) uploadedFiles() (uploaded map[string][]byte, err error) {
	if v.r.MultipartForm == nil || len(v.r.MultipartForm.File["files"]) == 0 {
		if v.field("kept") == "" {
			return nil, nil
		}
		if uploaded, err = unpack(v.field("kept")); err != nil {
			return nil, &refusal.Refusal{Status: http.StatusBadRequest, Message: "the files that the form kept cannot be read"}
		}
		return uploaded, nil
	}
	uploaded = map[string][]byte{}
	for _, header := range v.r.MultipartForm.File["files"] {
		// The header's Filename has lost the folders, which references between files need.
		_, disposition, _ := mime.ParseMediaType(header.Header.Get("Content-Disposition"))
		if uploaded[path.Clean(disposition["filename"])], err = readAll(header.Open()); err != nil {
			return nil, err
		}
	}
	return uploaded, nil
}

func (v *visit) importSource(s sourceForm) (*mapping.API, error) {
	source, err := s.source()
	if err != nil {
		return nil, err
	}
	return source.Import(v.ctx(), v.Gateway, v.actor, v.tenant())
}

func (s sourceForm) source() (manifest.Source, error) {
	source := manifest.Source{Type: s.Type, Text: s.Text}
	refuse := func(path, message string) (manifest.Source, error) {
		return source, problem.List{{Path: path, Message: message}}
	}
	pasted := len(filledLines(s.Text)) > 0
	switch {
	case s.Type == discovered && s.Target == "":
		return refuse("target", "choose the target that is the MCP server")
	case s.Type == discovered:
		return manifest.Source{Type: mapping.MCP, Target: s.Target, Auth: s.Auth}, nil
	case pasted && len(s.files) > 0:
		return refuse("text", "there are both files and pasted text; give one or the other")
	case pasted:
		return source, nil
	case len(s.files) == 0:
		return refuse("files", "choose a file, or paste the description")
	case len(s.files) == 1:
		s.Main = s.Files()[0]
	}
	text, ok := s.files[s.Main]
	if !ok {
		return refuse("main", "choose the file that refers to the others")
	}
	source.Text = string(text)
	if len(s.files) > 1 {
		source.File, source.Files = s.Main, map[string]string{}
		for name, content := range s.files {
			if relative, err := filepath.Rel(path.Dir(s.Main), name); err == nil && name != s.Main {
				source.Files[filepath.ToSlash(relative)] = string(content)
			}
		}
	}
	return source, nil
}
