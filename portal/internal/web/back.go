package web

import (
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// listCookie holds the address of a list as it was left for a page below it. Its path is the list's.
const listCookie = "mcpgov-list"

// A previousList is a page above the request's, such as "audit" for a record, with the filters and the cursor that it had.
type previousList struct {
	path  string
	query url.Values
	// cookiePath is set if the browser has come straight from it.
	cookiePath string
}

func (l previousList) link() string { return withQuery(l.path, l.query) }

// previousLists returns those that the browser tells of. The first request after one has it as
// its referrer, which is right in any tab. Later ones, such as a form's, have the cookie.
func (v *visit) previousLists() (lists []previousList) {
	here := strings.TrimPrefix(v.r.URL.EscapedPath(), "/")
	for i := range here {
		if here[i] != '/' {
			continue
		}
		l, known := v.previousList(here[:i])
		if tenant := l.query.Get("tenant"); known && (tenant == "" || tenant == v.tenant()) {
			l.query.Del("done")
			lists = append(lists, l)
		}
	}
	return lists
}

func (v *visit) previousList(path string) (_ previousList, known bool) {
	if from, err := url.Parse(v.r.Referer()); err == nil && strings.HasSuffix(from.EscapedPath(), "/"+path) {
		return previousList{path, from.Query(), from.EscapedPath()}, true
	}
	for _, cookie := range v.r.CookiesNamed(listCookie) {
		if kept, err := url.Parse(cookie.Value); err == nil && kept.EscapedPath() == path {
			return previousList{path: path, query: kept.Query()}, true
		}
	}
	return previousList{}, false
}

// rememberList keeps the list that the browser has come from, for the pages that follow this one.
func (v *visit) rememberList() {
	const hours, longest = 4, 2000
	for _, l := range v.previousLists() {
		cookie := &http.Cookie{Name: listCookie, Value: l.link(), Path: l.cookiePath, MaxAge: hours * 60 * 60, HttpOnly: true, SameSite: http.SameSiteLaxMode}
		// Every object has a page, and a browser keeps few cookies.
		if plain := strings.Contains(l.path, "/") && len(l.query) == 0; plain || len(cookie.Value) > longest {
			cookie.MaxAge = -1
		}
		if l.cookiePath != "" && !v.submitted() {
			http.SetCookie(v.w, cookie)
		}
	}
}

// plainLinks are the ways in which screens link to the list.
func (l previousList) plainLinks(tenant string) []string {
	return []string{l.path, tenantList(l.path, tenant)}
}

// resumed returns the link to a list as it was left, given a plain one. Any other link stays as it is.
func (v *visit) resumed(to string) string {
	for _, l := range v.previousLists() {
		if slices.Contains(l.plainLinks(v.tenant()), to) {
			return l.link()
		}
	}
	return to
}

// withResumedLinks is resumed for each link of a screen, such as its crumb and Cancel. Users' text
// cannot pass for one, since its quotation marks are escaped.
func (v *visit) withResumedLinks(content string) string {
	for _, l := range v.previousLists() {
		for _, plain := range l.plainLinks(v.tenant()) {
			content = strings.ReplaceAll(content, ` href="`+plain+`"`, ` href="`+template.HTMLEscapeString(l.link())+`"`)
		}
	}
	return content
}
