package web

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPathIsWordedAndOthersNamesInItStayAsTheyAre(t *testing.T) {
	for path, want := range map[string]string{
		"mappings[billing].include":                        "Mapping billing › Endpoints",
		"mappings[crm].include[0]":                         "Mapping crm › Endpoint no. 1",
		"clients[helpDesk].customPrompt.text":              "Client helpDesk › Custom prompt › Text",
		"mappings[g].overrides.files.getAll.rateLimit.per": "Mapping g › Endpoint files.getAll › Rate limit › Per",
		"endpoints.GET /v1.0/name.response.home.zipCode":   "Endpoint GET /v1.0/name › Response › home.zipCode",
		"endpoints.getUser":                                "Endpoint getUser",
		"tokenUrl":                                         "Token URL",
		"X-Key":                                            "X-Key",
	} {
		assert.Equal(t, want, place(path))
	}
	assert.Equal(t, "Mapping crm › Endpoints: +get, -list", withPlace("mappings[crm].include: +get, -list"))
	assert.Equal(t, `Prompt: "a: b" → (none)`, withPlace(`prompt: "a: b" → (none)`))
	assert.Equal(t, `from mapping "wiki": "a" → "b"`, withPlace(`from mapping "wiki": "a" → "b"`))
}
