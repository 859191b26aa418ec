package judge_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

const (
	kubernetes       = "kubernetes-all-2.0.json"
	corpusOperations = 1597
)

func corpus() []string {
	return []string{
		kubernetes, "openai-3.1.yaml", "asana-3.0.yaml", "discord-3.1.json", "ory-hydra-2.0.json",
		"petstore-2.0.json", "petstore-3.0.yaml", "tags-example-3.2.yaml", "tictactoe-3.1.yaml",
	}
}

// A published is a gateway with one API, every endpoint of which is a tool.
type published struct {
	*rig.Gateway
	caller access.Caller
	tools  []mcpgov.Tool
	// received holds the request that the API last received, until it is taken.
	received chan request
}

type request struct {
	*http.Request
	body []byte
}

// publish goes from a description to the first list of its tools.
func publish(t testing.TB, g *rig.Gateway, description []byte) *published {
	t.Helper()
	api, err := openapi.Import(description)
	require.NoError(t, err)
	p := &published{Gateway: g, received: make(chan request, 1)}
	g.PublishAPI(t, mapping.Mapping{Name: "api", API: api}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		p.received <- request{r.Clone(context.WithoutCancel(r.Context())), body}
		w.WriteHeader(http.StatusNoContent)
	}))
	g.PublishToolset(t, toolset.Toolset{Name: "all"}, "api")
	p.caller, err = g.Authenticate(t.Context(), rig.Tenant, g.Key)
	require.NoError(t, err)
	p.tools, err = g.List(t.Context(), p.caller, "")
	require.NoError(t, err)
	return p
}

// byEndpoint returns the listed tools by the keys of their endpoints.
func (p *published) byEndpoint(t testing.TB) map[string]mcpgov.Tool {
	t.Helper()
	rows, err := p.AsAdmin().Tools(t.Context(), "all")
	require.NoError(t, err)
	keys := map[string]string{}
	for _, row := range rows {
		keys[row.Name] = row.Key
	}
	tools := map[string]mcpgov.Tool{}
	for _, tool := range p.tools {
		tools[keys[tool.Name]] = tool
	}
	return tools
}
