// Package backstage gives the Portal what it needs of a gateway, and a host does not.
package backstage

import (
	"context"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Parts are what is reached through a [Door].
type Parts struct {
	// Tokenizer is the one in effect, and never nil.
	Tokenizer discovery.Tokenizer
	// Discover is the gateway's own, for a target and an auth profile, or nil,
	// that need not be stored yet.
	Discover func(ctx context.Context, actor access.Actor, tenant string, t mapping.Target, p *mapping.AuthProfile) (*mapping.API, error)
}

// A Door is embedded in a gateway, to which it adds no exported name.
type Door struct{ parts Parts }

// NewDoor returns a door to the parts.
func NewDoor(parts Parts) Door { return Door{parts} }

func (d *Door) open() Parts { return d.parts }

// Of returns the parts of a gateway.
func Of(gateway interface{ open() Parts }) Parts { return gateway.open() }
