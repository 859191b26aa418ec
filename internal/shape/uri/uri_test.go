package uri_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/shape/uri"
)

func TestNormalEquatesWhatEveryServerMust(t *testing.T) {
	for given, want := range map[string]string{
		"HTTP://Example.COM:80":          "http://example.com/",
		"https://Ann@Host:443/A?B#C":     "https://Ann@host/A?B#C",
		"file:///a/./b/../%63%2fd":       "file:///a/c%2Fd",
		"file:///a/%2e%2E/%2e%2e/b/.":    "file:///b/",
		"file:///a b/é\\100%":            "file:///a%20b/%C3%A9%5C100%25",
		"file:///a//b/":                  "file:///a//b/",
		"x:/a/..//host/b":                "x:/.//host/b",
		"urn:A/../b":                     "urn:A/../b",
		"Docs://Wiki.{Site}/%7e{Id}{?Q}": "docs://wiki.{Site}/~{Id}{?Q}",
		"":                               "",
	} {
		assert.Equal(t, want, uri.Normal(given), given)
		assert.Equal(t, want, uri.Normal(want), "normalising again changes nothing")
	}
	assert.Equal(t, "users://Ann/profile", uri.Clean("USERS://Ann/x/../profile"))
}

func TestLooseCoversWhatSomeServerMayTakeForTheSame(t *testing.T) {
	withheld := uri.Loosen("file:///docs/Café.txt")
	for _, same := range []string{
		"FILE:///DOCS/CAFÉ.TXT", "file:///docs/Cafe\u0301.txt", "file:/docs//Café.txt/", "file://localhost/docs/Café.txt",
		"file:///docs%252FCaf%25C3%25A9.txt", `file:///docs\Café.txt`, "file:///docs/x%2F..%2FCafé.txt", "file:///docs/Café.txt?x=1#y",
		"file:///docs/Café.txt%3Fx", "file:///docs;v=1/Café.txt. ", "file:///docs/Café.txt%00.png", "file:///do\tcs/Café.txt",
	} {
		assert.True(t, withheld.Covers(uri.Loosen(same)), same)
	}
	for _, other := range []string{"file:///docs/Cafe.txt", "file:///docs/Café.txt/x", "note:///docs/Café.txt"} {
		assert.False(t, withheld.Covers(uri.Loosen(other)), other)
	}

	assert.True(t, uri.Loosen("file:///c%23/a/b.cs").Covers(uri.Loosen("file:///c%23//a/.%2Fb.cs/")))

	table := uri.Loosen("db://rows?table=pay&year=1")
	assert.True(t, table.Covers(uri.Loosen("db://rows?x&year=1&table=PAY")))
	assert.False(t, table.Covers(uri.Loosen("db://rows?table=news&year=1")))
	assert.False(t, uri.Loosen("users://ann@a.example").Covers(uri.Loosen("users://bob@a.example")))
}

func parse(t *testing.T, text string) *uri.Template {
	t.Helper()
	template, err := uri.ParseTemplate(text)
	require.NoError(t, err)
	return template
}

func TestTemplateGivesTheValuesOfItsVariables(t *testing.T) {
	type values = map[string]string
	for _, c := range []struct {
		template, uri string
		want          values
	}{
		{"users://{name}/profile", "users://Ann@x.example/profile", values{"name": "Ann@x.example"}},
		{"Test://Host/{id}", "test://hOST/a%2Fb%20c", values{"id": "a/b c"}},
		{"file:///{+path}{?rev}", "file:///a/b.txt?rev=2", values{"path": "a/b.txt", "rev": "2"}},
		{"repo://{owner}/tree{/path*}", "repo://me/tree/a/b", values{"owner": "me", "path": "a/b"}},
		{"repo://{owner}/tree{/path*}", "repo://me/tree", values{"owner": "me"}},
		{"x://h/{name}{.ext}{;v}{#part}", "x://h/a.b.c;v=1#top", values{"name": "a.b", "ext": "c", "v": "1", "part": "top"}},
		{"x://h/{a,b}{?q,n}{&m}", "x://h/1,2?m=5&n=&q=3", values{"a": "1", "b": "2", "q": "3", "n": "", "m": "5"}},
		{"x://h/{id}", "x://h/a/b", nil},
		{"x://h/{id}", "x://h/", nil},
		{"x://h/{id}", "x://h/a?b", nil},
		{"x://h/a/{id}", "x://h/A/1", nil},
		{"x://h{?q}", "x://h?other=1", nil},
		{"x://h{?q}", "x://h?q=1&q=2", nil},
		{"x://{id}/{id}", "x://1/2", nil},
		{"x://h/{id}", "x://h/%FF", nil},
		{"x://h?org={org}&id={id}", "x://h?org=a&id=1&org=b", nil},
		{"x://h/{name}.{ext}", "x://h/..%2Fsecret", nil},
	} {
		template := parse(t, c.template)
		got, ok := template.Match(uri.Clean(c.uri))
		assert.Equal(t, c.want, got, "%s in %s", c.uri, c.template)
		if ok {
			again, _ := template.Match(uri.Clean(template.Expand(got)))
			assert.Equal(t, got, again, "expanding %s is the reverse", c.template)
		}
	}
}

