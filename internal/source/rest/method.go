package rest

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/operation"
)

// AnyMethod stands, in a list of methods, for one that is not known.
const AnyMethod = operation.AnyMethod

// Methods returns every method that a server may take a request for: its own,
// and then those that an override names in a header, the query or the body. It
// reads a copy of the body.
func Methods(req *http.Request) []string {
	methods := methodList{req.Method}
	for name, values := range req.Header {
		for _, text := range values {
			methods.addOverride(name, text)
		}
	}
	methods.addQuery(req.URL.RawQuery)
	if req.GetBody != nil && req.ContentLength != 0 && methods.addBody(req) != nil {
		methods.add(AnyMethod)
	}
	slices.Sort(methods[1:])
	return methods
}

// A methodList holds methods in upper case, each once.
type methodList []string

// add takes a list too, of which one server reads the first and another the last.
func (l *methodList) add(text string) {
	for method := range strings.SplitSeq(text, ",") {
		if method = strings.ToUpper(strings.TrimSpace(method)); method != "" && !slices.Contains(*l, method) {
			*l = append(*l, method)
		}
	}
}

func (l *methodList) addOverride(name, text string) {
	if names.MethodOverride(name) {
		l.add(text)
	}
}

// addQuery reads a query or a form. Some servers also split one at a semicolon.
func (l *methodList) addQuery(query string) {
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' || r == ';' }) {
		name, text, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name) // What does not decode is neither an override nor a method.
		text, _ = url.QueryUnescape(text)
		l.addOverride(name, text)
	}
}

func (l *methodList) addBody(req *http.Request) error {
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
		return l.addParts(multipart.NewReader(body, parameters["boundary"]))
	}
	data, err := io.ReadAll(body)
	if format == Form {
		l.addQuery(string(data))
	} else if object := value(bytes.TrimSpace(data)); object.isObject() {
		var members []member
		members, err = object.members()
		for _, m := range members {
			if m.value.isString() {
				l.addOverride(m.name, m.value.text())
			}
		}
	}
	return err
}

func (l *methodList) addParts(form *multipart.Reader) error {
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
			l.add(string(text))
		}
	}
}
