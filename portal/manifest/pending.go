package manifest

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type lines map[string]int
type Source struct {
	Type   mapping.SourceType `json:"type"`
	File   string             `json:"file,omitempty"`
	Text   string             `json:"text,omitempty"`
	Files  map[string]string  `json:"files,omitempty"`
	Target string             `json:"target,omitempty"`
	Auth   string             `json:"auth,omitempty"`
}
type Options struct{ Prune bool }
type Change struct {
	Action      string   `json:"action"`
	Kind        string   `json:"kind"`
	Name        string   `json:"name"`
	RenamedFrom string   `json:"renamedFrom,omitempty"`
	Details     []string `json:"details,omitempty"`
	Clients     []string `json:"clients,omitempty"`
	Breaking    bool     `json:"breaking,omitempty"`
}
type Warning struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}
type Result struct {
	Changes  []Change  `json:"changes"`
	Warnings []Warning `json:"warnings"`
}

func (r *Result) String() string { return "" }
func (s Source) Import(context.Context, *mcpgov.Gateway, access.Actor, string) (*mapping.API, error) {
	return nil, errors.ErrUnsupported
}
func Parse([]byte) ([]Manifest, error)       { return nil, errors.ErrUnsupported }
func Load(fs.FS, string) ([]Manifest, error) { return nil, errors.ErrUnsupported }
func Decode[T any]([]byte) (v T, err error)  { return v, errors.ErrUnsupported }
func Marshal(...Manifest) ([]byte, error)    { return nil, errors.ErrUnsupported }
func Plan(context.Context, *mcpgov.Gateway, access.Actor, Manifest, Options) (*Result, error) {
	return nil, errors.ErrUnsupported
}
func Apply(context.Context, *mcpgov.Gateway, access.Actor, Manifest, Options) (*Result, error) {
	return nil, errors.ErrUnsupported
}
func Export(context.Context, *mcpgov.Gateway, access.Actor, string) (Manifest, error) {
	return Manifest{}, errors.ErrUnsupported
}
func Schema() json.RawMessage { return nil }
