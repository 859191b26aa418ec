package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source"
)

const noSuchMethod = `{"code":-32601,"message":"no"}`

func discover(t *testing.T, handler http.Handler) (string, error) {
	_, s := serve(t, handler)
	found, err := Discover(t.Context(), s.URL, func(ctx context.Context, use func(context.Context, source.Doer) error) error { return use(ctx, s.Do) })
	return string(found), err
}

func TestDiscoveryFindsAllThatAServerDeclaresAndWhatEachEntryNeeds(t *testing.T) {
	var can source.Capabilities
	found, err := discover(t, answering(func(m message) string {
		switch m.Method {
		case methodInitialize:
			var p params
			assert.NoError(t, json.Unmarshal(m.Params, &p))
			can = source.ReadCapabilities(p.Capabilities)
			return `{"protocolVersion":"2025-11-25","instructions":"Be <kind>.","capabilities":{"tools":{},"prompts":{},"resources":{}}}`
		case "tools/list":
			tools := `{"name":"plain"}`
			if can&source.Samples == 0 {
				tools += `,{"name":"fallback"}`
			} else if tools += `,{"name":"think","_meta":{"n":1.10}}`; can&source.ListsRoots != 0 {
				tools += `,{"name":"both"}`
			}
			return `{"tools":[` + tools + `]}`
		case "prompts/list":
			return `{"prompts":[{"name":"think"}]}`
		case "resources/list":
			return `{"resources":[{"uri":"a:b"}]}`
		}
		return noSuchMethod
	}))
	require.NoError(t, err)
	assert.Equal(t, `{"tools":[{"name":"plain"},{"_meta":{"mcpgov/needs":["sampling"],"n":1.10},"name":"think"},`+
		`{"_meta":{"mcpgov/needs":["sampling","roots"]},"name":"both"},{"name":"fallback"}],`+
		`"prompts":[{"name":"think"}],"resources":[{"uri":"a:b"}],"instructions":"Be <kind>."}`, found)
}

func TestAServerThatKeepsNoSessionsIsAskedInTheStatelessRevisionIfItCan(t *testing.T) {
	for _, handshake := range []string{`{"protocolVersion":"2025-11-25"}`, noSuchMethod} {
		found, err := discover(t, answering(func(m message) string {
			switch {
			case m.Method == methodInitialize:
				return handshake
			case m.Method == "server/discover":
				return `{"supportedVersions":["2026-07-28"],"capabilities":{"prompts":{}}}`
			case m.Method == "prompts/list" && strings.Contains(string(m.Params), stateless):
				return `{"prompts":[{"name":"p"}]}`
			}
			return noSuchMethod
		}))
		require.NoError(t, err)
		assert.Equal(t, `{"tools":[],"prompts":[{"name":"p"}]}`, found)
	}
}

func TestAStatelessServerNeedNotDescribeItself(t *testing.T) {
	found, err := discover(t, answering(func(m message) string {
		if m.Method == "tools/list" {
			return `{"tools":[{"name":"t"}]}`
		}
		return noSuchMethod
	}))
	require.NoError(t, err)
	assert.Equal(t, `{"tools":[{"name":"t"}]}`, found)
}

func TestOnlyAMissingCursorEndsAListThatGoesOn(t *testing.T) {
	page := func(tool, cursor string) string { return `{"tools":[` + tool + `],"nextCursor":` + cursor + `}` }
	for name, c := range map[string]struct {
		pages       []string
		sent, found string
	}{
		"null":                       {[]string{page("1", `"a"`), page("2", "null")}, `{}{"cursor":"a"}`, "[1,2]"},
		"an empty cursor":            {[]string{page("1", `""`), `{"tools":[2]}`}, `{}{"cursor":""}`, "[1,2]"},
		"the same cursor":            {[]string{page("1", `"a"`), page("2", `"a"`), page("3", "null")}, `{}{"cursor":"a"}{"cursor":"a"}`, "[1,2,3]"},
		"empty pages":                {[]string{page("", `"a"`), page("", `"b"`), page("1", "null")}, `{}{"cursor":"a"}{"cursor":"b"}`, "[1]"},
		"empty, and it starts again": {[]string{page("1", `""`), page("1", `""`)}, `{}{"cursor":""}`, "[1]"},
		"empty, and it is refused":   {[]string{page("1", `""`), `{"code":-32602}`}, `{}{"cursor":""}`, "[1]"},
		"a circle":                   {[]string{page("1", `"a"`), page("1", `"a"`)}, `{}{"cursor":"a"}`, "null"},
		"a cursor that is refused":   {[]string{page("1", `"a"`), `{"code":-32602}`}, `{}{"cursor":"a"}`, "null"},
	} {
		sent := ""
		pool, s := serve(t, answering(func(m message) (page string) {
			sent, page, c.pages = sent+string(m.Params), c.pages[0], c.pages[1:]
			return page
		}))
		tools, err := conn{Server: s, session: new(session), pool: pool}.list(t.Context(), toolList)
		found, _ := json.Marshal(tools)
		assert.Equal(t, c.found, string(found), name)
		assert.Equal(t, c.found == "null", err != nil, name)
		assert.Equal(t, c.sent, sent, name)
	}
}
