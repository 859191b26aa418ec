package sources_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A browser is a wiki on two replicas, whose server keeps a page for each session. Its
// balancer knows a session only by its cookie.
type browser struct {
	*fixture.Wiki
	other *fixture.Replica
	// pages are by session, and ended has the page of each that was deleted.
	pages, expired sync.Map
	ended          chan string
}

func newBrowser(t *testing.T, open func() store.Store) *browser {
	b := &browser{ended: make(chan string, 16)}
	tools := server.NewMCPServer("browser", "1")
	tools.AddTool(mcp.NewTool("navigate", mcp.WithString("url")), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		b.pages.Store(r.Header.Get(mcp.HeaderSessionID), r.GetString("url", ""))
		return mcp.NewToolResultText("done"), nil
	})
	tools.AddTool(mcp.NewTool("snapshot", mcp.WithReadOnlyHintAnnotation(true)), func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		page, _ := b.pages.LoadOrStore(r.Header.Get(mcp.HeaderSessionID), "about:blank")
		return mcp.NewToolResultText(page.(string)), nil
	})
	handler := server.NewStreamableHTTPServer(tools)
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id := r.Header.Get(mcp.HeaderSessionID)
		page, known := b.pages.Load(id)
		_, expired := b.expired.Load(page)
		switch _, unpinned := r.Cookie("pin"); {
		case r.Header.Get("Authorization") != "Bearer "+fixture.WikiToken:
			w.WriteHeader(http.StatusUnauthorized)
			return
		case id == "":
			assert.Error(t, unpinned, "a new session has another's cookie")
			http.SetCookie(w, &http.Cookie{Name: "pin", Value: "a"})
		case unpinned != nil, expired:
			http.NotFound(w, r)
			return
		case r.Method == http.MethodDelete && known:
			b.ended <- page.(string)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(balancer.Close)

	b.Wiki = fixture.NewWikiWith(t, mcpgov.Options{Store: open()})
	b.other = fixture.NewReplica(t, mcpgov.Options{Store: open(), Secrets: func(context.Context, string, string) (string, error) { return fixture.WikiToken, nil }})
	fixture.Edit(t, b.Config.Targets(), "wiki", func(target *mapping.Target) { target.URL = balancer.URL })
	fixture.Put(t, b.Config.Mappings(), mapping.Mapping{Name: "browser", API: b.DiscoverTools()})
	b.Publish("web", "browser")
	return b
}

func oneMemoryStore() func() store.Store {
	st := memory.New()
	return func() store.Store { return st }
}

// connect returns one new connection of the fixture's key, at each replica.
func (b *browser) connect() (here, there fixture.Client) {
	id := b.Speaking(fixture.Legacy).Ask("initialize", `"protocolVersion":"`+fixture.Legacy+`"`, `"capabilities":{"roots":{}}`,
		`"clientInfo":{"name":"test","version":"1"}`).Header.Get(mcp.HeaderSessionID)
	require.NotEmpty(b.T, id)
	at := func(r *fixture.Replica) fixture.Client {
		return r.Connect(b.Secret).Speaking(fixture.Legacy).With(mcp.HeaderSessionID, id)
	}
	return at(b.Replica), at(b.other)
}

func navigate(c fixture.Client, url string) {
	c.T.Helper()
	require.False(c.T, c.CallTool("web-navigate", `{"url":"`+url+`"}`).Result.IsError)
}

func snapshot(c fixture.Client) string {
	return c.CallTool("web-snapshot", `{}`).Result.Content[0].Text
}

func TestAnUpstreamSessionFollowsItsConnectionToAnyReplica(t *testing.T) {
	t.Parallel()
	fixture.OnEachStore(t, func(t *testing.T, open func() store.Store) {
		b := newBrowser(t, open)
		first, firstThere := b.connect()
		second, secondThere := b.connect()
		navigate(first, "one")
		navigate(secondThere, "two")
		navigate(b.Client, "none")
		assert.Equal(t, []string{"one", "two"}, []string{snapshot(firstThere), snapshot(second)})

		require.NoError(t, b.Close(t.Context()))
		assert.Equal(t, "none", snapshot(b.other.Connect(b.Secret)))
		assert.Empty(t, b.ended)
	})
}

