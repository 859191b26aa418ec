package rest_test

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/rest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func sourceOf(e *mapping.Endpoint, definitions map[string]json.RawMessage) source.Source {
	return rest.NewKind().Open(&mapping.API{Definitions: definitions}).Source(e)
}

func TestARequestThatNamesVeryManyMethodsCountsAsAny(t *testing.T) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://api.test/?_method=a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t", nil)
	require.NoError(t, err)
	methods := sourceOf(&mapping.Endpoint{REST: &mapping.REST{}}, nil).Methods(req)
	assert.Len(t, methods, 17)
	assert.Contains(t, methods, rest.AnyMethod)
}

func TestARequestCountsAsEveryMethodThatItNames(t *testing.T) {
	const multipart = "multipart/form-data; boundary=b"
	for _, c := range []struct{ query, header, contentType, body, want string }{
		{query: "method=PUT&payment_method=card", contentType: "application/json", body: `{"a":{"_method":"PUT"}}`},
		{header: "X-HTTP-Method-Override", want: "DELETE"},
		{header: "x_http_method", want: "DELETE"},
		{header: "X-Method-Override", query: "_method=put", want: "DELETE PUT"},
		{query: "a=1;%5FMETHOD=+delete", want: "DELETE"},
		{query: ".method=PUT,DELETE&_method[]=PATCH&_method=POST", want: "DELETE PATCH PUT"},
		{contentType: form, body: "a=1&_method=DELETE", want: "DELETE"},
		{contentType: "text/plain", body: "_method=DELETE"},
		{contentType: "application/json", body: ` {"\u005fmethod":"DELETE"}`, want: "DELETE"},
		{contentType: multipart, body: "--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE\r\n--b--\r\n", want: "DELETE"},
		{contentType: multipart, body: "--b\r\nbroken", want: rest.AnyMethod},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://api.test/?"+c.query, strings.NewReader(c.body))
		require.NoError(t, err)
		req.Header = http.Header{c.header: {"delete"}, "Content-Type": {c.contentType}}
		assert.Equal(t, strings.Fields("POST "+c.want), sourceOf(&mapping.Endpoint{REST: &mapping.REST{}}, nil).Methods(req), c)
		body, err := io.ReadAll(req.Body)
		require.NoError(t, err)
		assert.Equal(t, c.body, string(body))
	}
}

func TestAnEndpointCountsAsEveryMethodThatItCanName(t *testing.T) {
	const (
		optional = `{"properties":{"m":{"enum":["GET","put"]}}}`
		required = `{"properties":{"m":{"$ref":"#/$defs/Read"}},"required":["m"]}`
		open     = `{"properties":{"m":{"type":"string"}}}`
	)
	definitions := map[string]json.RawMessage{"Read": json.RawMessage(`{"const":"GET"}`)}
	query := []mapping.Parameter{{Argument: "m", Name: "_method", In: "query"}}
	for _, c := range []struct {
		binding    mapping.REST
		input      string
		rule       mapping.Field
		all, meant string
	}{
		{binding: mapping.REST{Method: "POST", Path: "/a?_method=get"}, all: "POST GET", meant: "GET"},
		{binding: mapping.REST{Method: "DELETE", Path: "/a?_method=GET"}, all: "DELETE GET", meant: "DELETE GET"},
		{binding: mapping.REST{Method: "POST", Headers: map[string]string{"X-HTTP-Method": "PUT"}}, all: "POST PUT", meant: "PUT"},
		{binding: mapping.REST{Method: "POST", Parameters: query}, input: optional, all: "POST GET PUT", meant: "GET POST PUT"},
		{binding: mapping.REST{Method: "POST", Parameters: query}, input: required, all: "POST GET", meant: "GET"},
		{binding: mapping.REST{Method: "POST", Parameters: query}, input: `{"properties":{"m":{"enum":["GET",""]}},"required":["m"]}`, all: "POST GET", meant: "GET POST"},
		{binding: mapping.REST{Method: "GET", Parameters: query}, input: open, all: "GET *", meant: "* GET"},
		{binding: mapping.REST{Method: "GET", Parameters: query}, input: open, rule: mapping.Field{Hide: true}, all: "GET", meant: "GET"},
		{binding: mapping.REST{Method: "POST", Parameters: query}, input: open, rule: mapping.Field{Fixed: []byte(`"GET"`)}, all: "POST GET", meant: "GET"},
		{binding: mapping.REST{Method: "POST", Body: &mapping.Body{}}, input: `{"properties":{"_method":{"const":"PUT"}}}`, all: "POST PUT", meant: "POST PUT"},
		{binding: mapping.REST{Method: "POST", Body: &mapping.Body{}}, input: open, all: "POST", meant: "POST"},
	} {
		e := &mapping.Endpoint{REST: &c.binding, Input: json.RawMessage(c.input), Aliases: map[string]string{"m": "_method"}}
		rules := mapping.Rules{Request: map[string]mapping.Field{"_method": c.rule}}
		asked, meant := sourceOf(e, definitions).Overrides(rules)
		assert.Equal(t, strings.Fields(c.all), append([]string{e.REST.Method}, asked...), c)
		assert.Equal(t, strings.Fields(c.meant), meant, c)
	}
}
