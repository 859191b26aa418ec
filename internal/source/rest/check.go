package rest

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Check reports everything that keeps a binding from making requests, as a
// [problem.List] with paths below the binding.
func Check(binding *mapping.REST) error {
	if binding == nil {
		return problem.List{{Message: "a REST binding is required"}}
	}
	var problems problem.List
	problems.Add("method", checkMethod(binding.Method))
	problems.Add("path", checkTemplate(binding.Path))
	if !httpguts.ValidHeaderFieldValue(binding.Accept) {
		problems.Addf("accept", "%q is not a valid header value", binding.Accept)
	}
	for _, name := range slices.Sorted(maps.Keys(binding.Headers)) {
		problems.Add("headers."+name, checkHeader(name, binding.Headers[name]))
	}
	variables := Variables(binding.Path)
	for _, name := range variables {
		if pathParameter(binding, name).In == "" {
			problems.Addf("path", "nothing fills {%s}: add a path parameter of that name", name)
		}
	}

	arguments := map[string]bool{}
	claim := func(at, argument string) {
		if argument == "" || arguments[argument] {
			problems.Addf(at, "needs an argument name of its own, not %q", argument)
		}
		arguments[argument] = true
	}
	sent := map[[2]string]bool{}
	for i, p := range binding.Parameters {
		at := fmt.Sprintf("parameters[%d]", i)
		claim(at+".argument", p.Argument)
		problems.Add(at, checkParameter(p, variables))
		wire := [2]string{string(p.In), p.Name}
		if p.In == mapping.InHeader {
			wire[1] = strings.ToLower(p.Name)
		}
		if sent[wire] {
			problems.Addf(at+".name", "the %s parameter %q is listed twice", p.In, p.Name)
		}
		sent[wire] = true
	}
	if body := binding.Body; body != nil {
		problems.Add("body", checkBody(body))
		if body.Argument != "" {
			claim("body.argument", body.Argument)
		}
		for i, f := range body.Fields {
			if f.Argument != "" {
				claim(fmt.Sprintf("body.fields[%d].argument", i), f.Argument)
			}
		}
	}
	return problems.Err()
}

func checkMethod(method string) error {
	switch {
	case !httpguts.ValidHeaderFieldName(method) || method != strings.ToUpper(method):
		return fmt.Errorf("%q is not an HTTP method: use one in upper case, such as GET", method)
	case method == http.MethodTrace:
		return errors.New("TRACE cannot be a tool: its response would show the model the credential")
	case method == http.MethodConnect:
		return errors.New("CONNECT cannot be a tool: it opens a tunnel")
	}
	return nil
}

func checkHeader(name, text string) error {
	switch {
	case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text):
		return errors.New("is not a valid header")
	case names.ReservedHeader(name) && !strings.HasPrefix(strings.ToLower(name), "content-"):
		return errors.New("belongs to HTTP or to the auth profile; remove it")
	case names.MethodOverride(name):
		return checkMethod(strings.ToUpper(text))
	}
	return nil
}

func checkTemplate(template string) error {
	segments, query, _ := strings.Cut(template, "?")
	switch {
	case !strings.HasPrefix(template, "/"):
		return fmt.Errorf("%q must start with /", template)
	case strings.Contains(template, "#"):
		return fmt.Errorf("%q has a fragment, which is never sent: remove it", template)
	case strings.ContainsAny(query, "{}"):
		return fmt.Errorf("%q has a variable in its query: use a query parameter", template)
	}
	for segment := range strings.SplitSeq(segments, "/") {
		if plain, _ := url.PathUnescape(segment); isDotSegment(plain) {
			return fmt.Errorf("%q has a dot segment, which could leave the target's URL", template)
		}
		for more := true; more; {
			var literal, name string
			literal, name, segment, more = cutVariable(segment)
			if strings.ContainsAny(literal+name, "{}") || more && name == "" {
				return fmt.Errorf("%q has a stray brace: write a variable as {name}", template)
			}
		}
	}
	return nil
}

