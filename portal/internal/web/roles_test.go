package web_test

import (
	"fmt"
	"net/http"
	"testing"
)

// These pages change nothing, so no service refuses them.
func TestOnlyThoseWhoMayWriteAreOfferedANewToolsetOrARollback(t *testing.T) {
	f := newFixture(t)
	now := must(f.admin("acme").Revision(t.Context()))
	for _, path := range []string{"toolsets/new?tenant=acme", fmt.Sprint("changes/acme/restore?revision=", now)} {
		f.get(publisher, path).want(http.StatusOK)
		for _, w := range []who{viewer, security} {
			f.get(w, path).want(http.StatusForbidden)
		}
	}
}
