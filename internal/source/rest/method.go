package rest

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// AnyMethod stands, in a list of methods, for one that is not known.
const AnyMethod = operation.AnyMethod

// Methods returns every method that a server may take a request for: its own,
// and then those that an override names in a header, the query or the body. It
// reads a copy of the body.
func (endpoint) Methods(req *http.Request) []string {
	methods := source.MethodsOf(req)
	if req.GetBody != nil && req.ContentLength != 0 && addBody(&methods, req) != nil {
		methods.Add(AnyMethod)
	}
	slices.Sort(methods[1:])
	return methods
}

func addBody(l *source.Methods, req *http.Request) error {
	contentType := req.Header.Get("Content-Type")
	format := FormatOf(contentType)
	if format != Form && format != Multipart && format != JSON {
		return nil
	}
	body, err := req.GetBody()
	if err != nil {
		return err
	}
	defer body.Close()
	if format == Multipart {
		_, parameters, _ := mime.ParseMediaType(contentType) // Without a boundary, reading fails.
		return addParts(l, multipart.NewReader(body, parameters["boundary"]))
	}
	data := make([]byte, req.ContentLength)
	_, err = io.ReadFull(body, data)
	if format == Form {
		l.AddQuery(string(data))
	} else if object := value(bytes.TrimSpace(data)); object.isObject() {
		if !jsontext.Value(object).IsValid(jsontext.AllowDuplicateNames(true)) {
			return errors.New("the body is not JSON")
		}
		for m := range object.members {
			if m.value.isString() && names.MethodOverride(m.name) {
				l.AddOverride(m.name, m.value.text())
			}
		}
	}
	return err
}

func addParts(l *source.Methods, form *multipart.Reader) error {
	for {
		part, err := form.NextPart()
		if err == io.EOF { // Not errors.Is: a form that is cut short wraps it.
			return nil
		} else if err != nil {
			return err
		}
		if names.MethodOverride(part.FormName()) {
			text, err := io.ReadAll(part)
			if err != nil {
				return err
			}
			l.Add(string(text))
		}
	}
}

// Hints returns what HTTP promises of a request that has one of the methods.
func Hints(methods ...string) mapping.Hints {
	readOnly := !slices.ContainsFunc(methods, func(method string) bool {
		return !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, "QUERY"}, method)
	})
	repeatable := len(methods) == 1 && (methods[0] == http.MethodPut || methods[0] == http.MethodDelete)
	return mapping.Hints{ReadOnly: readOnly, Destructive: !readOnly, Idempotent: readOnly || repeatable}
}
