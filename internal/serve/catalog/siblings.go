package catalog

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/operation"
)

// reachesAnother reports whether a request that was made for the tool would be taken for
// another endpoint of its API. The name "logout" must not turn GET /user/{name} into
// GET /user/logout, which has rules of its own. Nor may "7/keys" turn it into
// GET /user/{name}/keys, at a server that unescapes a path before it routes, or a
// method override of the model's choice turn it into DELETE /user/{name}.
func (t *Tool) reachesAnother(req *http.Request) bool {
	row := &t.row.Value
	methods := []string{req.Method}
	if row.Overrides != "" {
		methods = t.compiled.Route.Source.Methods(req)
	} else if !strings.Contains(req.URL.RawPath, "%2F") {
		shadows := t.shadows.get(t.findShadows)
		if len(shadows) == 0 {
			return false
		}
		requested := operation.Requested(req.Method, req.URL)
		return slices.ContainsFunc(shadows, func(other string) bool { return operation.Fits(other, requested) })
	}
	_, address, _ := strings.Cut(t.template(), " ")
	described := append(strings.Fields(row.Overrides), req.Method)
	return slices.ContainsFunc(methods, func(method string) bool {
		own, requested := method+" "+address, operation.Requested(method, req.URL)
		isOwn := operation.Fits(own, requested) && slices.Contains(described, method)
		return slices.ContainsFunc(t.siblings(method), func(other string) bool {
			return operation.Fits(other, requested) && (!isOwn || operation.Shadows(other, own))
		})
	})
}

// template returns the tool's operation, in the form that [Tool.siblings] have.
func (t *Tool) template() string {
	method, path := t.compiled.Route.Source.Operation()
	return operation.Spanned(t.target.Value.URL, method, path)
}

// findShadows returns the operations of the tool's API that a server would prefer to its own.
func (t *Tool) findShadows() []string {
	own := t.template()
	if !strings.Contains(own, "{") {
		return nil
	}
	return slices.Clone(slices.DeleteFunc(t.siblings(t.row.Value.Method), func(other string) bool { return !operation.Shadows(other, own) }))
}

// siblings returns the operations of the tool's API that have the method.
func (t *Tool) siblings(method string) (operations []string) {
	for _, endpoint := range t.mapping.Value.Published {
		if endpoint.Method == method {
			operations = append(operations, operation.Spanned(t.target.Value.URL, method, endpoint.Path))
		}
	}
	return operations
}
