package discovery_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/discovery"
)

// Any MCP server can list a smaller schema than the one that it validates with.
func Example() {
	schema := json.RawMessage(`{"type":"object","properties":{"title":{"type":"string","description":"Of the book."}}}`)
	for _, mode := range discovery.Modes() {
		listed, err := mode.Apply(schema)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s\n", mode, listed)
	}
	// Output:
	// full: {"type":"object","properties":{"title":{"type":"string","description":"Of the book."}}}
	// structure: {"type":"object","properties":{"title":{"type":"string"}}}
	// lazy: {"type":"object"}
}

// A lazy tool's client shows that it has read the schema by repeating its digest.
func ExampleDescribe() {
	schema := json.RawMessage(`{"type":"object","properties":{"topic":{"type":"string"}}}`)
	described, err := discovery.Describe(schema)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", described)

	digest, args, err := discovery.TakeDigest(json.RawMessage(`{"_schema":"263b4e3cd9068a9a","topic":"AI"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%t %s\n", digest == discovery.Digest(schema), args)
	// Output:
	// {"type":"object","properties":{"topic":{"type":"string"},"_schema":{"type":"string","const":"263b4e3cd9068a9a"}},"required":["_schema"]}
	// true {"topic":"AI"}
}
