package soap_test

import (
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/wsdl"
)

// A published is a gateway on which every operation of one WSDL is a tool.
type published struct {
	*rig.Gateway
	caller access.Caller
	// tools are by the names of their operations.
	tools map[string]mcpgov.Tool
	// received holds the request that was last sent to a stand-in, until it is taken.
	received chan request
}

// publish publishes a WSDL with a stand-in for its service, which answers nothing.
func publish(t *testing.T, files fs.FS, name string) *published {
	t.Helper()
	api, err := wsdl.ImportFS(files, name)
	require.NoError(t, err)
	for _, note := range api.Skipped {
		t.Logf("skipped %s: %s", note.Key, note.Reason)
	}
	p := &published{Gateway: rig.Start(t), tools: map[string]mcpgov.Tool{}, received: make(chan request, 1)}
	p.PublishAPI(t, mapping.Mapping{Name: "api", API: api}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		p.received <- request{r.Header.Clone(), string(body)}
		w.WriteHeader(http.StatusAccepted)
	}))
	p.PublishToolset(t, toolset.Toolset{Name: "all"}, "api")
	p.caller, err = p.Authenticate(t.Context(), rig.Tenant, p.Key)
	require.NoError(t, err)

	rows, err := p.AsAdmin().Tools(t.Context(), "all")
	require.NoError(t, err)
	keys := map[string]string{}
	for _, row := range rows {
		keys[row.Name] = row.Key
	}
	for _, tool := range p.list(t) {
		p.tools[keys[tool.Name]] = tool
	}
	return p
}

func (p *published) list(t *testing.T) []mcpgov.Tool {
	t.Helper()
	tools, err := p.List(t.Context(), p.caller, "")
	require.NoError(t, err)
	return tools
}

// An answer is the structured content of a result.
type answer struct {
	Results json.RawMessage
	Error   struct {
		Message, Detail string
		Faults          []struct{ Path, Message string }
	}
}

func (p *published) call(t *testing.T, operation, arguments string) (a answer) {
	t.Helper()
	result, err := p.Call(t.Context(), p.caller, mcpgov.Request{Tool: p.tools[operation].Name, Arguments: json.RawMessage(arguments)})
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(result.Structured, &a))
	require.Equal(t, result.IsError(), a.Error.Message != "", result.Text)
	return a
}
