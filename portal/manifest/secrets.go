package manifest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// secretWarnings are about the auth profiles that the manifest states, or that its
// toolsets name. They are made after the transaction, since the host is asked.
func (r *run) secretWarnings(ctx context.Context) (warnings []Warning) {
	var named []string
	for _, t := range r.Toolsets {
		for _, b := range t.Mappings {
			named = append(named, b.Auth)
			for _, o := range b.Overrides {
				if o.Auth != nil {
					named = append(named, *o.Auth)
				}
			}
		}
	}
	stated := convert(r.AuthProfiles, func(p AuthProfile) mapping.AuthProfile { return p.AuthProfile })
	faults := txn.Of(r.admin).SecretFaults(ctx, stated, named...)
	for _, profile := range slices.Sorted(maps.Keys(faults)) {
		for _, fault := range faults[profile] {
			warnings = append(warnings, Warning{Kind: toolset.UnsetSecret, Message: fmt.Sprintf("Auth profile %q: %s", profile, fault)})
		}
	}
	return bounded(warnings)
}
