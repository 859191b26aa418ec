package rest

import (
	"net/http"
	"slices"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Hints returns what HTTP promises of a request that has one of the methods.
func Hints(methods ...string) mapping.Hints {
	readOnly := !slices.ContainsFunc(methods, func(method string) bool {
		return !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, "QUERY"}, method)
	})
	repeatable := len(methods) == 1 && (methods[0] == http.MethodPut || methods[0] == http.MethodDelete)
	return mapping.Hints{ReadOnly: readOnly, Destructive: !readOnly, Idempotent: readOnly || repeatable}
}
