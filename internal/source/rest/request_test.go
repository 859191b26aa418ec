package rest_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func build(t testing.TB, binding *mapping.REST, args string) (*http.Request, error) {
	t.Helper()
	require.NoError(t, rest.Check(binding))
	return rest.NewRequest(t.Context(), &url.URL{Scheme: "http", Host: "api.test"}, &mapping.Endpoint{REST: binding}, "", json.RawMessage(args))
}

// one binds the argument "arg" to the parameter "p".
func one(in mapping.Location, enc mapping.Encoding) *mapping.REST {
	binding := &mapping.REST{Method: "GET", Path: "/", Parameters: []mapping.Parameter{{Argument: "arg", Name: "p", In: in, Encoding: enc}}}
	if in == mapping.InPath {
		binding.Path = "/{p}"
	}
	return binding
}

func written(t *testing.T, in mapping.Location, enc mapping.Encoding, value string) string {
	t.Helper()
	req, err := build(t, one(in, enc), `{"arg": `+value+` }`)
	require.NoError(t, err)
	return req.URL.EscapedPath()[1:] + req.URL.RawQuery + req.Header.Get("P") + req.Header.Get("Cookie")
}

func TestEveryStyleWritesScalarsArraysAndObjects(t *testing.T) {
	for _, c := range []struct {
		in                    mapping.Location
		style                 mapping.Style
		explode               bool
		scalar, array, object string
	}{
		{"path", "simple", false, "a", "a,b", "x,1,y,2"},
		{"path", "simple", true, "a", "a,b", "x=1,y=2"},
		{"path", "label", false, ".a", ".a,b", ".x,1,y,2"},
		{"path", "label", true, ".a", ".a.b", ".x=1.y=2"},
		{"path", "matrix", false, ";p=a", ";p=a,b", ";p=x,1,y,2"},
		{"path", "matrix", true, ";p=a", ";p=a;p=b", ";x=1;y=2"},
		{"path", "pipeDelimited", false, "a", "a%7Cb", "x%7C1%7Cy%7C2"},
		{"query", "form", false, "p=a", "p=a,b", "p=x,1,y,2"},
		{"query", "form", true, "p=a", "p=a&p=b", "x=1&y=2"},
		{"query", "spaceDelimited", false, "p=a", "p=a%20b", "p=x%201%20y%202"},
		{"query", "pipeDelimited", false, "p=a", "p=a%7Cb", "p=x%7C1%7Cy%7C2"},
		{"query", "deepObject", true, "p=a", "p%5B0%5D=a&p%5B1%5D=b", "p%5Bx%5D=1&p%5By%5D=2"},
		{"header", "simple", false, "a", "a,b", "x,1,y,2"},
		{"header", "simple", true, "a", "a,b", "x=1,y=2"},
		{"cookie", "form", false, "p=a", "p=a,b", "p=x,1,y,2"},
		{"cookie", "cookie", true, "p=a", "p=a; p=b", "x=1; y=2"},
	} {
		enc := mapping.Encoding{Style: c.style, Explode: c.explode}
		assert.Equal(t, c.scalar, written(t, c.in, enc, `"a"`), c)
		assert.Equal(t, c.array, written(t, c.in, enc, `[ "a", "b" ]`), c)
		assert.Equal(t, c.object, written(t, c.in, enc, `{"x":1, "y":2}`), c)
	}
}

func TestValuesStayValuesAndKeepTheirDigits(t *testing.T) {
	for _, c := range []struct {
		in          mapping.Location
		enc         mapping.Encoding
		value, want string
	}{
		{in: "path", value: `"a/b?x=1 #%2F;é"`, want: "a%2Fb%3Fx%3D1%20%23%252F%3B%C3%A9"},
		{in: "path", value: `9007199254740993`, want: "9007199254740993"},
		{in: "query", value: `[19.90, 1700000000000, "a,b&c=d+"]`, want: "p=19.90,1700000000000,a%2Cb%26c%3Dd%2B"},
		{in: "query", value: `""`, want: "p="},
		{in: "query", enc: mapping.Encoding{ContentType: "application/json"}, value: `null`, want: "p=null"},
		{in: "query", enc: mapping.Encoding{ContentType: "application/json"}, value: `[]`, want: "p=%5B%5D"},
		{in: "query", enc: mapping.Encoding{AllowReserved: true}, value: `"a/b:%2F&c#%"`, want: "p=a/b:%2F%26c%23%25"},
		{in: "cookie", value: `"a; admin=1"`, want: "p=a%3B%20admin%3D1"},
		{in: "header", value: `"\"tag\""`, want: `"tag"`},
		{in: "header", enc: mapping.Encoding{ContentType: "application/json"}, value: "{\n\"a\": 1.0\n}", want: `{"a":1.0}`},
	} {
		assert.Equal(t, c.want, written(t, c.in, c.enc, c.value), c.value)
	}
}

