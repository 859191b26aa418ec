// Package function is the source of a tool that is a Go function of the host's.
package function

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/registry/access"
)

// New returns the source that runs f.
func New(f *registry.Function) source.Source {
	return function{source.Defaults{Endpoint: Endpoint(f)}, f}
}

type function struct {
	source.Defaults
	f *registry.Function
}

// Operation is empty: a quarantine covers a function by its identity alone.
func (function) Operation() (method, path string) { return "", "" }

func (function) Converses() bool { return true }

func (s function) Build(_ context.Context, _ *source.Route, arguments json.RawMessage, ids correlation.IDs) (source.Request, error) {
	return request{s.f, arguments, ids}, nil
}

type request struct {
	f         *registry.Function
	arguments json.RawMessage
	ids       correlation.IDs
}

func (request) HTTP(context.Context, source.Secrets) (*http.Request, error) { return nil, nil }

func (r request) Send(ctx context.Context, call source.Call) (*source.Reply, error) {
	if err := call.Ready(ctx); err != nil {
		return nil, err
	}
	dialog := &dialog{Context: correlation.NewContext(access.NewContext(ctx, call.Caller().Clone()), r.ids), call: call}
	defer dialog.end()
	body, err := r.f.Call(dialog, r.arguments)
	if told, ok := errors.AsType[*registry.Error](err); ok {
		return nil, &source.Error{Message: call.Redact(told.Message), Retryable: told.Retryable, Reason: err.Error()}
	}
	if r.f.Kind.HasURI() && errors.Is(err, fs.ErrNotExist) {
		return nil, &source.Error{Reason: err.Error(), Refusal: &source.RPCError{Code: source.CodeNoResource}}
	}
	if err == nil && !json.Valid(body) {
		err = errors.New("the function's result is not JSON")
	}
	if err != nil {
		return nil, &source.Error{Message: "The tool failed.", Reason: err.Error(), Unsure: true}
	}
	if r.f.ReturnsContent {
		return contentOf(body)
	}
	return &source.Reply{JSON: body}, nil
}

func contentOf(body json.RawMessage) (*source.Reply, error) {
	var line bytes.Buffer
	var blocks []struct{ Type string }
	content := []json.RawMessage{}
	if json.Compact(&line, body) != nil || body[0] == 'n' || json.Unmarshal(body, &blocks) != nil || json.Unmarshal(line.Bytes(), &content) != nil ||
		slices.Contains(blocks, struct{ Type string }{}) {
		return nil, source.Unreadable("the function's result is no list of content blocks")
	}
	return &source.Reply{Content: content}, nil
}
