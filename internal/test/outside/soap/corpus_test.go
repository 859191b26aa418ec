package soap_test

import (
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/toolset"
)

var seed = flag.Uint64("seed", 0, "vary the generated arguments")

const (
	// Of the corpus's operations, four send an element that their description does not
	// define, so that no envelope is valid.
	corpusOperations, definedOperations = 124, 120
	// rounds is how often each operation is called with all arguments, and with the fewest.
	rounds = 3
)

// A description is a WSDL of the corpus. Its repairs are for the judge only.
type description struct {
	name    string
	repairs []repair
}

func corpus(t *testing.T) (fs.FS, []description) {
	t.Helper()
	rig.Corpus(t, "wsdl/cxf-soap12.wsdl")
	return os.DirFS(filepath.Join(os.Getenv("MCPGOV_CORPUS"), "wsdl")), []description{
		{name: "bingads-customer.wsdl"},
		{name: "cxf-doc-lit.wsdl"},
		{name: "cxf-header-rpc-lit/header_rpc_lit.wsdl"},
		{name: "cxf-rpc-lit.wsdl"},
		{name: "cxf-soap12.wsdl"},
		{name: "exchange-ews/EWSStack.wsdl", repairs: []repair{
			{` schemaLocation="types.xsd"`, ""}, // There is no such file.
		}},
		{name: "sharepoint-lists.wsdl"},
	}
}

func TestXmllintAcceptsWhatIsSentForNinetySevenPercentOfWhatTheCorpusDefines(t *testing.T) {
	files, descriptions := corpus(t)
	var total, valid, unjudged int
	var failed []string
	var c client
	for _, d := range descriptions {
		t.Run(d.name, func(t *testing.T) {
			j := newJudge(t, files, d.name, d.repairs...)
			c.published = publish(t, files, d.name)
			before := valid
			for _, operation := range j.operations() {
				total++
				requests, err := c.try(t, operation)
				if err == nil {
					err = j.check(operation, requests...)
				}
				if err == nil {
					valid++
					continue
				}
				if failed = append(failed, operation); errors.Is(err, errUnjudged) {
					unjudged++
				}
				t.Logf("%s: %.700s", operation, strings.Join(strings.Fields(err.Error()), " "))
			}
			t.Logf("%d of %d valid", valid-before, len(j.operations()))
		})
	}
	if total == 0 && !t.Failed() {
		t.Skip("xmllint judged nothing")
	}
	t.Logf("%d operations: %d valid, %d that xmllint cannot judge, %d failed", total, valid, unjudged, total-valid-unjudged)
	t.Logf("%d samples: %d were sent after a change of top-level arguments", c.samples, c.corrected)
	require.Equal(t, corpusOperations, total)
	assert.GreaterOrEqual(t, 100*valid, 97*definedOperations)
	// The first needs XML of the caller's own, in a wildcard that xmllint lets hold only declared elements.
	assert.Subset(t, []string{"UpdateContentTypesXmlDocument", "GetDelegate", "AddDelegate", "RemoveDelegate", "UpdateDelegate"}, failed)
}

func TestSharePointsListedQueryShowsHowToNameAField(t *testing.T) {
	files, _ := corpus(t)
	listed := publish(t, files, "sharepoint-lists.wsdl").tools["GetListItems"].InputSchema
	var at any = decode(t, listed)
	for key := range strings.SplitSeq("query.Query.Where.Eq.FieldRef.Name", ".") {
		object := at.(map[string]any)
		if items, ok := object["items"].(map[string]any); ok {
			object = items
		}
		require.Contains(t, object["properties"], key)
		at = object["properties"].(map[string]any)[key]
	}
}

func TestEveryListedSchemaIsOneThatClientsAccept(t *testing.T) {
	files, descriptions := corpus(t)
	metaschema, err := newCompiler().Compile("https://json-schema.org/draft/2020-12/schema") // It is built in.
	require.NoError(t, err)

	for _, d := range descriptions {
		t.Run(d.name, func(t *testing.T) {
			p := publish(t, files, d.name)
			p.PublishToolset(t, toolset.Toolset{Name: "all", OutputSchema: true}, "api")
			tools, largest := p.list(t), 0
			require.NotEmpty(t, tools)
			for _, tool := range tools {
				for _, listed := range []json.RawMessage{tool.InputSchema, tool.OutputSchema} {
					largest = max(largest, len(listed))
					assert.LessOrEqual(t, len(listed), 64_000, tool.Name)
					assert.NotContains(t, string(listed), `"$ref"`, tool.Name)
					root := decode(t, listed)
					require.NoError(t, metaschema.Validate(root), tool.Name)
					assert.Equal(t, "object", root["type"], tool.Name)
					assert.Subset(t, []string{"type", "properties", "required", "additionalProperties", "description"},
						slices.Collect(maps.Keys(root)), tool.Name)
				}
			}
			t.Logf("%d tools; the largest schema has %d bytes", len(tools), largest)
		})
	}
}
