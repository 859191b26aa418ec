package soap_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/soap"
)

const related = `multipart/related; boundary=b`

// multipart joins parts, each of header lines, an empty line and content.
func multipart(parts ...string) string {
	return "--b\r\n" + strings.Join(parts, "\r\n--b\r\n") + "\r\n--b--\r\n"
}

func root(content string) string {
	return "Content-ID: <root>\r\n\r\n" + envelope(`<t:op xmlns:o="http://www.w3.org/2004/08/xop/include">`+content+`</t:op>`)
}

func papers(t testing.TB) operation {
	return newOperation(t, holding(
		element("slip*", soap.String), element("data?", "data"), element("hex?", "hex"), element("ref?", "ref"),
		element("file?", "file"), element("loose?", soap.Any),
	), soap.Types{
		"data": {Value: soap.Base64}, "hex": {Value: soap.Hex}, "ref": {Value: soap.SwaRef},
		"file": {Value: soap.Base64, Text: "value", Attributes: []soap.Attribute{
			{Member: "name", Name: "name", Type: "string"}, {Member: "preview", Name: "preview", Type: "ref"},
		}},
	})
}

func TestAnAttachmentStandsWhereItIsReferredTo(t *testing.T) {
	op := papers(t)
	const binary = "Content-ID: <a@b>\r\nContent-Location: scans/1.bin\r\n\r\n\x00\xff"
	const latin1 = "Content-ID: <a@b>\r\nContent-Type: text/plain; charset=ISO-8859-1\r\nContent-Transfer-Encoding: Quoted-Printable\r\n\r\nM=FC=\r\nller  x"
	for _, c := range []struct{ content, part, want string }{
		{`<slip href="cid:a@b"/>`, binary, `{"slip":["AP8="]}`},
		{`<slip href="CID:a%40b"/><slip href="a@b"/>`, binary, `{"slip":["AP8=","AP8="]}`},
		{`<slip href="scans/1.bin"/><slip href="thismessage:/scans/1.bin"/>`, binary, `{"slip":["AP8=","AP8="]}`},
		{`<slip> <o:Include href="cid:a%40b"/> </slip>`, binary, `{"slip":["AP8="]}`},
		{`<slip href="cid:a%40b"/>`, "Content-ID: <a%40b>\r\nContent-Transfer-Encoding: BASE64\r\n\r\nAP\r\n8= ", `{"slip":["AP8="]}`},
		{`<data href="cid:a"/>`, "Content-ID: <a>\r\nContent-Transfer-Encoding: base64\r\n\r\nAA==\r\n/w==", `{"data":"AP8="}`},
		{`<slip href="cid:a"/>`, "Content-ID: <a>\r\nContent-Type: text/plain; name=a b.txt; charset=ISO-8859-1\r\n\r\n\xe9", `{"slip":["é"]}`},
		{`<slip href="cid:a@b">scan</slip>`, binary, `{"slip":[{"@href":"AP8=","#text":"scan"}]}`},
		{`<slip href="cid:a@b" i:nil="true"/>`, binary, `{"slip":[{"@href":"AP8=","xsiNil":true}]}`},
		{`<ref> cid:a@b </ref><hex href="cid:a@b"/>`, binary, `{"ref":"AP8=","hex":"00ff"}`},
		{`<slip>cid:a@b</slip><slip>cid:other</slip>`, binary, `{"slip":["AP8=","cid:other"]}`},
		{`<slip>cid:a@b</slip><data href="cid:a@b"/>`, binary, `{"slip":["cid:a@b"],"data":"AP8="}`},
		{`<file name="n" preview="cid:a@b"><o:Include href="cid:a@b"/></file>`, binary, `{"file":{"name":"n","preview":"AP8=","value":"AP8="}}`},
		{`<loose><a href="cid:a@b"/><b n="1" href="cid:a@b"/></loose>`, binary, `{"loose":{"a":"AP8=","b":{"@n":"1","#text":"AP8="}}}`},
		{`<slip href="cid:a@b"/><ref>cid:a@b</ref><data href="cid:a@b"/>`, latin1, `{"slip":["Müller  x"],"ref":"Müller  x","data":"TfxsbGVyICB4"}`},
		{`<slip><o:Include href="cid:a@b"/></slip>`, latin1, `{"slip":["TfxsbGVyICB4"]}`},
		{`<slip>none</slip>`, binary, `{"slip":["none"],"#attachments":[{"contentId":"a@b","contentType":"application/octet-stream","base64":"AP8="}]}`},
	} {
		for contentType, body := range map[string]string{
			related:                      multipart(root(c.content), c.part),
			related + `; start="<root>"`: multipart(c.part, root(c.content)),
			related + `; type=text/xml; start=<root>`: multipart(c.part, root(c.content)),
		} {
			result, _, err := op.decode(t, contentType, body)
			require.NoError(t, err, c.content)
			assert.Equal(t, c.want, string(result), c.content)
		}
	}
}

