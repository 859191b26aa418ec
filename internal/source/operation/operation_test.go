package operation_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/source/operation"
)

func TestEverySpellingOfAnOperationHasOneName(t *testing.T) {
	for _, spelling := range [][2]string{
		{"https://crm.example/v2", "/users/{id}"},
		{"http://CRM.example.:80/v2/", "/Users/{name}/"},
		{"https://crm.example:443", "/v2//users/{id}?beta=true"},
		{"https://crm.example/v1/../v2/%75sers", "/{id}"},
	} {
		assert.Equal(t, "GET crm.example/v2/users/{}", operation.REST(spelling[0], "get", spelling[1]), spelling)
	}
}

func TestTheMoreLiteralTemplateShadowsTheOther(t *testing.T) {
	for _, c := range []struct {
		other, own string
		shadows    bool
	}{
		{"GET h/user/logout", "GET h/user/{}", true},
		{"GET h/user/{}", "GET h/user/logout", false},
		{"GET h/user/{}", "GET h/user/{}", false},
		{"PUT h/user/logout", "GET h/user/{}", false},
		{"GET h/pet/logout", "GET h/user/{}", false},
		{"GET h/user/logout/now", "GET h/user/{}", false},
		{"POST h/jobs/{}:cancel", "POST h/jobs/{}", true},
		{"GET h/a/b/{}", "GET h/a/{}/c", true},
		{"GET h/a/{}/c", "GET h/a/b/{}", false},
		{"GET h/files/all.xml", "GET h/files/{}.json", false},
	} {
		assert.Equal(t, c.shadows, operation.Shadows(c.other, c.own), "%s over %s", c.other, c.own)
	}
}

func TestARequestFitsATemplateSegmentBySegment(t *testing.T) {
	assert.True(t, operation.Fits("POST h/jobs/{}:cancel", "POST h/jobs/7:cancel"))
	assert.True(t, operation.Fits("GET h/{}-{}.json", "GET h/a-b-c.json"))
	assert.False(t, operation.Fits("POST h/jobs/{}:cancel", "POST h/jobs/7"))
	assert.False(t, operation.Fits("GET h/user/logout", "GET h/user/logouts"))
	assert.False(t, operation.Fits("GET h/user/{}", "GET h/user/a/b"))
}

func TestAnOperationsNameComesApartAgain(t *testing.T) {
	for name, want := range map[string]operation.Pattern{
		operation.REST("https://crm.example/v2", "HEAD", "/a b/{id}"):    {Method: "GET", Host: "crm.example", Path: "/v2/a b/{}"},
		operation.REST("http://[2001:db8::1]", "PUT", ""):                {Method: "PUT", Host: "2001:db8::1", Path: "/"},
		operation.REST("http://[2001:db8::1]:81", "PUT", "/a;v=2"):       {Method: "PUT", Host: "2001:db8::1", Port: "81", Path: "/a"},
		operation.Of("http://h/a%20b", "SOAP", "{http://h/billing}Find"): {Method: "POST", Host: "h", Path: "/a b", Name: "{http://h/billing}Find"},
		operation.Function("a/b"):                                        {},
	} {
		assert.Equal(t, want, operation.Parse(name), name)
	}
}
