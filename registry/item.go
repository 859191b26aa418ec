package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpgov/mcpgov/internal/shape/uri"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Message is one turn of the conversation that a [Prompt] returns.
type Message struct {
	// Assistant gives it the model's role. By default it has the user's.
	Assistant bool
	Content   Block
}

// Prompt makes a [Function] that is exposed as a prompt. Its arguments are the fields of In,
// as for [Func], and must be strings. Those with an enum are completed from it.
func Prompt[In any](name, description string, fn func(context.Context, In) ([]Message, error)) Function {
	type message struct {
		Role    string `json:"role"`
		Content Block  `json:"content"`
	}
	return item(mapping.Prompt, name, description, fn, func(messages []Message) (json.RawMessage, error) {
		encoded := make([]message, len(messages))
		for i, m := range messages {
			if encoded[i] = (message{"user", m.Content}); m.Assistant {
				encoded[i].Role = "assistant"
			}
		}
		return json.Marshal(map[string][]message{"messages": encoded})
	})
}

// Resource makes a [Function] that is exposed as the resource at a URI. Its contents are
// sent as those of a [File] are.
func Resource(uri, description, mediaType string, fn func(context.Context) ([]byte, error)) Function {
	var read func(context.Context, struct{}) ([]byte, error)
	if fn != nil {
		read = func(ctx context.Context, _ struct{}) ([]byte, error) { return fn(ctx) }
	}
	return readable(mapping.Resource, uri, description, mediaType, read)
}

// Template is [Resource] for each URI that fits an RFC 6570 template, such as "orders://{id}".
// In has a string field for each variable. For a URI that names nothing, fn returns an
// error that is [io/fs.ErrNotExist].
func Template[In any](template, description, mediaType string, fn func(context.Context, In) ([]byte, error)) Function {
	return readable(mapping.Template, template, description, mediaType, fn)
}

func readable[In any](kind mapping.Kind, name, description, mediaType string, fn func(context.Context, In) ([]byte, error)) Function {
	f := item(kind, name, description, fn, func(data []byte) (json.RawMessage, error) {
		return json.Marshal(map[string][]*blockFields{"contents": {File("", mediaType, data).fields.Resource}}) // The gateway adds the URI.
	})
	f.MediaType = mediaType
	return f
}

func item[In, Out any](kind mapping.Kind, name, description string, fn func(context.Context, In) (Out, error), result func(Out) (json.RawMessage, error)) Function {
	f := Func(name, description, func(ctx context.Context, in In) (json.RawMessage, error) {
		out, err := fn(ctx, in)
		if err != nil {
			return nil, err
		}
		return result(out)
	})
	f.Key, f.Kind, f.Output, f.Hints = string(kind)+":"+name, kind, nil, mapping.Hints{ReadOnly: true, Idempotent: true}
	if fn == nil {
		f.Call = nil // Exposing reports it.
	}
	return f
}

// checkItem returns an error unless a function, whose schemas are valid, can be what its kind says.
func (f Function) checkItem() error {
	if f.Kind == "" {
		return nil
	}
	var input struct {
		Properties map[string]struct{ Type json.RawMessage }
	}
	if err := cmp.Or(f.Kind.Validate(), json.Unmarshal(f.Input, &input)); err != nil {
		return err
	}
	arguments := slices.Sorted(maps.Keys(input.Properties))
	for _, name := range arguments {
		if string(input.Properties[name].Type) != `"string"` {
			return fmt.Errorf("the argument %q of a %s must be a string", name, f.Kind.Noun())
		}
	}
	if f.Kind == mapping.Prompt {
		return nil
	}
	if !strings.Contains(f.Name, ":") || strings.ContainsFunc(f.Name, unicode.IsSpace) {
		return fmt.Errorf("%.80q is no URI: it needs a scheme, and can have no space", f.Name)
	}
	template, err := uri.ParseTemplate(f.Name)
	switch {
	case err != nil:
		return err
	case f.Kind == mapping.Resource && len(template.Variables()) > 0:
		return errors.New("the URI of a resource can have no variable; make it a template")
	case !slices.Equal(slices.Sorted(slices.Values(template.Variables())), arguments):
		return fmt.Errorf("the arguments %q must be the variables of %q", arguments, f.Name)
	}
	return nil
}