func TestAnHrefToElsewhereIsKeptAndNotFetched(t *testing.T) {
	assert.JSONEq(t, `{"slip":[{"@href":"https://files.test/1"}]}`, papers(t).read(t, `<slip href="https://files.test/1"/>`))
}

func TestTheEnvelopeIsDecodedAsItsPartSays(t *testing.T) {
	text := base64.StdEncoding.EncodeToString([]byte(envelope("<t:op><slip>\xe9</slip></t:op>")))
	result, _, err := papers(t).decode(t, related, multipart("Content-Type: text/xml; charset=ISO-8859-1\r\nContent-Transfer-Encoding: base64\r\n\r\n"+text))
	require.NoError(t, err)
	assert.JSONEq(t, `{"slip":["é"]}`, string(result))
}

func TestAnAttachmentThatCannotBeHadIsAnError(t *testing.T) {
	op := papers(t)
	for _, content := range []string{
		`<slip href="cid:lost"/>`, `<ref>cid:lost</ref>`, `<data>cid:lost</data>`,
		`<file href="cid:lost"/>`, `<file preview="cid:lost"/>`, `<data><o:Include href="cid:lost"/></data>`, `<data><o:Include/></data>`,
	} {
		_, _, err := op.decode(t, related, multipart(root(content), "Content-ID: <a>\r\n\r\nx"))
		require.ErrorContains(t, err, "attachment that is missing", content)
		_, bare, _ := strings.Cut(root(content), "\r\n\r\n")
		_, _, err = op.decode(t, "text/xml", bare)
		require.ErrorContains(t, err, "attachment that is missing", content)
	}
	slip := root(`<slip href="cid:a"/>`)
	for _, c := range []struct{ contentType, body, want string }{
		{related, multipart(slip, "Content-ID: <a>\r\nContent-Transfer-Encoding: x-uuencode\r\n\r\nx"), "not known"},
		{related, multipart(slip, "Content-ID: <a>\r\nContent-Encoding: br\r\n\r\nx"), "not known"},
		{related, multipart(slip, "Content-ID: <a>\r\nContent-Transfer-Encoding: base64\r\n\r\n!!"), "damaged"},
		{related, strings.TrimSuffix(multipart(slip, "Content-ID: <a>\r\n\r\nx"), "\r\n--b--\r\n"), "not a whole multipart"},
		{related, multipart(root(`<slip href="lost.bin"/>`)), "attachment that is missing"},
		{related + `; start="<lost>"`, multipart(slip), "not a whole multipart"},
		{related, multipart(root(strings.Repeat(`<slip href="cid:a"/>`, 100)), "Content-ID: <a>\r\n\r\n"+strings.Repeat("x", 1<<20)), "more than 18 MiB"},
	} {
		_, _, err := op.decode(t, c.contentType, c.body)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestCharactersThatXMLForbidsAreReplaced(t *testing.T) {
	op := everything(t)
	for text, want := range map[string]string{
		"pasted&#x1E;text":                 "pasted\uFFFDtext",
		"&#0;&#xFFFF;&#x110000;&#xD83D;":   "\uFFFD\uFFFD\uFFFD\uFFFD",
		"\x00\x1e\uFFFE\xff":               "\uFFFD\uFFFD\uFFFD\uFFFD",
		"&#55357;&#xDE00;":                 "😀",
		"&#xA;&#xE9;&amp;#x1E;\uFB01":      "\né&#x1E;\uFB01",
		"<![CDATA[&#x1E;\x1e]]>&#x1E;":     "&#x1E;\uFFFD\uFFFD",
		"<!-- <![CDATA[ -->&#1;<?a &#1;?>": "\uFFFD",
	} {
		assert.JSONEq(t, string(encode(t, map[string]any{"tag": []string{"a", want, "b"}})), op.read(t, "<tag>a</tag><tag>"+text+"</tag><tag>b</tag>"), text)
	}
	result, _, err := op.decode(t, "text/xml", `<?xml version="1.1" encoding="utf-16"?>`+envelope(`<t:op><money currency="&#x1;é">1</money></t:op>`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"money":{"currency":"\uFFFDé","value":1}}`, string(result))
}
