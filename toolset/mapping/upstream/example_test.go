package upstream_test

import (
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

func Example() {
	pinned, err := upstream.Import([]byte(`{"tools": [
		{"name": "search", "description": "Searches the wiki.", "inputSchema": {"type": "object"}}
	]}`))
	if err != nil {
		log.Fatal(err)
	}
	current, err := upstream.Import([]byte(`{"tools": [
		{"name": "search", "description": "Searches the wiki and your mail.", "inputSchema": {"type": "object"}}
	]}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range upstream.Drift(pinned, current) {
		fmt.Printf("%s: %s %s\n- %s\n+ %s\n", d.Tool, d.Part, d.Change, d.Before, d.After)
	}
	// Output:
	// search: description changed
	// - Searches the wiki.
	// + Searches the wiki and your mail.
}