func TestValuesThatWouldChangeTheRequestAreTheCallersFault(t *testing.T) {
	posing := one("query", mapping.Encoding{Explode: true})
	posing.Path = "/?beta=true"
	posing.Parameters = append(posing.Parameters, mapping.Parameter{Argument: "org", Name: "org", In: "query"})
	for _, c := range []struct {
		binding *mapping.REST
		values  []string
	}{
		{one("path", mapping.Encoding{}), []string{`".."`, `"."`, `""`, `null`, `[]`, `[".."]`}},
		{one("path", mapping.Encoding{Style: "label"}), []string{`"."`, `""`}},
		{one("header", mapping.Encoding{}), []string{`"a\r\nHost: b"`, `["a,b"]`}},
		{one("cookie", mapping.Encoding{Style: "cookie"}), []string{`"a; b=c"`}},
		{one("query", mapping.Encoding{Style: "spaceDelimited"}), []string{`["a b"]`}},
		{one("query", mapping.Encoding{Style: "deepObject"}), []string{`{"a][b":1}`}},
		{posing, []string{`{"org":"other"}`, `{"beta":false}`}},
		{post(mapping.Body{Argument: "arg", Binary: true}), []string{`"not base64!"`}},
		{post(mapping.Body{Fields: []mapping.BodyField{{Name: "arg", Argument: "body_arg"}}}), []string{`1`}},
		{post(mapping.Body{ContentTypes: []string{form}, Fields: []mapping.BodyField{
			{Name: "arg", Encoding: mapping.Encoding{Style: "form", Explode: true}}, {Name: "org"},
		}}), []string{`{"org":1}`}},
	} {
		for _, value := range c.values {
			_, err := build(t, c.binding, `{"arg":`+value+`}`)
			var problems problem.List
			require.ErrorAs(t, err, &problems, value)
			require.Len(t, problems, 1, value)
			assert.Equal(t, "arg", problems[0].Path)
		}
	}
}

func refused(t *testing.T, binding *mapping.REST, value, message string) {
	t.Helper()
	_, err := build(t, binding, `{"arg":`+value+`}`)
	var problems problem.List
	if assert.ErrorAs(t, err, &problems, "%s in %+v %+v", value, binding, binding.Body) {
		assert.Equal(t, "arg", problems[0].Path)
		assert.Regexp(t, message, problems[0].Message)
	}
}

