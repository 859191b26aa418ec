package soap_test

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/soap"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func TestArgumentsBecomeXML(t *testing.T) {
	op := everything(t)
	for arguments, want := range map[string]string{
		`{"flag":true,"text":"a"}`:                  `<text>a</text><flag>true</flag>`,
		`{"text":"<a>&]]>\r"}`:                      `<text>&lt;a&gt;&amp;]]&gt;&#xD;</text>`,
		`{"count":9007199254740993,"price":19.90}`:  `<count>9007199254740993</count><price>19.90</price>`,
		`{"count":1.0e3,"price":-15e-3}`:            `<count>1000</count><price>-0.015</price>`,
		`{"count":2.0,"price":1.25E1,"ratio":1e30}`: `<count>2</count><price>12.5</price><ratio>1e30</ratio>`,
		`{}`:                                     ``,
		`{"nillable":null}`:                      `<nillable xsi:nil="true"></nillable>`,
		`{"nillable":""}`:                        `<nillable></nillable>`,
		`{"tag":["a","b"],"sizes":[]}`:           `<tag>a</tag><tag>b</tag><sizes></sizes>`,
		`{"sizes":[1,2]}`:                        `<sizes>1 2</sizes>`,
		`{"code":"{urn:t}Red"}`:                  `<code>ns1:Red</code>`,
		`{"money":{"value":5,"currency":"\"<"}}`: `<money currency="&#34;&lt;">5</money>`,
		`{"pet":{"barks":true,"xsiType":"Dog","name":"Rex"}}`: `<pet xsi:type="ns1:Dog"><name>Rex</name><barks>true</barks></pet>`,
		`{"loose":{"row":[{"@id":1,"#text":"a"},"b"]}}`:       `<loose><row id="1">a</row><row>b</row></loose>`,
		`{"open":{"Name":"a","{urn:o}x":{"y":1},"id":7}}`:     `<open><id>7</id><ns1:Name>a</ns1:Name><ns2:x><ns2:y>1</ns2:y></ns2:x></open>`,
		`{"either":{"b":"2"}}`:                                `<either><b>2</b></either>`,
		`{"either":{"b":"2","a":"1"}}`:                        `<either><a>1</a><b>2</b></either>`,
		`{"pairs":{"v":[1,2],"k":["a","b"]}}`:                 `<pairs><k>a</k><v>1</v><k>b</k><v>2</v></pairs>`,
	} {
		got, err := op.write(t, arguments)
		require.NoError(t, err, arguments)
		assert.Equal(t, want, got, arguments)
	}
}

func TestWhatXMLCannotCarryIsRefusedByItsPath(t *testing.T) {
	op := everything(t)
	for arguments, want := range map[string][]string{
		`{"tag":["a","\u0000"]}`:                      {"tag[1]"},
		`{"price":1e999999}`:                          {"price"},
		`{"notes":{"k":["a","b"],"note":["whose?"]}}`: {"notes.note"},
		`{"text":null}`:                               {"text"},
		`{"code":"a b"}`:                              {"code"},
		`{"either":{"b":"2","c":"3"}}`:                {"either.c"},
		`{"either":{}}`:                               {"either.a", "either.b", "either.c"},
		`{"pairs":{"k":["a","b"],"v":[1]}}`:           {"pairs.v"},
		`{"pet":{"name":"Tom","xsiType":"Cat"}}`:      {"pet.xsiType"},
		`{"pet":{"name":"Tom","barks":true}}`:         {"pet.barks"},
		`{"loose":{"a><b":1}}`:                        {"loose.a><b"},
		`{"loose":{"@xmlns":"urn:o"}}`:                {"loose.@xmlns"},
		`{"loose":{"@a":1,"@{}a":2}}`:                 {"loose.@{}a"},
		`{"loose":{"a":[[1]]}}`:                       {"loose.a[0]"},
		`{"open":{"{}id":"unchecked"}}`:               {"open.{}id"},
	} {
		_, err := op.write(t, arguments)
		var problems problem.List
		require.ErrorAs(t, err, &problems, arguments)
		var paths []string
		for _, p := range problems {
			paths = append(paths, p.Path)
		}
		assert.Equal(t, want, paths, arguments)
	}
}

func TestSmallArgumentsCannotMakeAHugeEnvelope(t *testing.T) {
	for length, want := range map[int]string{600: "more than 512 bytes", 500: "would exceed 32 MiB"} {
		_, err := everything(t).write(t, `{"loose":{"`+strings.Repeat("a", length)+`":[`+strings.Repeat("1,", 35_000)+`1]}}`)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheVersionDecidesEnvelopeMediaTypeAndAction(t *testing.T) {
	for version, want := range map[string]struct {
		namespace, contentType string
		action                 []string
	}{
		"1.1": {"http://schemas.xmlsoap.org/soap/envelope/", "text/xml; charset=utf-8", []string{`"urn:do"`}},
		"1.2": {"http://www.w3.org/2003/05/soap-envelope", `application/soap+xml; charset=utf-8; action="urn:do"`, nil},
	} {
		op := everything(t)
		op.Version, op.Action = version, "urn:do"
		req, err := op.NewRequest(t.Context(), target, op.SOAP, nil, nil)
		require.NoError(t, err)
		body, err := io.ReadAll(req.Body)
		require.NoError(t, err)
		assert.Contains(t, string(body), `xmlns:soap="`+want.namespace+`"`)
		assert.Equal(t, want.contentType, req.Header.Get("Content-Type"))
		assert.Equal(t, want.action, map[string][]string(req.Header)["SOAPAction"])
	}
}

func TestADamagedModelIsRefused(t *testing.T) {
	for want, op := range map[string]operation{
		`the type "gone" of a is missing`: newOperation(t, holding(element("a", "gone")), nil),
		`"a b" is not an XML name`:        newOperation(t, holding(element("a b", soap.String)), nil),
		`it is null`:                      newOperation(t, nil, nil),
	} {
		assert.ErrorContains(t, op.Check(op.SOAP), want)
	}
}

// Whatever is written is well-formed, and reads back.
func FuzzRequest(f *testing.F) {
	f.Add(`{"text":"<","loose":{"@a":1,"b":[{"#text":"c"}]},"open":{"{urn:o}x":null},"price":1e3,"code":"{urn:c}d"}`)
	op := everything(f)
	f.Fuzz(func(t *testing.T, arguments string) {
		req, err := op.NewRequest(t.Context(), target, op.SOAP, json.RawMessage(arguments), nil)
		if err != nil || len(arguments) > 1000 {
			return
		}
		body, err := io.ReadAll(req.Body)
		require.NoError(t, err)
		result, _, err := op.decode(t, req.Header.Get("Content-Type"), string(body))
		require.NoError(t, err, "%s", body)
		require.True(t, json.Valid(result), "%s", result)
	})
}