func TestTheModelIsToldWhenAnUpstreamsStateIsGone(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, oneMemoryStore())
	here, there := b.connect()
	for tool, arguments := range map[string]string{"web-snapshot": `{}`, "web-navigate": `{"url":"next"}`} {
		navigate(here, tool)
		b.expired.Store(tool, true)
		told := there.Fails(tool, arguments)
		assert.Contains(t, told.Message, "state that earlier calls left in it is lost")
		assert.NotContains(t, told.Message, "may have acted")
		assert.Equal(t, "about:blank", snapshot(here))
	}
}

func TestTheModelIsToldWhenAChangeLeadsToAnotherSession(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*browser){
		"the URL": func(b *browser) {
			fixture.Edit(b.T, b.Config.Targets(), "wiki", func(target *mapping.Target) { target.URL += "/v2" })
		},
		"the auth profile": func(b *browser) {
			profile, err := b.Config.AuthProfiles().Get(b.T.Context(), "wiki")
			require.NoError(b.T, err)
			fixture.Put(b.T, b.Config.AuthProfiles(), mapping.AuthProfile{Name: "new", Type: profile.Type, Secret: profile.Secret, Targets: profile.Targets})
			fixture.Edit(b.T, b.Config.Toolsets(), "web", func(set *toolset.Toolset) { set.Mappings[0].Auth = "new" })
		},
		"the relay": func(b *browser) {
			fixture.Edit(b.T, b.Config.Mappings(), "browser", func(m *mapping.Mapping) { m.Relay = []mapping.Relay{mapping.Roots} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBrowser(t, oneMemoryStore())
			here, _ := b.connect()
			navigate(here, "one")
			change(b)
			assert.Contains(t, here.Fails("web-snapshot", `{}`).Message, "is lost")
			assert.Equal(t, "about:blank", snapshot(here))
		})
	}
}

func TestEndingAConnectionEndsOnlyItsUpstreamSessions(t *testing.T) {
	t.Parallel()
	b := newBrowser(t, oneMemoryStore())
	first, firstThere := b.connect()
	second, _ := b.connect()
	navigate(first, "one")
	navigate(second, "two")
	firstThere.Do(firstThere.Raw(http.MethodDelete, ""))
	assert.Equal(t, "one", fixture.Receive(t, b.ended))
	assert.Equal(t, "two", snapshot(second))
	assert.Contains(t, first.Fails("web-snapshot", `{}`).Message, "is lost", "on the replica that has not heard of it")
}

func TestAnUpstreamSessionEndsWithItsCallersAccess(t *testing.T) {
	t.Parallel()
	for name, withdraw := range map[string]func(*browser){
		"the key is revoked": (*browser).Revoke,
		"the client is switched off": func(b *browser) {
			fixture.Edit(b.T, b.Config.Clients(), "helpdesk", func(c *clientapp.Client) { c.Active = new(false) })
		},
		"the profile is for another target": func(b *browser) {
			fixture.Put(b.T, b.Config.Targets(), mapping.Target{Name: "other", URL: b.HTTP.URL})
			fixture.Edit(b.T, b.Config.AuthProfiles(), "wiki", func(p *mapping.AuthProfile) { p.Targets = []string{"other"} })
		},
		"the target is moved": func(b *browser) {
			fixture.Edit(b.T, b.Config.Targets(), "wiki", func(target *mapping.Target) { target.URL = b.HTTP.URL })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBrowser(t, oneMemoryStore())
			navigate(b.other.Connect(b.Secret), "one")
			withdraw(b)
			assert.Equal(t, "one", fixture.Receive(t, b.ended))
		})
	}
}
