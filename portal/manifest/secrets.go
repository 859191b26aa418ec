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
// toolsets name. They are made after the transaction, since the host is asked. Only an admin
// learns of a profile that changes, since anyone else could try names of secrets with it.
func (r *run) secretWarnings(ctx context.Context, changes []Change) (warnings []Warning) {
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
	for _, c := range changes {
		if c.Kind == toolset.KindAuthProfile && !r.isAdmin() {
			stated = slices.DeleteFunc(stated, func(p mapping.AuthProfile) bool { return p.Name == c.Name })
			named = slices.DeleteFunc(named, func(name string) bool { return name == c.Name })
		}
	}
	faults := txn.Of(r.admin).SecretFaults(ctx, stated, named...)
	for _, profile := range slices.Sorted(maps.Keys(faults)) {
		for _, fault := range faults[profile] {
			warnings = append(warnings, Warning{Kind: toolset.UnsetSecret, Message: fmt.Sprintf("Auth profile %q: %s", profile, fault)})
		}
	}
	return bounded(warnings)
}
