package company

import (
	"fmt"
	"strings"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// Each API has five operations on each of twelve resources.
func verbs() []string { return []string{"list", "create", "get", "update", "delete"} }

func resources() []string {
	return []string{"account", "contract", "customer", "device", "employee", "invoice", "order", "payment", "product", "refund", "shipment", "ticket"}
}

// An endpoint is a number that counts through all mappings.
type endpoint int

func (e endpoint) mapping() int { return int(e) / EndpointsPerMapping }
func (e endpoint) verb() string { return verbs()[int(e)%len(verbs())] }

func (e endpoint) key() string {
	return e.verb() + "_" + resources()[int(e)%EndpointsPerMapping/len(verbs())]
}

// rules rename and hide a field of each resource that is read.
func rules(n int) map[string]mapping.Rules {
	all := map[string]mapping.Rules{}
	for i := range EndpointsPerMapping {
		if e := endpoint(n*EndpointsPerMapping + i); e.verb() == "get" {
			all[e.key()] = mapping.Rules{Response: map[string]mapping.Field{"upd_ts": {As: "updated"}, "notes": {Hide: true}}}
		}
	}
	return all
}

// description returns a mapping's OpenAPI document. No two have a schema in common.
func description(n int) string {
	var paths, schemas strings.Builder
	for _, resource := range resources() {
		fmt.Fprintf(&paths, pathsOfResource, Mapping(n), resource)
		fmt.Fprintf(&schemas, schemaOfResource, Mapping(n), resource)
	}
	return fmt.Sprintf("openapi: 3.0.3\ninfo: {title: %s, version: '1'}\npaths:%s\ncomponents:\n  schemas:%s\n", Mapping(n), &paths, &schemas)
}

const pathsOfResource = `
  /%[2]ss:
    get:
      operationId: list_%[2]s
      summary: List the %[2]ss of %[1]s, newest first.
      parameters:
        - {name: q, in: query, description: Words to look for in %[1]s., schema: {type: string, maxLength: 200}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/%[2]s'}}}}}
    post:
      operationId: create_%[2]s
      summary: Create one %[2]s in %[1]s.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/%[2]s'}}}}
      responses:
        '201': {description: Created, content: {application/json: {schema: {$ref: '#/components/schemas/%[2]s'}}}}
  /%[2]ss/{id}:
    parameters:
      - {name: id, in: path, required: true, description: The number of the %[2]s in %[1]s., schema: {type: string}}
    get:
      operationId: get_%[2]s
      summary: Read one %[2]s of %[1]s.
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/%[2]s'}}}}
    put:
      operationId: update_%[2]s
      summary: Replace one %[2]s of %[1]s.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/%[2]s'}}}}
      responses:
        '200': {description: OK, content: {application/json: {schema: {$ref: '#/components/schemas/%[2]s'}}}}
    delete:
      operationId: delete_%[2]s
      summary: Delete one %[2]s of %[1]s for good.
      responses:
        '204': {description: Deleted}`

const schemaOfResource = `
    %[2]s:
      type: object
      required: [name]
      properties:
        name: {type: string, maxLength: 120, description: What people call the %[2]s in %[1]s.}
        status: {type: string, enum: [draft, open, closed]}
        amount: {type: number, minimum: 0}
        notes: {type: string}
        upd_ts: {type: string, format: date-time}
        address: {type: object, properties: {city: {type: string}, postcode: {type: string}}}`
