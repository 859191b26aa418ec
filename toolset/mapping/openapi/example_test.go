package openapi_test

import (
	"fmt"
	"log"

	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func ExampleImport() {
	api, err := openapi.Import([]byte(`openapi: 3.0.3
paths:
  /users/{id}:
    put:
      operationId: updateUser
      parameters:
        - {name: id, in: path, schema: {type: integer}}
      requestBody:
        content:
          application/json:
            schema:
              properties:
                id: {type: string, nullable: true}
    delete:
      parameters:
        - $ref: "#/components/parameters/Missing"
`))
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range api.Endpoints {
		fmt.Printf("%s %v\n%s\n", e.Key, e.Aliases, e.Input)
	}
	for _, note := range api.Skipped {
		fmt.Printf("skipped %s: %s\n", note.Key, note.Reason)
	}
	// Output:
	// updateUser map[body_id:id]
	// {"type":"object","properties":{"id":{"type":"integer"},"body_id":{"type":["string","null"]}},"required":["id"]}
	// skipped DELETE /users/{id}: line 16: the reference "#/components/parameters/Missing" cannot be followed: nothing is there
}
