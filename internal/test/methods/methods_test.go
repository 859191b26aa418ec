package methods_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const completeWho = `"ref":{"type":"ref/prompt","name":"docs-greet"},"argument":{"name":"who","value":"a"}`

func TestItemsReachTheClientAsTheirServerHasThem(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, _ *docs, c fixture.Client) {
		assert.JSONEq(t, `[{"name":"docs-greet","arguments":[{"name":"who","required":true}]}]`, member(t, c.Ask("prompts/list"), "prompts"))
		assert.JSONEq(t, `[{"uriTemplate":"file:///notes/{name}","name":"note"}]`, member(t, c.Ask("resources/templates/list"), "resourceTemplates"))
		resources := member(t, c.Ask("resources/list"), "resources")
		assert.JSONEq(t, `[{"uri":"file:///notes","name":"notes"},{"uri":"file:///readme.md","name":"readme","size":9007199254740993}]`, resources)
		assert.Contains(t, resources, "9007199254740993")

		prompt := c.Ask("prompts/get", `"name":"docs-greet","arguments":{"who":"Ann"}`)
		assert.Equal(t, "Greet Ann.", prompt.Result.Messages[0].Content.Text)
		assert.Contains(t, prompt.Body, image)
		for _, uri := range []string{readme, folder + "/monday"} {
			assert.Equal(t, contentsOf(uri), member(t, c.Ask("resources/read", uriParam(uri)), "contents"))
		}
		assert.JSONEq(t, `{"values":["ann"]}`, member(t, c.Ask("completion/complete", completeWho), "completion"))
	})
}

func TestCapabilitiesNameResourcesCompletionsAndApps(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, _ *docs, c fixture.Client) {
		hello := c.Ask("initialize", `"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}`)
		if c.Version == fixture.Modern {
			hello = c.Ask("server/discover")
		}
		assert.JSONEq(t, `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},
			"completions":{},"logging":{},"extensions":{"io.modelcontextprotocol/ui":{}}}`, member(t, hello, "capabilities"))
	})
}

func TestReadKeepsItsMetaButNoServersWordOnCaching(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, _ *docs, c fixture.Client) {
		read := c.Ask("resources/read", uriParam(readme))
		assert.Contains(t, member(t, read, "_meta"), `"shelf":7`)
		assert.Equal(t, 2, strings.Count(read.Body, `"_meta"`), "one is the contents'")
		assert.Equal(t, c.Version == fixture.Modern, strings.Contains(read.Body, mcp.MetaKeyServerInfo))
		want := [3]string{}
		if c.Version == fixture.Modern {
			want = [3]string{"0", `"private"`, `"complete"`}
		}
		for _, a := range []fixture.Answer{read, c.Ask("resources/list"), c.Ask("resources/templates/list"), c.Ask("prompts/list")} {
			assert.Equal(t, want, [3]string{member(t, a, "ttlMs"), member(t, a, "cacheScope"), member(t, a, "resultType")}, a.Body)
		}
	})
}

func TestWithheldResourceIsAnsweredAsOneThatDoesNotExist(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, d *docs, c fixture.Client) {
		const absent = "other:///nothing"
		want, got := c.Ask("resources/read", uriParam(absent)), c.Ask("resources/read", uriParam(payroll))
		assert.Equal(t, want.Status, got.Status)
		assert.Equal(t, strings.ReplaceAll(want.Body, absent, payroll), got.Body)
		assert.JSONEq(t, "{"+uriParam(payroll)+"}", member(t, got, "data"))
		code := map[string]int{fixture.Legacy: mcp.RESOURCE_NOT_FOUND, fixture.Modern: mcp.INVALID_PARAMS}[c.Version]
		assert.Equal(t, code, got.Error.Code)
		assert.Len(t, d.Records(), 2)

		d.Quarantine(d.ToolID(readme))
		offline := c.Ask("resources/read", uriParam(readme))
		assert.Equal(t, strconv.Itoa(code), member(t, offline, "code"))
		assert.Contains(t, offline.Body, "offline")
	})
}

func TestInvalidArgumentsOfAPromptAreAnErrorOfTheProtocol(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, d *docs, c fixture.Client) {
		a := c.Ask("prompts/get", `"name":"docs-greet"`)
		assert.Equal(t, mcp.INVALID_PARAMS, a.Error.Code)
		assert.Equal(t, c.Version == fixture.Modern, a.Status == http.StatusBadRequest)
		assert.Contains(t, member(t, a, "message"), "who")
		assert.Equal(t, payloadlog.OutcomeInvalid, d.LastRecord().Outcome)
	})
}

func TestNameHeaderMustBeTheURIThatIsRead(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	r := d.Speaking(fixture.Modern).Request("resources/read", uriParam(readme))
	r.Header.Set(mcp.HeaderName, folder)
	assert.Equal(t, mcp.HEADER_MISMATCH, d.Do(r).Error.Code)
	assert.Empty(t, d.Records())
}

