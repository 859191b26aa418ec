package soap_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

var target = &url.URL{Scheme: "http", Host: "service.test", Path: "/soap"}

// An operation sends and receives {urn:t}op, of the type "op".
type operation struct {
	*soap.Codec
	*mapping.SOAP
}

func newOperation(t testing.TB, op *soap.Type, others soap.Types) operation {
	t.Helper()
	types := soap.Types{"op": op}
	maps.Copy(types, others)
	message := soap.Message{Wrapper: "{urn:t}op", Type: "op"}
	layout := soap.Layout{Request: message, Response: &message}
	return operation{soap.NewCodec(encode(t, types)), &mapping.SOAP{Version: "1.1", Layout: encode(t, layout)}}
}

// write returns the content of the wrapper element.
func (o operation) write(t testing.TB, arguments string) (string, error) {
	t.Helper()
	req, err := o.NewRequest(t.Context(), target, o.SOAP, json.RawMessage(arguments), nil)
	if err != nil {
		return "", err
	}
	envelope, err := io.ReadAll(req.Body)
	require.NoError(t, err)
	_, content, _ := strings.Cut(string(envelope), "<ns1:op>")
	content, _, _ = strings.Cut(content, "</ns1:op>")
	return content, nil
}

// read decodes the content of the wrapper element.
func (o operation) read(t testing.TB, content string) string {
	t.Helper()
	result, fault, err := o.decode(t, "text/xml", envelope(`<t:op>`+content+`</t:op>`))
	require.NoError(t, err)
	require.Nil(t, fault)
	return string(result)
}

func (o operation) decode(t testing.TB, contentType, body string) (json.RawMessage, *soap.Fault, error) {
	response, err := o.Decode(t.Context(), o.SOAP, replyOf(contentType, body), &budget{limit: math.MaxInt64})
	return response.Result, response.Fault, err
}

func replyOf(contentType, body string) *source.Reply {
	return &source.Reply{Header: http.Header{"Content-Type": {contentType}}, Body: []byte(body)}
}

var errNoRoom = errors.New("no room")

// A budget is memory that notes the most that was reserved.
type budget struct{ limit, most int64 }

func (b *budget) Reserve(_ context.Context, bytes int64) error {
	if b.most = max(b.most, bytes); bytes > b.limit {
		return errNoRoom
	}
	return nil
}

func envelope(body string) string {
	return `<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/" xmlns:t="urn:t" ` +
		`xmlns:z="http://schemas.microsoft.com/2003/10/Serialization/" ` +
		`xmlns:i="http://www.w3.org/2001/XMLSchema-instance" xmlns:x="http://www.w3.org/2001/XMLSchema"><e:Body>` + body + `</e:Body></e:Envelope>`
}

func encode[T any](t testing.TB, value T) json.RawMessage {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return data
}

// element makes a particle from a name, which may end in ? or * as in a DTD.
func element[ID ~string](name string, id ID) soap.Particle {
	bare := strings.TrimRight(name, "?*")
	p := soap.Particle{Min: 1, Max: 1, Element: &soap.Element{Member: bare, Name: soap.Name(bare), Type: string(id), Nillable: bare == "nillable"}}
	if bare != name {
		p.Min = 0
	}
	if strings.HasSuffix(name, "*") {
		p.Max, p.Element.Repeated = soap.Unbounded, true
	}
	return p
}

func sequence(parts ...soap.Particle) soap.Particle {
	return soap.Particle{Min: 1, Max: 1, Sequence: parts}
}

func choice(parts ...soap.Particle) soap.Particle {
	return soap.Particle{Min: 1, Max: 1, Choice: parts}
}

func repeating(group soap.Particle) soap.Particle {
	group.Max = soap.Unbounded
	for _, part := range append(group.Sequence, group.Choice...) {
		part.Element.Repeated = true
	}
	return group
}

func holding(parts ...soap.Particle) *soap.Type { return &soap.Type{Content: new(sequence(parts...))} }

// everything has a member for each feature of the model.
func everything(t testing.TB) operation {
	return newOperation(t, holding(
		element("text?", soap.String), element("count?", soap.Integer), element("price?", soap.Decimal),
		element("ratio?", soap.Float), element("flag?", soap.Boolean), element("code?", soap.QName),
		element("nillable?", soap.String), element("tag*", soap.String), element("sizes?", "sizes"),
		element("money?", "money"), element("pet?", "pet"), element("loose?", soap.Any), element("open?", "open"),
		element("either?", "either"), element("pairs?", "pairs"), element("notes?", "notes"),
	), soap.Types{
		"sizes": {Value: soap.Integer, List: true},
		"money": {Value: soap.Decimal, Text: "value", Attributes: []soap.Attribute{{Member: "currency", Name: "currency", Type: "string"}}},
		"pet":   {Name: "{urn:t}Pet", Content: new(element("name", soap.String)), Derived: map[string]string{"Dog": "dog"}},
		"dog":   {Name: "{urn:t}Dog", Content: new(sequence(element("name", soap.String), element("barks", soap.Boolean)))},
		"open":  holding(element("id?", soap.Integer), soap.Particle{Max: soap.Unbounded, Wildcard: &soap.Wildcard{Namespace: "urn:t"}}),
		"either": holding(choice(
			sequence(element("a", soap.String), element("b", soap.String)), element("b", soap.String), element("c", soap.String))),
		"notes": holding(repeating(sequence(element("k", soap.String), element("note?", soap.String)))),
		"taxed": holding(soap.Particle{Max: 1, Element: &soap.Element{Member: "tax_id", Name: "tax.id", Type: "string"}}),
		"pairs": holding(repeating(sequence(element("k", soap.String), element("v", soap.Integer)))),
	})
}
