package connections_test

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/serve/accounts"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/account"
	"github.com/mcpgov/mcpgov/toolset/mapping"
	"github.com/mcpgov/mcpgov/toolset/mapping/upstream"
)

const (
	resourcePath = "/.well-known/oauth-protected-resource"
	issuerPath   = "/.well-known/oauth-authorization-server/realm"
)

// A protected is a replica whose tool is that of an MCP server at /mcp, and whose profile has no
// endpoints. The same server is the issuer /realm. The tool gives the user and the session.
type protected struct {
	*replica
	url string

	mu        sync.Mutex
	challenge string
	documents map[string]map[string]any
	// ended has each session that a user has deleted.
	ended sync.Map
}

func newProtected(t *testing.T, change ...func(*mcpgov.Options)) *protected {
	type userKey struct{}
	p, tools := newProvider(), server.NewMCPServer("wiki", "1")
	tools.AddTool(mcp.NewTool("list"), func(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		login := ctx.Value(userKey{}).(string) + " " + server.ClientSessionFromContext(ctx).SessionID()
		return mcp.NewToolResultStructuredOnly(map[string]string{"login": login}), nil
	})
	s, handler := &protected{}, server.NewStreamableHTTPServer(tools)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		document, challenge := s.documents[r.URL.Path], s.challenge
		s.mu.Unlock()
		switch user := p.user(r); {
		case document != nil:
			reply(w, http.StatusOK, document)
		case r.URL.Path == "/token":
			p.token(w, r)
		case r.URL.Path != "/mcp":
			http.NotFound(w, r)
		case user == "":
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodDelete:
			s.ended.Store(r.Header.Get(mcp.HeaderSessionID), user)
		default:
			handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
		}
	}))
	t.Cleanup(site.Close)
	s.url = site.URL
	s.documents = map[string]map[string]any{
		resourcePath + "/mcp": {"resource": s.url + "/mcp", "authorization_servers": []string{s.url + "/realm"}, "scopes_supported": []string{"pages", "comments"}},
		issuerPath: {
			"issuer": s.url + "/realm", "authorization_endpoint": s.url + "/authorize", "token_endpoint": s.url + "/token",
			"code_challenge_methods_supported": []string{"S256"},
		},
	}

	opts := options(t, memory.New())
	for _, c := range change {
		c(&opts)
	}
	s.replica = open(t, p, opts)
	s.publish(s.url)
	s.moveTarget(s.url + "/mcp")
	s.editProfile(func(p *mapping.AuthProfile) { p.AuthURL, p.TokenURL, p.Scopes = "", "", nil })
	api, err := upstream.Import([]byte(`{"tools":[{"name":"list","inputSchema":{"type":"object"}}]}`))
	require.NoError(t, err)
	fixture.Put(t, s.config.Mappings(), mapping.Mapping{Name: "wiki", API: api})
	set := fixture.CRMToolset("support", "list")
	set.Mappings[0].Mapping, set.Mappings[0].Auth = "wiki", "own"
	require.NoError(t, s.config.Toolsets().Delete(t.Context(), "support", 0))
	fixture.Put(t, s.config.Toolsets(), set)
	return s
}

// set changes a member of a document.
func (s *protected) set(path, member string, value any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.documents[path] = maps.Clone(s.documents[path])
	s.documents[path][member] = value
}

func (s *protected) move(from, to string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.documents[to] = s.documents[from]
	delete(s.documents, from)
}

func (s *protected) tryToBegin(name string) error {
	_, err := s.Accounts().Begin(s.t.Context(), s.link(user(name)), user(name))
	return err
}