func TestPromptAndReadCanTakeRounds(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Modern)
	for _, c := range []fixture.Client{d.Client, d.attach(server.NewMCPServer("host", "1"))} {
		for _, asked := range [][4]string{
			{"prompts/get", "docs-greet", `"name":"docs-greet","arguments":{"who":"asks"}`, "messages"},
			{"resources/read", folder + "/asks", uriParam(folder + "/asks"), "contents"},
		} {
			ask := func(more string) fixture.Answer {
				meta := fmt.Sprintf(`"_meta":{%q:%q,%q:{"roots":{}}}`, mcp.MetaKeyProtocolVersion, fixture.Modern, mcp.MetaKeyClientCapabilities)
				return c.Do(c.Speaking(fixture.Modern).With(mcp.HeaderMethod, asked[0]).With(mcp.HeaderName, asked[1]).
					Raw(http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s,%s%s}}`, asked[0], asked[2], meta, more)))
			}
			first := ask("")
			require.Equal(t, `"input_required"`, member(t, first, "resultType"), first.Body)
			assert.Contains(t, member(t, first, "inputRequests"), "roots/list")
			second := ask(`,"inputResponses":{"where":{"roots":[]}},"requestState":` + member(t, first, "requestState"))
			assert.Equal(t, `"complete"`, member(t, second, "resultType"), second.Body)
			assert.Greater(t, len(member(t, second, asked[3])), len("[]"))
		}
	}
}

func TestListChangedTellsOfResourcesToo(t *testing.T) {
	eachFront(t, fixture.Legacy, func(t *testing.T, d *docs, c fixture.Client) {
		r := c.Raw(http.MethodGet, "")
		if c.Version == fixture.Modern {
			r = c.Request("subscriptions/listen", `"notifications":{"resourcesListChanged":true}`)
		}
		s := open(t, r)
		if c.Version == fixture.Modern {
			s.next() // The acknowledgement.
		}
		d.Quarantine(d.ToolID(readme))
		assert.Equal(t, mcp.MethodNotificationResourcesListChanged, fixture.Receive(t, s.events).Method)
	})
}

func TestHostsOwnResourcesAndTemplatesWinAClash(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Legacy)
	var seen []string
	host := server.NewMCPServer("host", "1", server.WithPaginationLimit(1))
	c := initialized(d.attach(host))
	server.WithResourceHandlerMiddleware(func(next server.ResourceHandlerFunc) server.ResourceHandlerFunc {
		return func(ctx context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			d.library.change(func() { seen = append(seen, req.Params.URI) })
			return next(ctx, req)
		}
	})(host)
	own := func(_ context.Context, req mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: req.Params.URI, Text: "the host's"}}, nil
	}
	host.SetResources(server.ServerResource{Resource: mcp.NewResource(readme, "own"), Handler: own})
	host.AddResourceTemplate(mcp.NewResourceTemplate("own://{name}", "a"), own)
	host.AddResourceTemplate(mcp.NewResourceTemplate(folder+"/own-{name}", "b"), own)

	uris := []string{readme, folder + "/own-plan", folder + "/plan", folder}
	for i, uri := range uris {
		contents := member(t, c.Ask("resources/read", uriParam(uri)), "contents")
		assert.Contains(t, contents, uri)
		assert.Equal(t, i < 2, strings.Contains(contents, "the host's"), uri)
	}
	d.library.change(func() { assert.Equal(t, uris, seen) })

	pages := func(method, name string) (all string) {
		for cursor := `""`; cursor != ""; {
			page := c.Ask(method, `"cursor":`+cursor)
			all, cursor = all+member(t, page, name), member(t, page, "nextCursor")
		}
		return all
	}
	resources := pages("resources/list", "resources")
	assert.Equal(t, []int{1, 2}, []int{strings.Count(resources, readme), strings.Count(resources, `"uri"`)}, resources)
	assert.Equal(t, 3, strings.Count(pages("resources/templates/list", "resourceTemplates"), "uriTemplate"))
}

func TestAPromptsStateDoesNotServeAToolOfItsName(t *testing.T) {
	t.Parallel()
	d := newDocs(t, fixture.Modern)
	api, err := upstream.Import([]byte(`{"tools":[{"name":"greet","inputSchema":{"type":"object","properties":{"who":{"type":"string"}}}}]}`))
	require.NoError(t, err)
	fixture.Put(t, d.Config.Mappings(), mapping.Mapping{Name: "twin", API: api})
	fixture.Edit(t, d.Config.Toolsets(), "docs", func(s *toolset.Toolset) {
		s.Mappings = append(s.Mappings, toolset.Binding{Mapping: "twin", Target: "docs", Include: []string{"greet"}})
	})
	ask := func(method, more string) fixture.Answer {
		meta := fmt.Sprintf(`"_meta":{%q:%q,%q:{"roots":{}}}`, mcp.MetaKeyProtocolVersion, fixture.Modern, mcp.MetaKeyClientCapabilities)
		return d.Do(d.Speaking(fixture.Modern).With(mcp.HeaderMethod, method).With(mcp.HeaderName, "docs-greet").Raw(http.MethodPost,
			fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":"docs-greet","arguments":{"who":"asks"},%s%s}}`, method, meta, more)))
	}
	answers := `,"inputResponses":{"where":{"roots":[]}},"requestState":` + member(t, ask("prompts/get", ""), "requestState")
	assert.Regexp(t, `"error":.*requestState`, ask("tools/call", answers).Body)
	assert.Equal(t, `"complete"`, member(t, ask("prompts/get", answers), "resultType"))
}
