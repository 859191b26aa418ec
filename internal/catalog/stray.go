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
// Nor may "7/keys" turn it into GET /user/{name}/keys, at a server that unescapes
// a path before it routes.
func (v *View) Strays(t *Tool, req *http.Request) bool {
	own := t.row.Value.Operation
	if t.compiled.Route.Endpoint.REST == nil || !strings.Contains(own, "{}") {
		return false
	}
	shadows, offline := t.shadows.get(t.findShadows), v.snapshot.offlineOperations
	if len(shadows)+len(offline) == 0 && !strings.Contains(req.URL.RawPath, "%2F") {
		return false
	}
	requested := operation.Requested(req.Method, req.URL)
	fits := func(other string) bool { return operation.Fits(other, requested) }
	if !fits(own) {
		return slices.ContainsFunc(offline, fits) || slices.ContainsFunc(t.siblings(), fits)
	}
	return slices.ContainsFunc(shadows, fits) ||
		slices.ContainsFunc(offline, func(other string) bool { return fits(other) && operation.Shadows(other, own) })
}

// findShadows returns the operations of the tool's API that a server would prefer to its own.
func (t *Tool) findShadows() (shadows []string) {
	for _, other := range t.siblings() {
		if operation.Shadows(other, t.row.Value.Operation) {
			shadows = append(shadows, other)
		}
	}
	return shadows
}

// siblings returns the operations of the tool's API that have its method.
func (t *Tool) siblings() (operations []string) {
	for _, endpoint := range t.mapping.Value.Published {
		if endpoint.Method == t.row.Value.Method {
			operations = append(operations, roster.Reached(t.target.Value, endpoint))
		}
	}
	return operations
}
