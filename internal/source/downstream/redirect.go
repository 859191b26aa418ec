package downstream

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
)

const maxRedirects = 5

// checkRedirect follows a redirect only within the target's origin, since the
// credential follows too, and only if the next request means what the first did
// or a 303 says that the first is done.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first, last := via[0], via[len(via)-1]
	if len(via) > maxRedirects || next.URL.Scheme != first.URL.Scheme || !strings.EqualFold(next.URL.Host, first.URL.Host) {
		return http.ErrUseLastResponse
	}
	overrides := func(name string, _ []string) bool { return names.MethodOverride(name) }
	if seesOther(next) || slices.ContainsFunc(via, seesOther) {
		maps.DeleteFunc(next.Header, overrides) // Or the GET would be the write again.
		return nil
	}
	// After a 301 or 302, net/http sends a GET without the body.
	if next.Method != last.Method || next.ContentLength != last.ContentLength {
		return http.ErrUseLastResponse
	}
	return nil
}

func seesOther(r *http.Request) bool {
	return r.Response != nil && r.Response.StatusCode == http.StatusSeeOther
}

// checkWriteRedirect is checkRedirect for a call that is not read-only. It goes
// elsewhere only by a 307 or 308, which decline it, and never to one URL twice.
func checkWriteRedirect(next *http.Request, via []*http.Request) error {
	if !seesOther(next) && !slices.ContainsFunc(via, seesOther) {
		declined := next.Response.StatusCode == http.StatusTemporaryRedirect || next.Response.StatusCode == http.StatusPermanentRedirect
		if !declined || slices.ContainsFunc(via, func(r *http.Request) bool { return r.URL.RequestURI() == next.URL.RequestURI() }) {
			return http.ErrUseLastResponse
		}
	}
	return checkRedirect(next, via)
}
