package toolset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// UnsetSecret warns that an auth profile names a secret that has no value, or none
// that can be read. Reads within [Admin.Atomically] do not give it.
const UnsetSecret WarningKind = "unset-secret"

// inspectProfiles warns of the profiles' secrets.
func inspectProfiles(ctx context.Context, scope txn.Scope, profiles ...*mapping.AuthProfile) {
	given := make([]mapping.AuthProfile, len(profiles))
	for i, p := range profiles {
		given[i] = *p
	}
	faults := scope.SecretFaults(ctx, given)
	for _, p := range profiles {
		for _, fault := range faults[p.Name] {
			p.Warnings = append(p.Warnings, mapping.Warning{Kind: mapping.WarningKind(UnsetSecret), Message: fault})
		}
	}
}

// inspectToolsets warns of the secrets of the profiles that the toolsets show their reader.
func inspectToolsets(ctx context.Context, scope txn.Scope, sets ...*Toolset) {
	uses, all := make([]map[string][]EndpointRef, len(sets)), []string{}
	for i, t := range sets {
		uses[i] = endpointsByProfile(t)
		all = slices.AppendSeq(all, maps.Keys(uses[i]))
	}
	faults := scope.SecretFaults(ctx, nil, all...)
	for i, t := range sets {
		for _, profile := range slices.Sorted(maps.Keys(uses[i])) {
			for _, fault := range faults[profile] {
				t.Warnings = append(t.Warnings, Warning{Kind: UnsetSecret, Message: fmt.Sprintf("Auth profile %q: %s", profile, fault), Endpoints: uses[i][profile]})
			}
		}
	}
}

func endpointsByProfile(t *Toolset) map[string][]EndpointRef {
	endpoints := map[string][]EndpointRef{}
	for _, b := range t.Mappings {
		for _, key := range b.Include {
			profile := b.Auth
			if own := b.Overrides[key].Auth; own != nil && *own != "" {
				profile = *own
			}
			if profile != "" {
				endpoints[profile] = append(endpoints[profile], EndpointRef{Mapping: b.Mapping, Key: key})
			}
		}
	}
	return endpoints
}
