package front

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/front/mount"
)

// route finds the tenant and toolset that a request addresses.
func route(r *http.Request) (tenant, toolset string, ok bool) {
	names := make([]string, 0, 2)
	for _, wildcard := range []string{"tenant", "toolset"} {
		if name := r.PathValue(wildcard); name != "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 || strings.HasSuffix(r.Pattern, "/") || strings.HasSuffix(r.Pattern, "...}") && len(names) == 1 {
		names = append(names, mount.Below(r)...)
	}
	if len(names) == 0 || len(names) > 2 || slices.Contains(names, "") {
		return "", "", false
	}
	if len(names) == 2 {
		toolset = names[1]
	}
	return names[0], toolset, true
}