func TestAnMCPServersEndpointsAreDiscovered(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		arrange         func(*protected)
		resource, scope string
	}{
		"by the path": {func(*protected) {}, "/mcp", "pages comments"},
		"at the root": {func(s *protected) {
			s.move(resourcePath+"/mcp", resourcePath)
			s.set(resourcePath, "resource", s.url)
		}, "", "pages comments"},
		"by the challenge": {func(s *protected) {
			s.move(resourcePath+"/mcp", "/about")
			s.challenge = `Bearer error_description="no scope=admin, sorry", scope="pages", resource_metadata="` + s.url + `/about"`
		}, "/mcp", "pages"},
		"OpenID, inserted": {func(s *protected) { s.move(issuerPath, "/.well-known/openid-configuration/realm") }, "/mcp", "pages comments"},
		"OpenID, appended": {func(s *protected) { s.move(issuerPath, "/realm/.well-known/openid-configuration") }, "/mcp", "pages comments"},
		"from the profile's issuer": {func(s *protected) {
			s.move(resourcePath+"/mcp", "/nowhere")
			s.editProfile(func(p *mapping.AuthProfile) { p.Issuer, p.Scopes = s.url+"/realm", []string{"own"} })
		}, "/mcp", "own"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newProtected(t)
			c.arrange(s)
			asked, err := url.Parse(s.begin(user("ana")).URL)
			require.NoError(t, err)
			assert.Equal(t, "/authorize", asked.Path)
			assert.Subset(t, asked.Query(), url.Values{"resource": {s.url + c.resource}, "scope": {c.scope}})

			s.connect(user("ana"), "ana@wiki")
			s.provider.forgetAccess()
			assert.Regexp(t, "^ana@wiki ", s.login(user("ana")))
			assert.Equal(t, s.url+c.resource, s.provider.requests("refresh_token")[0].Get("resource"))
		})
	}
}

func TestMetadataThatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	const resource = resourcePath + "/mcp"
	for reason, spoil := range map[string]func(*protected){
		"which is not the target": func(s *protected) { s.set(resource, "resource", "https://bank.test/mcp") },
		`/mc", which is not`:      func(s *protected) { s.set(resource, "resource", s.url+"/mc") },
		"names no authorization":  func(s *protected) { s.set(resource, "authorization_servers", []string{}) },
		"about another issuer":    func(s *protected) { s.set(issuerPath, "issuer", s.url) },
		"does not offer PKCE":     func(s *protected) { s.set(issuerPath, "code_challenge_methods_supported", []string{"plain"}) },
		"not a plain https URL":   func(s *protected) { s.set(issuerPath, "authorization_endpoint", "javascript://host/%0aalert(1)") },
		"there is none at":        func(s *protected) { s.move(issuerPath, "/nowhere") },
		"request body too large":  func(s *protected) { s.set(issuerPath, "padding", strings.Repeat("x", 1<<20)) },
	} {
		s := newProtected(t)
		spoil(s)
		err := s.tryToBegin("ana")
		assert.ErrorIs(t, err, account.ErrProvider)
		assert.ErrorContains(t, err, reason)
	}
}

func TestDiscoveredAddressesAreHeldToTheRulesForTargets(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0")
	if err != nil {
		t.Skip("there is no second loopback address:", err)
	}
	outside := &httptest.Server{Listener: listener, Config: &http.Server{
		ReadHeaderTimeout: fixture.Patience,
		Handler:           http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("reached:", r.URL) }),
	}}
	outside.Start()
	defer outside.Close()
	confined := func(o *mcpgov.Options) { o.AllowedNetworks = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")} }

	s := newProtected(t, confined)
	s.challenge = `Bearer resource_metadata="` + outside.URL + `"`
	assert.ErrorIs(t, s.tryToBegin("ana"), account.ErrProvider)

	s = newProtected(t, confined)
	s.set(resourcePath+"/mcp", "authorization_servers", []string{outside.URL})
	assert.ErrorIs(t, s.tryToBegin("ana"), account.ErrProvider)

	s = newProtected(t, confined)
	s.set(issuerPath, "token_endpoint", outside.URL)
	begun := s.begin(user("ana"))
	_, err = s.Accounts().Finish(t.Context(), fixture.Tenant, "own", s.provider.consent(begun.URL, "ana@wiki"), begun.Binding)
	assert.ErrorIs(t, err, account.ErrProvider)
}

func TestAnIssuerThatNamesItselfMustDoSoInItsAnswer(t *testing.T) {
	t.Parallel()
	s := newProtected(t)
	s.set(issuerPath, "authorization_response_iss_parameter_supported", true)
	finish := func(iss ...string) error {
		begun := s.begin(user("ana"))
		query := s.provider.consent(begun.URL, "ana@wiki")
		query["iss"] = iss
		_, err := s.Accounts().Finish(t.Context(), fixture.Tenant, "own", query, begun.Binding)
		return err
	}
	assert.ErrorIs(t, finish(), account.ErrProvider)
	assert.ErrorIs(t, finish(s.url+"/other"), account.ErrProvider)
	assert.ErrorIs(t, finish(s.url+"/realm", s.url+"/other"), account.ErrProvider)
	assert.Empty(t, s.provider.requests("authorization_code"))
	assert.NoError(t, finish(s.url+"/realm"))
}

