package soap_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/soap"
)

func staff(t testing.TB) operation {
	return newOperation(t, holding(
		element("a?", "person"), element("b?", "person"), element("boss?", "boss"), element("name?", soap.String), element("loose?", soap.Any),
	), soap.Types{
		"person": {
			Name: "{urn:t}Person", Derived: map[string]string{"Boss": "boss"},
			Content: new(sequence(element("name?", soap.String), element("age?", soap.Integer), element("peer*", "person"))),
		},
		"boss": {Name: "{urn:t}Boss", Content: new(sequence(element("name?", soap.String), element("level?", soap.Integer)))},
	})
}

func TestADotNetReferenceIsTheObjectItPointsAt(t *testing.T) {
	op := staff(t)
	for content, want := range map[string]string{
		`<a z:Id="1"><age>7</age></a><b z:Ref="1" i:nil="true"/>`:                `{"a":{"age":7},"b":{"age":7}}`,
		`<a z:Ref="i1"/><b z:Id="i1"><age>7</age></b>`:                           `{"a":{"age":7},"b":{"age":7}}`,
		`<a><name z:Id="2">Ann</name></a><name z:Ref="2" i:nil="1"/>`:            `{"a":{"name":"Ann"},"name":"Ann"}`,
		`<boss z:Id="1"><level>3</level></boss><a z:Ref="1"/><loose z:Ref="1"/>`: `{"boss":{"level":3},"a":{"xsiType":"Boss","level":3},"loose":{"level":3}}`,
		// Each parameter is numbered afresh.
		`<a><name z:Id="1">A</name></a><b><name z:Id="1">B</name><peer><name z:Ref="1"/></peer></b>`: `{"a":{"name":"A"},"b":{"name":"B","peer":[{"name":"B"}]}}`,
		`<a z:Id="1"><name>A</name><peer><name>B</name><peer z:Ref="1" i:nil="true"/></peer></a>`:    `{"a":{"name":"A","peer":[{"name":"B","peer":[{"name":"A","#cycle":true}]}]}}`,
		`<a z:Id="1"><peer z:Ref="1"/></a>`: `{"a":{"peer":[{"#cycle":true}]}}`,
	} {
		assert.Equal(t, want, op.read(t, content), content)
	}
}

func TestAnEncodedReferenceIsTheValueItPointsAt(t *testing.T) {
	op := staff(t)
	const enc12 = ` xmlns:c="http://www.w3.org/2003/05/soap-encoding"`
	const enc11 = ` e:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/"`
	for body, want := range map[string]string{
		`<t:op><a href="#p"/><b href="#p"/></t:op><multiRef id="p" xmlns:o="urn:t" i:type="o:Boss"><level href="#n"/></multiRef><multiRef id="n">3</multiRef>`: `{"a":{"xsiType":"Boss","level":3},"b":{"xsiType":"Boss","level":3}}`,
		`<multiRef id="n" i:nil="true"/><otherResponse><name href="#n"/></otherResponse>`:                                                                      `{"name":null}`,
		`<t:op` + enc11 + `><a id="p"><age>7</age></a><b href="#p"/></t:op>`:                                                                                   `{"a":{"age":7},"b":{"age":7}}`,
		`<t:op` + enc12 + `><a c:ref="p"/><b c:id="p"><age>7</age></b></t:op>`:                                                                                 `{"a":{"age":7},"b":{"age":7}}`,
		// In a literal message these are data.
		`<t:op><loose><p id="top">x</p><a href="#top"/><b href="#none"/></loose></t:op>`: `{"loose":{"p":{"@id":"top","#text":"x"},"a":{"@href":"#top"},"b":{"@href":"#none"}}}`,
	} {
		result, _, err := op.decode(t, "text/xml", envelope(body))
		require.NoError(t, err, body)
		assert.Equal(t, want, string(result), body)
	}
}

// doubling returns n people, each of whom refers twice to the one before.
func doubling(n int) string {
	var people strings.Builder
	for i := range n {
		fmt.Fprintf(&people, `<peer z:Id="%d"><peer z:Ref="%d"/><peer z:Ref="%[2]d"/></peer>`, i+1, i)
	}
	return envelope(`<t:op><a><peer z:Id="0"><name>first</name></peer>` + people.String() + `</a></t:op>`)
}

func TestReferencesThatCannotBeWrittenOutAreAnError(t *testing.T) {
	op, chain := staff(t), ""
	for i := range 300 {
		chain += fmt.Sprintf(`<r id="%d"><peer href="#%d"/></r>`, i, i+1)
	}
	for response, want := range map[string]string{
		envelope(`<t:op><a z:Ref="1" i:nil="true"/></t:op>`):                    "does not hold",
		envelope(`<t:op><a z:Id="1" z:Ref="1"/></t:op>`):                        "does not hold",
		envelope(`<t:op e:encodingStyle="urn:e"><name href="#lost"/></t:op>`):   "does not hold",
		envelope(`<t:op><a href="#0"/></t:op>` + chain + `<r id="300">end</r>`): "more than 256 deep",
		doubling(60): "more than 16 MiB",
	} {
		_, _, err := op.decode(t, "text/xml", response)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatReferencesAddIsReserved(t *testing.T) {
	op, memory := staff(t), &budget{limit: 1 << 30}
	response, err := op.Decode(t.Context(), op.SOAP, replyOf("text/xml", doubling(12)), memory)
	require.NoError(t, err)
	assert.Greater(t, memory.most, 2*int64(len(response.Result)))

	_, err = op.Decode(t.Context(), op.SOAP, replyOf("text/xml", doubling(12)), &budget{limit: 100_000})
	assert.ErrorIs(t, err, errNoRoom)
}

func TestAGraphInWhichAllReferToAllIsRead(t *testing.T) {
	const people = 30
	var peers, graph strings.Builder
	for i := range people {
		fmt.Fprintf(&peers, `<peer href="#%d"/>`, i)
	}
	for i := range people {
		fmt.Fprintf(&graph, `<r id="%d"><age>%[1]d</age>%s</r>`, i, &peers)
	}
	result, _, err := staff(t).decode(t, "text/xml", envelope(`<t:op><a href="#0"/></t:op>`+graph.String()))
	require.NoError(t, err)
	for i := range people {
		assert.Contains(t, string(result), fmt.Sprintf(`{"age":%d,"peer":[`, i))
	}
}
