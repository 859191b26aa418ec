package items_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access"
)

const greetRef = `{"type":"ref/prompt","name":"docs-greet"}`

func templateRef(template string) string {
	return fmt.Sprintf(`{"type":"ref/resource","uri":%q}`, template)
}

func complete(c fixture.Client, ref, name, value, others string) fixture.Answer {
	return c.Ask("completion/complete", `"ref":`+ref, fmt.Sprintf(`"argument":{"name":%q,"value":%q}`, name, value), `"context":{"arguments":`+others+`}`)
}

func completionOf(t *testing.T, a fixture.Answer) string {
	t.Helper()
	var body struct {
		Result struct{ Completion json.RawMessage }
	}
	require.NoError(t, json.Unmarshal([]byte(a.Body), &body))
	require.NotNil(t, body.Result.Completion, a.Body)
	return string(body.Result.Completion)
}

func TestCompletionIsUnderItsPromptsRules(t *testing.T) {
	d := newDocs(t)
	d.ruleGreet()
	assert.JSONEq(t, `{"values":[]}`, completionOf(t, complete(d.Client, greetRef, "person", "A", `{}`)), "the server has no completions")

	d.server.answer("completion/complete", `{"completion":{"values":["Ann"],"total":7,"hasMore":true}}`)
	assert.JSONEq(t, `{"values":["Ann"],"total":7,"hasMore":true}`, completionOf(t, complete(d.Client, greetRef, "person", "A", `{"tone":"cold"}`)))
	sent := d.server.last()
	assert.JSONEq(t, `[{"type":"ref/prompt","name":"greet"},{"name":"who","value":"A"},{"arguments":{"tone":"warm"}}]`,
		fixture.Encoded(t, []json.RawMessage{sent.Ref, sent.Argument, sent.Context}))
	assert.Equal(t, "docs-greet", d.LastRecord().Tool)

	for _, name := range []string{"tone", "who", "other"} {
		assert.Equal(t, -32602, complete(d.Client, greetRef, name, "", `{}`).Error.Code, name)
	}
	d.guard("prompt:greet", access.Policy{Roles: []string{"hr"}})
	assert.Equal(t, -32602, complete(d.Client, greetRef, "person", "", `{}`).Error.Code)
	assert.Len(t, d.server.requests(), 2)
}

func TestCompletionSuggestsNothingThatIsWithheld(t *testing.T) {
	d := newDocs(t, "resource:"+payroll, "template:"+private)
	d.server.answer("completion/complete", `{"completion":{"values":["hr/handbook.md","hr/payroll.csv","HR/Payroll.csv","private/keys"],"total":4}}`)
	assert.JSONEq(t, `{"values":["hr/handbook.md"]}`, completionOf(t, complete(d.Client, templateRef(files), "path", "", `{}`)))

	d.guard("template:"+profiles, access.Policy{When: `args.org == "acme"`})
	d.server.answer("completion/complete", `{"completion":{"values":["acme","other"]}}`)
	assert.JSONEq(t, `{"values":["acme"]}`, completionOf(t, complete(d.Client, templateRef(profiles), "org", "", `{}`)))
	assert.JSONEq(t, `{"values":[]}`, completionOf(t, complete(d.Client, templateRef(profiles), "name", "", `{"org":"other"}`)))
}
