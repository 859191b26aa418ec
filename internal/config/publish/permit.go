package publish

import (
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// MayUse returns an error unless the named toolset may use the mapping.
func MayUse(toolset string, m mapping.Mapping) error {
	if !admits(m.Publishers, toolset) {
		return fmt.Errorf("mapping %q is limited to other toolsets; an admin can add %q to its publishers", m.Name, toolset)
	}
	return nil
}

// MaySend returns an error unless the named toolset may send the credential to the target.
func MaySend(toolset string, p mapping.AuthProfile, target string) error {
	switch {
	case !admits(p.Publishers, toolset):
		return fmt.Errorf("auth profile %q is limited to other toolsets; an admin can add %q to its publishers", p.Name, toolset)
	case !slices.Contains(p.Targets, target):
		return fmt.Errorf("auth profile %q may not be sent to this target; an admin can add it to the profile's targets", p.Name)
	}
	return nil
}

func admits(publishers []string, toolset string) bool {
	return len(publishers) == 0 || slices.Contains(publishers, toolset)
}