func TestWhatAStyleCannotSayIsRefusedAndNeverDropped(t *testing.T) {
	const multipart = "multipart/form-data"
	styles := map[mapping.Location][]mapping.Style{
		"path":   {"simple", "label", "matrix"},
		"query":  {"form", "simple", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"},
		"header": {"simple"},
		"cookie": {"form", "cookie"},
	}
	for in, styles := range styles {
		for _, style := range styles {
			for _, enc := range []mapping.Encoding{{Style: style}, {Style: style, Explode: true}} {
				for _, value := range []string{`null`, `[]`, `{ }`, `[null]`, `["a",null]`, `{"a":1,"b":null}`} {
					refused(t, one(in, enc), value, "no way to say|must have a value")
					for _, contentType := range []string{form, multipart} {
						if in == "query" {
							body := mapping.Body{ContentTypes: []string{contentType}, Fields: []mapping.BodyField{{Name: "arg", Encoding: enc}}}
							refused(t, post(body), value, "no way to say")
						}
					}
				}
			}
		}
	}
	refused(t, one("query", mapping.Encoding{Explode: true}), `{"a":1,"b":[]}`, "empty")
	refused(t, one("query", mapping.Encoding{Style: "deepObject"}), `{"a":1,"b":{"c":{}}}`, "empty")
	for _, contentType := range []string{form, multipart} {
		for _, value := range []string{`null`, `[]`, `["a",null]`} {
			refused(t, post(mapping.Body{ContentTypes: []string{contentType}}), value, "no way to say")
			refused(t, post(mapping.Body{ContentTypes: []string{contentType}, Fields: []mapping.BodyField{{Name: "arg", Binary: true}}}), strings.Replace(value, "a", "", 1), "no way to say")
			refused(t, post(mapping.Body{ContentTypes: []string{contentType}, Argument: "arg"}), `{"a":`+value+`}`, "no way to say")
		}
	}
	refused(t, post(mapping.Body{ContentTypes: []string{"text/plain"}, Argument: "arg"}), `null`, "null")
	refused(t, post(mapping.Body{Argument: "arg", Binary: true}), `null`, "null")
}

func TestOnlyADeclaredArgumentChoosesTheMethod(t *testing.T) {
	exploded := mapping.Encoding{Style: "form", Explode: true}
	for _, binding := range []*mapping.REST{
		one("query", exploded),
		post(mapping.Body{Argument: "arg"}),
		post(mapping.Body{Argument: "arg", ContentTypes: []string{form}}),
		post(mapping.Body{ContentTypes: []string{form}, Fields: []mapping.BodyField{{Name: "arg", Encoding: exploded}}}),
	} {
		refused(t, binding, `{"_Method":"DELETE"}`, "the request's method")
	}
	_, err := build(t, post(mapping.Body{ContentTypes: []string{form}}), `{"_method":"DELETE"}`)
	assert.ErrorContains(t, err, "_method: is not allowed")
}

func TestAnArgumentWithNoPlaceIsNotSilentlyDropped(t *testing.T) {
	_, err := build(t, one("query", mapping.Encoding{}), `{"other":1}`)
	assert.ErrorContains(t, err, `no place for the argument "other"`)
}

const form = "application/x-www-form-urlencoded"

func post(body mapping.Body) *mapping.REST {
	return &mapping.REST{Method: "POST", Path: "/", Body: &body}
}

func TestBodiesAreEncodedAsDeclaredAndCanBeSentAgain(t *testing.T) {
	for _, c := range []struct {
		body                    mapping.Body
		args, contentType, want string
	}{
		{mapping.Body{}, `{"a":19.90,"b":null,"c\"":[9007199254740993]}`, "application/json", `{"a":19.90,"b":null,"c\"":[9007199254740993]}`},
		{mapping.Body{}, `{}`, "", ""},
		{mapping.Body{Required: true}, `{}`, "application/json", "{}"},
		{mapping.Body{Argument: "body"}, `{"body":"a"}`, "application/json", `"a"`},
		{mapping.Body{ContentTypes: []string{form}}, `{"a":["x y","&"],"b":{},"c":1.0}`, form, "a=x%20y&a=%26&b=%7B%7D&c=1.0"},
		{mapping.Body{ContentTypes: []string{form}, Argument: "body"}, `{"body":{"a":1}}`, form, "a=1"},
		{mapping.Body{ContentTypes: []string{"text/plain"}, Argument: "body"}, `{"body":"é"}`, "text/plain; charset=utf-8", "é"},
		{mapping.Body{ContentTypes: []string{"image/*"}, Argument: "body", Binary: true}, `{"body":"R0lGODlh"}`, "image/gif", "GIF89a"},
	} {
		req, err := build(t, post(c.body), c.args)
		require.NoError(t, err)
		assert.Equal(t, c.contentType, req.Header.Get("Content-Type"), c.args)
		again, err := req.GetBody()
		require.NoError(t, err)
		for _, r := range []io.Reader{req.Body, again} {
			got, err := io.ReadAll(r)
			require.NoError(t, err)
			assert.Equal(t, c.want, string(got))
		}
	}
}

func TestAServerReadsAMultipartCallBelowItsBasePath(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/v%2F2/caf%C3%A9/a%2Fb?key=1&beta=true", r.RequestURI)
		file, header, err := r.FormFile("file")
		if !assert.NoError(t, err) {
			return
		}
		assert.Equal(t, "image/png", header.Header.Get("Content-Type"))
		assert.Equal(t, map[string][]string{"tags": {"a", "b"}, "meta": {`{"n":1.0}`}, "x%22%0A": {"1"}}, r.MultipartForm.Value)
		_, err = io.Copy(w, file)
		assert.NoError(t, err)
	}))
	defer server.Close()
	base, err := url.Parse(server.URL + "/v%2F2/?key=1")
	require.NoError(t, err)

	req, err := rest.NewRequest(t.Context(), base, &mapping.Endpoint{REST: &mapping.REST{
		Method: "POST", Path: "/café/{id}?beta=true",
		Parameters: []mapping.Parameter{{Argument: "id", Name: "id", In: "path"}},
		Body: &mapping.Body{
			ContentTypes: []string{"application/json", "multipart/form-data"},
			Fields:       []mapping.BodyField{{Name: "file", Binary: true, Encoding: mapping.Encoding{ContentType: "image/png"}}},
		},
	}}, "multipart/form-data", json.RawMessage(`{"id":"a/b","file":"AP8=","tags":["a","b"],"meta":{"n":1.0},"x\"\n":1}`))
	require.NoError(t, err)
	resp, err := server.Client().Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	echoed, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	assert.Equal(t, []byte{0, 0xff}, echoed)
}

