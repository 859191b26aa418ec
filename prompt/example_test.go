package prompt_test

import (
	"fmt"

	"github.com/mcpgov/mcpgov/prompt"
)

// The result suits the instructions of any MCP server.
func Example() {
	fmt.Println(prompt.Compose(prompt.Layers{
		Toolset:   "Use these tools for customer questions.",
		Client:    "Answer briefly.",
		UseClient: true,
		Custom:    prompt.Custom{Mode: prompt.Append, Text: "Never quote prices."},
	}))
	// Output:
	// Use these tools for customer questions.
	//
	// Answer briefly.
	//
	// Never quote prices.
}

func ExampleCombine() {
	const client = "Answer briefly."
	fmt.Println(prompt.Combine([]prompt.Section{
		{Name: "support", Layers: prompt.Layers{Toolset: "Look the customer up first.", Client: client, UseClient: true}},
		{Name: "billing", Layers: prompt.Layers{Toolset: "Amounts are in cents.", Client: client, UseClient: true}},
	}))
	// Output:
	// ## billing
	//
	// Amounts are in cents.
	//
	// ## support
	//
	// Look the customer up first.
	//
	// ## billing, support
	//
	// Answer briefly.
}
