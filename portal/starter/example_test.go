package starter_test

import (
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func Example() {
	api, err := openapi.Import([]byte(`openapi: 3.0.3
info: {title: Acme Orders API v2, version: "2"}
servers: [{url: "https://orders.example/v2"}]
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-API-Key}}}
paths: {}
`))
	if err != nil {
		log.Fatal(err)
	}
	route := starter.RouteOf(api)
	fmt.Println(starter.Name(api.Title), route.URL, route.Auth.Type, route.Auth.Header)
	// Output: acme-orders https://orders.example/v2 apiKey X-API-Key
}