func TestValueThatClimbsMatchesNoTemplate(t *testing.T) {
	template := parse(t, "file:///public/{+path}")
	for _, value := range []string{
		"../x", "%2e%2e/x", "..%2Fx", "%252e%252e%252fx", `a\..\..\x`, "..;/x", ".%09./x", "．．/x", "x?p=/../y", "x%00", "%2525252525252e",
	} {
		_, ok := template.Match(uri.Clean("file:///public/" + value))
		assert.False(t, ok, value)
	}
	_, ok := template.Match(uri.Clean("file:///public/v1..v2/100%25"))
	assert.True(t, ok)
}

func TestTemplateCoversLooseSpellings(t *testing.T) {
	const private, pay = "file:///{user}/Private/{name}{?rev}", "db://rows?table=pay&id={id}"
	for _, c := range []struct {
		template, through, uri string
		claims                 bool
	}{
		{private, "", "file:///ann//PRIVATE%2Fa/b?x=1", true},
		{private, "", "file:///ann/public/a", false},
		{pay, "", "db://rows?id=1&table=pay", true},
		{pay, "", "db://rows?id=1&table=news", false},
		{"file:///private/{+path}", "file:///{+path}", "file:///private/", true},
		{"x://h/{id}", "x://h/{+path}", "x://h/a/?b", true},
		{"x://h/{id}", "x://h/{+path}", "x://h/a/b", false},
		{"users://{id}/keys", "users://admin/{part}", "users://admin/Keys", true},
		{"repo://{name}/issues", "repo://{name}/contents{/path*}", "repo://a/contents/issues", false},
		{"file:///{+path}", "file:///public/{name}", "file:///public/a", false},
	} {
		var through *uri.Template
		if c.through != "" {
			through = parse(t, c.through)
		}
		assert.Equal(t, c.claims, parse(t, c.template).Claims(c.uri, uri.Loosen(c.uri), through), "%v", c)
	}
}

func TestGlobCoversLooseSpellings(t *testing.T) {
	for glob, covers := range map[string]bool{"file:///hr/*": true, "*.CSV": true, "file*pay*": true, "*://hr/*": true, "file:///hr/*.md": false, "pay*": false} {
		assert.Equal(t, covers, uri.Glob(glob).Covers(uri.Loosen("file:///HR%2Fold//pay.csv?x")), glob)
	}
}

func TestURIIsAmbiguousIfALiteralFitsInTwoPlaces(t *testing.T) {
	template := parse(t, "x://{org}-{name}/{+path}{.ext}{?rev}")
	assert.True(t, template.IsAmbiguous("x://a-b-c/d"))
	assert.False(t, template.IsAmbiguous("x://a-b/c-d/e.f.g?rev=1-2"))
}

func TestMalformedTemplateIsRefused(t *testing.T) {
	for _, text := range []string{"x://{", "x://}", "x://{}", "x://{a b}", "x://{+}", "x://{a{b}}", strings.Repeat("{a}", 65), strings.Repeat("a", uri.MaxLength+1)} {
		_, err := uri.ParseTemplate(text)
		assert.Error(t, err, "%.20s", text)
	}
	assert.Equal(t, []string{"b", "a-1"}, parse(t, "x://{b}/{a-1:3}{?b}").Variables())
}
