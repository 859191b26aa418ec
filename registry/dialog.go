package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/shape/goschema"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/internal/source"
)

// A function may return these as they are, and the model is then told in plain words.
var (
	// ErrDeclined means that the user has declined or dismissed a form.
	ErrDeclined error = &Error{Message: "The user did not give the input that the tool asked for."}
	// ErrCannotAsk means that the client lacks the capability for a question, or has refused it.
	ErrCannotAsk error = &Error{Message: "The tool needs input that the client cannot give."}
)

// ReportProgress tells the client of a function's call how far it has got, if the client wants to
// know. Done must grow from one report to the next. Total is zero if it is unknown.
func ReportProgress(ctx context.Context, done, total float64, message string) {
	if d, ok := source.DialogOf(ctx); ok {
		d.Notify(source.Progress{Done: done, Total: total, Message: message})
	}
}

// Log sends a log message to the client of a function's call, if the client wants that level.
func Log(ctx context.Context, level slog.Level, message string) {
	d, ok := source.DialogOf(ctx)
	if !ok {
		return
	}
	line := source.LogLine{Level: "debug", Data: jsontree.AppendString(nil, message)}
	switch {
	case level >= slog.LevelError:
		line.Level = "error"
	case level >= slog.LevelWarn:
		line.Level = "warning"
	case level >= slog.LevelInfo:
		line.Level = "info"
	}
	d.Notify(line)
}

// Ask sends the client of a function's call a request, and waits for its result, for up to ten minutes.
// The method is "elicitation/create", "sampling/createMessage" or "roots/list", with MCP's params.
// After any error but [ErrCannotAsk], the function should return: its result may not be used.
//
// The function runs once, and waits here, whichever version of MCP the client speaks.
func Ask(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	d, ok := source.DialogOf(ctx)
	if !ok {
		return nil, ErrCannotAsk
	}
	result, err := d.Ask(ctx, source.Question{Method: method, Params: params})
	if refused, ok := errors.AsType[*source.RPCError](err); ok {
		return nil, fmt.Errorf("%w (code %d)", ErrCannotAsk, refused.Code)
	}
	return result, err
}

// Elicit asks the user to fill in a form, as [Ask] does. Form is a struct of strings, numbers and
// booleans, which is described as for [Func]. The answer has been validated. If the user gives
// none, the error is [ErrDeclined].
func Elicit[Form any](ctx context.Context, message string) (form Form, _ error) {
	schema, err := formSchema(reflect.TypeFor[Form]())
	if err != nil {
		return form, fmt.Errorf("the form %T: %w", form, err)
	}
	params := fmt.Appendf(nil, `{"message":%s,"requestedSchema":%s}`, jsontree.AppendString(nil, message), schema)
	result, err := Ask(ctx, source.Elicit, params)
	if err != nil {
		return form, err
	}
	if !source.Accepted(result) {
		return form, ErrDeclined
	}
	content := json.RawMessage("{}")
	if given := jsontree.Root(result).Get("content"); given.Exists() && given.Kind() != jsontree.Null {
		content = given.Raw()
	}
	err = decodeForm(ctx, schema, content, &form)
	return form, err
}

// formSchema returns a struct's schema in the subset that MCP has for forms.
func formSchema(t reflect.Type) (json.RawMessage, error) {
	input, _, _, err := goschema.Signature(t, reflect.TypeFor[string]())
	if err != nil {
		return nil, err
	}
	schema, err := jsontree.Parse(input, jsontree.Lenient, jsontree.MaxResultDepth)
	if err != nil {
		return nil, err
	}
	for name, field := range schema.Get("properties").Members {
		switch kind := field.Get("type").Str(); {
		case kind == "string", kind == "number", kind == "integer", kind == "boolean":
		case kind == "array" && field.Get("items").Has("enum"):
		default:
			return nil, fmt.Errorf("its field %q is no string, number, boolean or list of choices", name)
		}
	}
	return schema.Without("additionalProperties").JSON(), nil
}

func decodeForm[Form any](ctx context.Context, schema, content json.RawMessage, form *Form) error {
	shape, err := publish.FunctionShape(nil, schema, nil)
	if err != nil {
		return err
	}
	validator, err := shape.Validator()
	if err != nil {
		return err
	}
	if len(validator.Check(ctx, content).Faults) > 0 || json.Unmarshal(content, form) != nil {
		return &Error{Message: "The user's input does not fit the form that the tool asked for."}
	}
	return nil
}
