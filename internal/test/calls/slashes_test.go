package calls_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
)

func TestAReservedPathValueKeepsItsSlashesAndStaysInItsPlace(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ version, variable, parameter string }{
		{`openapi: 3.0.3`, "{+name}", "schema: {type: string, maxLength: 30}"},
		{`swagger: "2.0"`, "{name}", "type: string, maxLength: 30, x-ms-skip-url-encoding: true"},
		{`openapi: 3.2.0`, "{name}", "schema: {type: string, maxLength: 30}, allowReserved: true"},
	} {
		f, _ := publishing(t, fmt.Sprintf(`%s
paths: {"/%s:pull": {post: {operationId: pull, parameters: [{name: name, in: path, %s}]}}}`, c.version, c.variable, c.parameter))
		for value, want := range map[string]string{
			"projects/p/topics/t": "projects/p/topics/t", "a b/é;x/100%": "a%20b/%C3%A9%3Bx/100%25", "a%2Fb/c%3F/..d/e@f": "a%2Fb/c%3F/..d/e@f",
		} {
			assert.Equal(t, "POST /v2/"+want+":pull", sends(f, "support-pull", `{"name":"`+value+`"}`))
		}
		sent := len(f.CRM.Received())
		for _, value := range []string{
			"", "..", "a/../b", "a/./b", "a/..", "/a", "a/", "a//b", "a?b", "a#b", "a/%2e%2E/b", "a/.%2e/b", "a/%252e%252e/b",
			"a%2f..%2fb", `a\\..\\b`, "a/..;x/b", "longer/than/its/schema/allows/it",
		} {
			assert.Equal(t, []string{"name"}, f.Fails("support-pull", `{"name":"`+value+`"}`).Paths(), value)
		}
		assert.Len(t, f.CRM.Received(), sent)
	}

	f, _ := publishing(t, `{openapi: 3.1.0, paths: {"/{name}": {get: {operationId: get, parameters: [{name: name, in: path, allowReserved: true, schema: {}}]}}}}`)
	assert.Equal(t, "GET /v2/a%2Fb", sends(f, "support-get", `{"name":"a/b"}`))
}

func TestAReservedPathValueCannotReachAnotherEndpoint(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, `openapi: 3.0.3
paths:
  /{+name}: {get: {operationId: get}}
  /{+parent}/topics: {get: {operationId: topics}}
  /{+resource}:policy: {get: {operationId: policy}}
  /users/{id}/keys: {get: {operationId: keys}}`)
	for _, name := range []string{"p/q/topics", "p/q/TOPICS", "p/q/%74opics", "p/q%2Ftopics", "p/q:policy", "users/7/keys"} {
		assert.Contains(t, f.Fails("support-get", `{"name":"`+name+`"}`).Text, "another endpoint", name)
	}
	assert.Empty(t, f.CRM.Received())
	f.Succeeds("support-get", `{"name":"p/q/topics/t"}`)
	f.Succeeds("support-topics", `{"parent":"p/q"}`)
	f.Succeeds("support-policy", `{"resource":"p/q/topics"}`)
	f.Succeeds("support-keys", `{"id":"7"}`)
}

func TestAQuarantineStopsARequestWhicheverSideKeepsSlashes(t *testing.T) {
	t.Parallel()
	f := fixture.NewWipe(t, "127.0.0.1", "POST /topics/{+name}:pull", "POST /topics/{+parent}/open:pull")
	f.PublishAt("other", "127.0.0.1", "POST /{+path}")
	f.PublishAt("narrow", "127.0.0.1", "POST /topics/a/{id}:pull")
	f.Quarantine(f.ToolID("main-x"))
	f.Stopped("other-x", `{"path":"users/7/wipe"}`)
	f.Succeeds("other-x", `{"path":"topics/a/b:pull"}`)

	f.Quarantine(f.ToolID("main-xx"))
	f.Stopped("other-x", `{"path":"topics/a/b:pull"}`)
	f.Stopped("narrow-x", `{"id":"b"}`)
	f.Succeeds("other-x", `{"path":"topics/a/b:peek"}`)
	f.Succeeds("main-xxx", `{"parent":"a/b"}`)

	f.PublishAt("main", "127.0.0.1", "POST /users/{id}/wipe")
	f.Stopped("other-x", `{"path":"topics/a/b:pull"}`) // It outlasts the endpoint.
}