func checkParameter(p mapping.Parameter, variables []string) error {
	var problems problem.List
	switch {
	case p.Name == "":
		problems.Addf("name", "a name is required")
	case p.In == mapping.InPath && !slices.ContainsFunc(variables, func(variable string) bool { return fillsVariable(p, variable) }):
		problems.Addf("name", "the path has no {%s}", p.Name)
	case (p.In == mapping.InHeader || p.In == mapping.InCookie) && !httpguts.ValidHeaderFieldName(p.Name):
		problems.Addf("name", "%q is not a valid %s name", p.Name, p.In)
	case p.In == mapping.InHeader && names.ReservedHeader(p.Name):
		problems.Addf("name", "the header %s cannot be an argument", p.Name)
	}
	if stylesIn(p.In) == nil {
		problems.Addf("in", "%q is not a location: use path, query, header or cookie", p.In)
	} else {
		problems.Add("", checkEncoding(p.Encoding, p.In))
	}
	return problems.Err()
}

func stylesIn(in mapping.Location) []mapping.Style {
	delimited := []mapping.Style{mapping.StyleSpaceDelimited, mapping.StylePipeDelimited, mapping.StyleTabDelimited}
	switch in {
	case mapping.InPath:
		return append(delimited, mapping.StyleSimple, mapping.StyleLabel, mapping.StyleMatrix)
	case mapping.InQuery:
		return append(delimited, mapping.StyleForm, mapping.StyleDeepObject, mapping.StyleSimple)
	case mapping.InHeader:
		return append(delimited, mapping.StyleSimple)
	case mapping.InCookie:
		return []mapping.Style{mapping.StyleForm, mapping.StyleCookie}
	}
	return nil
}

func checkEncoding(enc mapping.Encoding, in mapping.Location) error {
	var problems problem.List
	if styles := stylesIn(in); enc.Style != "" && !slices.Contains(styles, enc.Style) {
		problems.Addf("style", "%q is not a style for a %s: use one of %v", enc.Style, in, styles)
	}
	if !httpguts.ValidHeaderFieldValue(enc.ContentType) {
		problems.Addf("contentType", "%q is not a media type", enc.ContentType)
	}
	return problems.Err()
}

func checkBody(body *mapping.Body) error {
	var problems problem.List
	if body.Binary && body.Argument == "" {
		problems.Addf("argument", "a binary body needs the argument that holds it")
	}
	for i, contentType := range body.ContentTypes {
		at := fmt.Sprintf("contentTypes[%d]", i)
		switch {
		case !validMediaType(contentType):
			problems.Addf(at, "%q is not a media type", contentType)
		case IsRange(contentType):
			if i == 0 && !body.Binary {
				problems.Addf(at, "the default must be one media type, not the range %q", contentType)
			}
		case FormatOf(contentType) == Opaque && body.Argument == "":
			problems.Addf(at, "fields cannot be written as %s: name the argument that holds the body", contentType)
		}
	}
	for i, f := range body.Fields {
		problems.Add(fmt.Sprintf("fields[%d]", i), checkEncoding(f.Encoding, mapping.InQuery))
	}
	return problems.Err()
}

// CheckContentType reports whether a binding's body can be sent as the given
// media type. The empty string, which means the default, always can.
func CheckContentType(binding *mapping.REST, contentType string) error {
	switch {
	case contentType == "":
		return nil
	case binding == nil || binding.Body == nil:
		return errors.New("the endpoint has no request body; remove the content type")
	case !validMediaType(contentType) || IsRange(contentType):
		return fmt.Errorf("%q is not a media type, such as application/json", contentType)
	}
	offered := contentTypes(binding.Body)
	for _, offer := range offered {
		if Essence(offer) == Essence(contentType) {
			return nil
		}
		// A range says nothing of how to write the body, so the format has to stay.
		inRange, _ := path.Match(Essence(offer), Essence(contentType))
		if inRange && (binding.Body.Binary || FormatOf(contentType) == FormatOf(offered[0])) {
			return nil
		}
	}
	return fmt.Errorf("the endpoint's arguments cannot be sent as %s: use %s", contentType, strings.Join(offered, " or "))
}

func validMediaType(s string) bool {
	essence, _, err := mime.ParseMediaType(s)
	return err == nil && strings.Contains(essence, "/") && httpguts.ValidHeaderFieldValue(s)
}
