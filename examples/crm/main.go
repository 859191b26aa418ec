// Command crm serves the sample REST API that the guides publish, with its description
// at /openapi.yaml. Anyone may read, and a refund needs the bearer token "sample-token".
package main

import (
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/mcpgov/mcpgov/examples/gateway/demo"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8081", "the `address` to listen on")
	flag.Parse()
	server := &http.Server{Addr: *listen, Handler: demo.PublicCRM("sample-token"), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
