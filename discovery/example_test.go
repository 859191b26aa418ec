package discovery_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/discovery"
)

// Any MCP server can list a smaller schema than the one that it validates with.
func Example() {
	schema := json.RawMessage(`{"type":"object","properties":{"title":{"type":"string","description":"Of the book."}}}`)
	for _, mode := range []discovery.Mode{discovery.Full, discovery.Structure, discovery.Lazy} {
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

// The ranker needs no gateway. Keep the documents between searches: each is indexed once.
func ExampleBM25() {
	tools := []*discovery.Document{
		{Name: "listOrders", Description: "Lists a customer's orders."},
		{Name: "deleteOrder", Description: "Deletes an order that has not shipped."},
		{Name: "updateCustomer", Fields: []string{"email", "postal_code"}},
	}
	for _, query := range []string{"get rid of an order", "fix a wrong postal code"} {
		names, err := discovery.BM25{}.Rank(context.Background(), discovery.Query{Text: query, Tools: tools, Limit: 1})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(names)
	}
	// Output:
	// [deleteOrder]
	// [updateCustomer]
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
