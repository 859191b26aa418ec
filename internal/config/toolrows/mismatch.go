package toolrows

import (
	"github.com/mcpgov/mcpgov/internal/shape/schema"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A typedCondition is an [access.Condition] that can be held against the types of a tool's arguments.
type typedCondition interface {
	Mismatches(typesAt func(access.ArgumentPath) schema.Types) []string
}

// Mismatches describes each operation of a condition that cannot work for arguments of the
// given types. A condition of a host's own engine has none.
func Mismatches(c access.Condition, typesAt func(access.ArgumentPath) schema.Types) []string {
	if typed, ok := c.(typedCondition); ok {
		return typed.Mismatches(typesAt)
	}
	return nil
}
