package publish

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Constants returns what every request of an endpoint carries, besides its method and
// its path's segments, that a server may choose an operation by.
func Constants(e mapping.Endpoint) (constants []string) {
	switch {
	case e.SOAP != nil:
		constants = []string{e.SOAP.Action}
	case e.REST != nil:
		_, query, _ := strings.Cut(e.REST.Path, "?")
		constants = []string{query, strings.Repeat("+", strings.Count(e.REST.Path, "{+"))}
		for _, name := range slices.Sorted(maps.Keys(e.REST.Headers)) {
			constants = append(constants, name+": "+e.REST.Headers[name])
		}
	}
	return slices.DeleteFunc(constants, func(constant string) bool { return constant == "" })
}

// SendsAlike reports whether two sets of rules fill the same fields of a request with the same values,
// and give its fields the same names, which are what conditions read.
func SendsAlike(a, b mapping.Rules) bool {
	sent := func(r mapping.Rules) map[string]mapping.Field {
		fields := map[string]mapping.Field{}
		for path, rule := range r.Request {
			if (rule.As != "" || rule.Conceals() && !rule.Hide) && !slices.Contains(r.Gone.Fields, path) {
				fields[path] = mapping.Field{As: rule.As, Fixed: rule.Fixed, FromClaim: rule.FromClaim}
			}
		}
		return fields
	}
	return txn.Same(sent(a), sent(b))
}
