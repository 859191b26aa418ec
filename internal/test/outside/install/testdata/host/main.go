// Command host is the smallest program that embeds a gateway.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/store/memory"
)

func main() {
	ctx := context.Background()
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	if err != nil {
		log.Fatal(err)
	}
	defer gateway.Close(ctx)
	fmt.Println("ready:", gateway.Ready(ctx))
}