func TestAServerCannotSendTheClientsSecretToAnotherIssuerLater(t *testing.T) {
	t.Parallel()
	s := newProtected(t)
	s.connect(user("ana"), "ana@wiki")
	const other = "/.well-known/oauth-authorization-server/other"
	s.move(issuerPath, other)
	s.set(other, "issuer", s.url+"/other")
	s.set(resourcePath+"/mcp", "authorization_servers", []string{s.url + "/other"})
	assert.ErrorContains(t, s.tryToBegin("bo"), "set it as the profile's issuer")

	s.editProfile(func(p *mapping.AuthProfile) { p.Issuer = s.url + "/other" })
	assert.NoError(t, s.tryToBegin("bo"))
}

func TestAnUpstreamSessionServesOneConnection(t *testing.T) {
	t.Parallel()
	s := newProtected(t)
	session := func() string {
		_, id, _ := strings.Cut(s.login(user("ana")), "@wiki ")
		require.NotEmpty(t, id)
		return id
	}
	id := s.connect(user("ana"), "ana@wiki").ID
	first := session()
	s.provider.forgetAccess()
	s.login(user("ana")) // It finds the token refused.
	assert.Equal(t, first, session(), "a refresh keeps the session")

	require.NoError(t, s.Accounts().Disconnect(t.Context(), user("ana"), id))
	by, _ := s.ended.Load(first)
	assert.Equal(t, "ana@wiki", by, "disconnecting ends the session")
	s.connect(user("ana"), "other@wiki")
	assert.Contains(t, s.login(user("ana")), "is lost")
	second := session()
	assert.NotEqual(t, first, second)

	s.editProfile(func(p *mapping.AuthProfile) { p.Audience = "other" }) // This ends the connection, and leaves its session.
	s.connect(user("ana"), "third@wiki")
	assert.Contains(t, s.login(user("ana")), "is lost")
	assert.NotEqual(t, second, session())

	s.moveTarget(s.url + "/elsewhere")
	s.moveTarget(s.url + "/mcp")
	s.link(user("ana"))
}

func TestDiscoveringToolsBorrowsNoUsersToken(t *testing.T) {
	t.Parallel()
	s := newProtected(t)
	s.connect(user("ana"), "ana@wiki")
	_, err := s.Discover(t.Context(), fixture.Platform, fixture.Tenant, "crm", "own")
	assert.ErrorContains(t, err, "lends no user's token")
}

func TestASessionGetsNoTokenOfALaterConnection(t *testing.T) {
	t.Parallel()
	s := newProtected(t)
	s.connect(user("ana"), "ana@wiki")
	tools := catalog.New(catalog.Options{Store: s.opts.Store})
	defer tools.Close()
	snapshot, err := tools.Latest(t.Context(), fixture.Tenant)
	require.NoError(t, err)
	view := snapshot.View(user("ana"), "")
	owner := view.OwnerOf(view.Lookup("support-list"))
	service := accounts.Service{URL: s.opts.ConnectURL, State: s.opts.Store.(store.State), Cipher: s.opts.Cipher}

	entry := s.stored("account/")[0]
	var record struct{ Grant []byte }
	require.NoError(t, json.Unmarshal(entry.Value, &record))
	grant, err := sealed.Open(t.Context(), s.opts.Cipher, fixture.Tenant, entry.Key, record.Grant)
	require.NoError(t, err)
	var first accounts.Token
	require.NoError(t, json.Unmarshal(grant, &first))
	owner.Account = first.Connection
	token, err := service.TokenOf(t.Context(), snapshot, owner)
	require.NoError(t, err)
	require.Equal(t, first, token)

	require.NoError(t, s.Accounts().Disconnect(t.Context(), user("ana"), s.listed()[0].ID))
	s.connect(user("ana"), "other@wiki")
	_, err = service.TokenOf(t.Context(), snapshot, owner)
	assert.ErrorIs(t, err, store.ErrNotFound)
}
