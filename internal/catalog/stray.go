package catalog

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/operation"
	"github.com/mcpgov/mcpgov/internal/roster"
)

// Strays reports whether a request that was made for a tool would be taken for
// another endpoint of its API, or for a quarantined operation. The name "logout"
// must not turn GET /user/{name} into GET /user/logout, which has rules of its own.
func (v *View) Strays(t *Tool, req *http.Request) bool {
	own := t.row.Value.Operation
	if t.compiled.Route.Endpoint.REST == nil || !strings.Contains(own, "{}") {
		return false
	}
	shadows := t.shadows.get(t.findShadows)
	if len(shadows)+len(v.snapshot.offlineOperations) == 0 {
		return false
	}
	requested := operation.Requested(req.Method, req.URL)
	fits := func(other string) bool { return operation.Fits(other, requested) }
	return slices.ContainsFunc(shadows, fits) ||
		slices.ContainsFunc(v.snapshot.offlineOperations, func(other string) bool { return fits(other) && operation.Shadows(other, own) })
}

// findShadows returns the operations of the tool's API that a server would prefer to its own.
func (t *Tool) findShadows() (shadows []string) {
	for _, endpoint := range t.mapping.Value.Published {
		if endpoint.Method != t.row.Value.Method {
			continue
		}
		if other := roster.Reached(t.target.Value, endpoint); operation.Shadows(other, t.row.Value.Operation) {
			shadows = append(shadows, other)
		}
	}
	return shadows
}
