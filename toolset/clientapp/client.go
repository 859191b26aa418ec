// Package clientapp describes the applications that consume tools, and their
// API keys. These are plain values; package toolset stores them.
package clientapp

import (
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A Client is a consuming system or AI client, to which toolsets are assigned.
type Client struct {
	Name        string `json:"name"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	// Metadata is the host's own, such as an owner or a cost centre.
	Metadata map[string]string `json:"metadata,omitempty"`
	// Prompt joins the prompt of each toolset whose assignment opts in.
	Prompt string `json:"prompt,omitempty"`
	// Active, when false, stops all of the client's keys. Saving nil keeps the
	// stored value, and makes a new client active.
	Active *bool `json:"active,omitempty"`
	// RateLimit bounds the client's calls, over all of its keys and tools.
	RateLimit RateLimit `json:"rateLimit,omitzero"`

	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// Validate returns a [problem.List] of everything wrong with the client.
func (c Client) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(c.Name))
	problems.Add("rateLimit", c.RateLimit.Validate())
	return problems.Err()
}
