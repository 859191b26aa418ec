package starter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/portal/starter"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

func TestAFormatIsToldFromTheText(t *testing.T) {
	for text, want := range map[string]mapping.SourceType{
		"openapi: 3.0.3":             mapping.OpenAPI,
		`{"paths": {}, "tools": []}`: mapping.OpenAPI,
		"":                           mapping.OpenAPI,
		"\ufeff\r\n<definitions/>":   mapping.WSDL,
		"\xfe\xff\x00<\x00d":         mapping.WSDL,
		"\xff\xfe<\x00d\x00":         mapping.WSDL,
		"\ufeff" + `{"tools": []}`:   mapping.MCP,
		`{"result": {"tools": []}}`:  mapping.MCP,
		"\xff\xfe{\x00\"\x00t\x00o\x00o\x00l\x00s\x00\"\x00:\x00[\x00]\x00}\x00": mapping.MCP,
	} {
		assert.Equal(t, want, starter.TypeOf([]byte(text)), "%q", text)
	}
}

func TestANameIsShortAndLeavesOutWhatEveryTitleSays(t *testing.T) {
	for title, want := range map[string]string{
		"Swagger Petstore - OpenAPI 3.0": "petstore",
		"BillingService":                 "billing",
		"CustomerManagementService":      "customer",
		"OpenAI API":                     "openai",
		"GitHub v3 REST API":             "github",
		"Zählerstände API":               "zahlerstande",
		"Internationalization":           "internationaliz",
		"顧客 API":                         "crm",
	} {
		assert.Equal(t, want, starter.Name(title, "crm"), title)
	}
	assert.Equal(t, "api", starter.Name("", "openapi"))
}

func TestARouteIsReadFromAnOpenAPIDescription(t *testing.T) {
	for head, want := range map[string]starter.Route{
		`openapi: 3.1.0`: {},
		`swagger: "2.0"
securityDefinitions: {jwt: {type: apiKey, in: header, name: Authorization, description: Type Bearer and a JWT.}}`: {
			Auth: mapping.AuthProfile{Type: mapping.Bearer}, AuthNote: "Type Bearer and a JWT.",
		},
		`openapi: 3.1.0
servers: [{url: "https://{region}.example/v1", variables: {region: {default: eu}}}]
security: [{token: []}]
components: {securitySchemes: {key: {type: apiKey, in: query, name: k}, token: {type: http, scheme: Bearer}}}`: {
			URL: "https://eu.example/v1", Auth: mapping.AuthProfile{Type: mapping.Bearer},
		},
		`openapi: 3.1.0
servers: [{url: /v1}]
components: {securitySchemes: {m2m: {type: oauth2, flows: {clientCredentials: {tokenUrl: "https://id.example/token"}}}}}`: {
			URL: "/v1", Auth: mapping.AuthProfile{Type: mapping.OAuth2, TokenURL: "https://id.example/token"},
		},
		`swagger: "2.0"
host: old.example
basePath: /api
schemes: [http]
securityDefinitions: {login: {type: basic}, user: {type: oauth2, flow: implicit}, key: {type: apiKey, in: header, name: X-Key}}`: {
			URL: "http://old.example/api", Auth: mapping.AuthProfile{Type: mapping.APIKey, Header: "X-Key"},
		},
		`swagger: "2.0"
security: [{sudo: []}, {token: []}]
securityDefinitions: {sudo: {type: apiKey, in: query, name: sudo}, token: {type: apiKey, in: header, name: Authorization}}`: {
			URL: "", Auth: mapping.AuthProfile{Type: mapping.APIKey, Header: "Authorization"},
		},
	} {
		api, err := openapi.Import([]byte(head + "\npaths: {}"))
		require.NoError(t, err)
		assert.Equal(t, want, starter.RouteOf(api), head)
	}
}

func TestARouteIsReadFromTheWSDLPortOfTheImportedVersion(t *testing.T) {
	api := &mapping.API{Endpoints: []mapping.Endpoint{{SOAP: &mapping.SOAP{Version: "1.2"}}}, Source: mapping.Source{
		Type: mapping.WSDL, Text: `<definitions><Policy><UsernameToken/></Policy></definitions>`,
		Files: map[string]string{"service.wsdl": `<service xmlns:a="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:b="http://schemas.xmlsoap.org/wsdl/soap12/">
			<a:address location="https://soap.example/11"/><b:address location="https://soap.example/12"/></service>`},
	}}
	assert.Equal(t, starter.Route{URL: "https://soap.example/12", Auth: mapping.AuthProfile{Type: mapping.WSSecurity}}, starter.RouteOf(api))
}

func TestAToolsetIsSearchedIfItsListWouldBeLong(t *testing.T) {
	admin := toolset.NewAdmin(memory.New(), access.Actor{Name: "ada", Tenant: "acme", Roles: []access.Role{access.Admin}}, "acme")
	description := []byte("openapi: 3.1.0\npaths:\n")
	for i := range 101 {
		description = fmt.Appendf(description, "  /%d: {get: {operationId: get%[1]d}}\n", i)
	}
	api, err := openapi.Import(fmt.Appendf(description, "  /wordy: {post: {operationId: wordy, description: %s}}", strings.Repeat("x", 200<<10)))
	require.NoError(t, err)
	rules := map[string]mapping.Rules{"get0": {Hints: mapping.StatedHints{ReadOnly: new(false)}}}
	_, err = admin.Mappings().Put(t.Context(), mapping.Mapping{Name: "big", API: api, Endpoints: rules})
	require.NoError(t, err)
	endpoints, err := starter.Endpoints(t.Context(), admin, "big")
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true, false}, []bool{endpoints[0].ReadOnly, endpoints[1].ReadOnly, endpoints[101].ReadOnly})

	b := toolset.Binding{Mapping: "big", Target: "there"}
	assert.Equal(t, toolset.Toolset{
		Name: "big", ResultLimit: toolset.SuggestedResultLimit, Mappings: []toolset.Binding{{Mapping: "big", Target: "there", Include: []string{"get1"}}},
	}, starter.Toolset(admin, b, endpoints[1:2]))
	assert.Empty(t, starter.Toolset(admin, b, endpoints[:100]).Discovery)
	assert.Equal(t, discovery.Search, starter.Toolset(admin, b, endpoints[:101]).Discovery)
	assert.Equal(t, discovery.Search, starter.Toolset(admin, b, endpoints[101:]).Discovery)
}
