package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/openapi"
)

// A shop is the example's server, with a client for each key.
type shop struct {
	// ctx only bounds a test that is failing.
	ctx                  context.Context
	gateway              *mcpgov.Gateway
	url                  string
	keys                 map[string]string
	helpdesk, storefront client
}

func newShop(t *testing.T) shop {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	t.Cleanup(cancel)
	gateway, err := mcpgov.New(mcpgov.Options{Store: memory.New()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, gateway.Close(context.Background())) })
	keys, err := publish(ctx, gateway)
	require.NoError(t, err)
	web := httptest.NewServer(newHost(gateway))
	t.Cleanup(web.Close)
	as := func(name string) client {
		c, err := connect(ctx, web.URL, keys[name])
		require.NoError(t, err)
		t.Cleanup(func() { _ = c.Close() })
		return c
	}
	return shop{ctx, gateway, web.URL, keys, as("helpdesk"), as("storefront")}
}

func (s shop) lists(t *testing.T, c client, want ...string) {
	t.Helper()
	names, err := c.names(s.ctx)
	require.NoError(t, err)
	assert.Equal(t, want, names)
}

func (s shop) text(t *testing.T, c client, tool, arguments string) string {
	t.Helper()
	result, err := c.call(s.ctx, tool, arguments)
	require.NoError(t, err)
	return result.Content[0].(*mcp.TextContent).Text
}

func TestRunShowsTwoCallersAndAQuarantine(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	assert.Regexp(t, `(?s)^storefront lists \[hours track]\n  refund is refused: .*unknown tool.*
helpdesk lists \[hours refund track]\n  refund answers: {"results":{"refunded":9007199254740993}.*list_changed
helpdesk lists \[hours track]\n  refund answers: This tool has been taken offline`, out.String())
}

func TestQuarantineIsAnnouncedToThoseWhoHadTheTool(t *testing.T) {
	s := newShop(t)
	s.lists(t, s.helpdesk, "hours", "refund", "track")
	require.NoError(t, quarantine(s.ctx, s.gateway, "refund"))
	require.NoError(t, s.helpdesk.awaitChange(s.ctx))
	s.lists(t, s.helpdesk, "hours", "track")
	s.lists(t, s.storefront, "hours", "track")
	assert.Empty(t, s.storefront.changed)
}

func TestForbiddenAndUnknownToolsAreAnsweredAlikeAndAudited(t *testing.T) {
	s := newShop(t)
	_, forbidden := s.storefront.call(s.ctx, "refund", `{"number":7}`)
	_, unknown := s.storefront.call(s.ctx, "nonsense", `{}`)
	require.ErrorContains(t, unknown, `unknown tool "nonsense"`)
	assert.EqualError(t, forbidden, strings.ReplaceAll(unknown.Error(), "nonsense", "refund"))
	invalid, err := s.storefront.call(s.ctx, "track", `{"number":"seven"}`)
	require.NoError(t, err)
	assert.True(t, invalid.IsError)

	records, _, err := s.gateway.Audit(s.ctx, security, payloadlog.Query{Tenant: tenant, Client: "storefront"})
	require.NoError(t, err)
	outcomes := map[string]payloadlog.Outcome{}
	for _, record := range records {
		outcomes[record.Tool] = record.Outcome
	}
	assert.Equal(t, map[string]payloadlog.Outcome{"refund": payloadlog.OutcomeDenied, "nonsense": payloadlog.OutcomeUnknownTool, "track": payloadlog.OutcomeInvalid}, outcomes)
}

func TestRevokedKeyIsToldAndThenRefused(t *testing.T) {
	s := newShop(t)
	caller, err := s.gateway.Authenticate(s.ctx, tenant, s.keys["helpdesk"])
	require.NoError(t, err)
	_, err = s.gateway.Admin(platform, tenant).Keys("helpdesk").Revoke(s.ctx, caller.KeyID)
	require.NoError(t, err)

	require.NoError(t, s.helpdesk.awaitChange(s.ctx))
	_, err = s.helpdesk.call(s.ctx, "refund", `{"number":7}`)
	assert.ErrorContains(t, err, "Unauthorized")
	s.lists(t, s.storefront, "hours", "track")
}

func TestServersOwnToolKeepsItsName(t *testing.T) {
	s := newShop(t)
	clash := registry.Func("hours", "Another.", func(context.Context, struct{}) (string, error) { return "never", nil })
	require.NoError(t, s.gateway.Expose(s.ctx, platform, tenant, registry.Exposure{Name: "clash", Clients: []string{"storefront"}}, clash))
	s.lists(t, s.storefront, "hours", "track")
	assert.Equal(t, "9 to 5", s.text(t, s.storefront, "hours", `{}`))
}

func TestImageArrivesAsABlockOfItsOwn(t *testing.T) {
	const png = "\x89PNG\x00\xff"
	photos := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "image/png")
		_, _ = w.Write([]byte(png))
	}))
	defer photos.Close()
	api, err := openapi.Import([]byte(`{"openapi":"3.0.3","info":{"title":"Photos","version":"1"},
		"paths":{"/photo":{"get":{"operationId":"get","responses":{"200":{"description":"A photo."}}}}}}`))
	require.NoError(t, err)

	s := newShop(t)
	admin := s.gateway.Admin(platform, tenant)
	_, err = admin.Mappings().Put(s.ctx, mapping.Mapping{Name: "photos", API: api})
	require.NoError(t, err)
	_, err = admin.Targets().Put(s.ctx, mapping.Target{Name: "photos", URL: photos.URL})
	require.NoError(t, err)
	_, err = admin.Toolsets().Put(s.ctx, toolset.Toolset{
		Name:     "photos",
		Mappings: []toolset.Binding{{Mapping: "photos", Target: "photos", Include: []string{"get"}}},
		Clients:  []toolset.Assignment{{Client: "storefront"}},
	})
	require.NoError(t, err)

	result, err := s.storefront.call(s.ctx, "photos-get", `{}`)
	require.NoError(t, err)
	require.Len(t, result.Content, 2)
	assert.Equal(t, &mcp.ImageContent{MIMEType: "image/png", Data: []byte(png)}, result.Content[1])
}

func TestClientOfAnEarlierVersionListsAndCalls(t *testing.T) {
	s := newShop(t)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "old", Version: "1"}, nil).Connect(s.ctx,
		&mcp.StreamableClientTransport{Endpoint: s.url, HTTPClient: &http.Client{Transport: bearer(s.keys["helpdesk"])}},
		&mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"})
	require.NoError(t, err)
	defer session.Close()
	old := client{ClientSession: session}
	s.lists(t, old, "hours", "refund", "track")
	assert.Contains(t, s.text(t, old, "refund", `{"number":9007199254740993}`), `"refunded":9007199254740993`)
}
