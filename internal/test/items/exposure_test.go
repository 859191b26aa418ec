package items_test

import (
	"context"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type note struct {
	Name string `json:"name" jsonschema:"enum=plan,enum=pay,enum=gone,enum=Pay"`
}

func readNote(_ context.Context, n note) ([]byte, error) {
	if n.Name == "gone" {
		return nil, fs.ErrNotExist
	}
	return []byte(n.Name), nil
}

func readLogo(context.Context) ([]byte, error) { return []byte{0xFF}, nil }

func TestHostsItemsAreGovernedAsAServersAre(t *testing.T) {
	d := newDocs(t)
	d.ExposeFunctions(fixture.Billing(),
		registry.Template("notes://all/{name}", "A note.", "text/plain", readNote),
		registry.Resource("notes://all/pay", "The pay.", "image/png", readLogo),
		fixture.Constant("remind", "done"),
		registry.Prompt("remind", "Reminds.", func(_ context.Context, n note) ([]registry.Message, error) {
			return []registry.Message{{Assistant: true, Content: registry.Link("notes://all/"+n.Name, "")}}, nil
		}))
	assert.Equal(t, []string{"remind"}, d.Only("billing").Names())
	assert.Contains(t, d.Ask("resources/list").Body, `{"uri":"notes://all/pay","name":"notes://all/pay","description":"The pay.","mimeType":"image/png"}`)
	assert.JSONEq(t, `[{"uri":"notes://all/pay","mimeType":"image/png","blob":"/w=="}]`, d.read("notes://all/pay"))
	assert.JSONEq(t, `[{"uri":"notes://all/plan","mimeType":"text/plain","text":"plan"}]`, d.read("notes://all/plan"))
	assert.JSONEq(t, `[{"role":"assistant","content":{"type":"resource_link","uri":"notes://all/pay","name":"notes://all/pay"}}]`,
		d.content(mapping.Prompt, "remind", `{"name":"pay"}`))
	d.cannotRead("notes://all/gone")
	d.ends("notes://all/other", payloadlog.OutcomeInvalid)

	d.Quarantine(d.ToolID("notes://all/pay"))
	d.ends("notes://all/Pay", payloadlog.OutcomeQuarantined)
	assert.JSONEq(t, `{"values":["plan"]}`, completionOf(t, complete(d.Client, templateRef("notes://all/{name}"), "name", "P", `{}`)))

	require.NoError(t, d.Registry(fixture.Platform, fixture.Tenant).Withdraw(t.Context(), "billing", "resource:notes://all/pay"))
	d.cannotRead("notes://all/pay")
	d.read("notes://all/plan")
}

func TestItemThatCannotBeServedIsRefusedWhenExposed(t *testing.T) {
	t.Parallel()
	r := fixture.NewReplica(t, mcpgov.Options{})
	for want, f := range map[string]registry.Function{
		"must be the variables": registry.Template("notes://{id}", "", "", readNote),
		"has a brace":           registry.Template("notes://{name", "", "", readNote),
		"make it a template":    registry.Resource("notes://{name}", "", "", readLogo),
		"needs a scheme":        registry.Resource("logo", "", "", readLogo),
		"nothing to call":       registry.Resource("notes://logo", "", "", nil),
		"must be a string":      registry.Prompt("count", "", func(context.Context, struct{ N int }) ([]registry.Message, error) { return nil, nil }),
	} {
		assert.ErrorContains(t, r.Expose(t.Context(), fixture.Platform, fixture.Tenant, registry.Exposure{Name: "notes"}, f), want)
	}
}

func TestSecretVariableOfAURIIsNotRecorded(t *testing.T) {
	d := newDocs(t)
	type login struct {
		Password string `json:"password"`
	}
	d.ExposeFunctions(fixture.Billing(), registry.Template("vault://open/{password}", "", "", func(context.Context, login) ([]byte, error) { return nil, nil }))
	d.read("vault://open/hunter%32-two")
	assert.Equal(t, "vault://open/{password}", d.LastRecord().Tool)
	assert.NotContains(t, fixture.Encoded(t, d.LastRecord()), "hunter")
}