func TestCheckNamesEveryFaultOfABinding(t *testing.T) {
	var problems problem.List
	require.ErrorAs(t, rest.Check(&mapping.REST{
		Method: "get", Path: "/../{id}",
		Parameters: []mapping.Parameter{
			{Argument: "a", Name: "other", In: "path"},
			{Argument: "a", Name: "Authorization", In: "header"},
			{Argument: "b", Name: "bad name", In: "header", Encoding: mapping.Encoding{Style: "matrix"}},
			{Argument: "c", Name: "c", In: "body"},
		},
		Body: &mapping.Body{Binary: true, ContentTypes: []string{"text/xml", "json"}},
	}), &problems)
	var paths []string
	for _, p := range problems {
		paths = append(paths, p.Path)
	}
	assert.Equal(t, strings.Fields(`method path path parameters[0].name parameters[1].argument parameters[1].name
		parameters[2].name parameters[2].style parameters[3].in body.argument body.contentTypes[0] body.contentTypes[1]`), paths)

	for _, path := range []string{"", "a", "/{a", "/a}", "/{}", "/a#b", "/%2e%2e", "/a?b={c}"} {
		assert.Error(t, rest.Check(&mapping.REST{Method: "GET", Path: path}), path)
	}
}

func TestAContentTypeMustSuitTheArguments(t *testing.T) {
	binding := post(mapping.Body{ContentTypes: []string{"application/json", form, "*/*"}})
	for _, ok := range []string{"", form, "Application/JSON; charset=utf-8", "application/merge-patch+json"} {
		assert.NoError(t, rest.CheckContentType(binding, ok), ok)
	}
	for _, bad := range []string{"text/xml", "*/*", "json", "application/json\r\n"} {
		assert.Error(t, rest.CheckContentType(binding, bad), bad)
	}
	assert.ErrorContains(t, rest.CheckContentType(one("query", mapping.Encoding{}), form), "no request body")
}

func BenchmarkNewRequest(b *testing.B) {
	binding := post(mapping.Body{})
	binding.Path = "/users/{id}"
	binding.Parameters = []mapping.Parameter{{Argument: "id", Name: "id", In: "path"}, {Argument: "tags", Name: "tags", In: "query"}}
	base := &url.URL{Scheme: "http", Host: "api.test", Path: "/v2"}
	args := json.RawMessage(`{"id":42,"tags":["a","b"],"name":"A name","address":{"city":"A city","zip":"12345"}}`)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := rest.NewRequest(b.Context(), base, &mapping.Endpoint{REST: binding}, "", args); err != nil {
			b.Fatal(err)
		}
	}
}
