package soap_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	ordersWSDL = "orders.wsdl"
	smallOrder = `{"customer": "c1", "order": {"line": [{"sku": "a", "count": 1}]}}`
)

// A binding is one way to offer the orders service.
type binding struct{ Style, Version string }

func inEveryBinding(t *testing.T, test func(*testing.T, binding)) {
	for _, b := range []binding{{"document", "1.1"}, {"rpc", "1.1"}, {"document", "1.2"}, {"rpc", "1.2"}} {
		t.Run(b.Style+" "+b.Version, func(t *testing.T) { test(t, b) })
	}
}

func (b binding) files(t *testing.T) fs.FS {
	t.Helper()
	var text bytes.Buffer
	require.NoError(t, template.Must(template.ParseFiles("testdata/orders.wsdl.tmpl")).Execute(&text, b))
	return fstest.MapFS{ordersWSDL: {Data: text.Bytes()}}
}

// A shop is the orders service, served by npm's soap and published on a gateway.
type shop struct {
	*published
	script *rig.Script
}

// openShop starts a shop, which demands a UsernameToken unless username is empty.
func openShop(t *testing.T, b binding, username, password string) shop {
	t.Helper()
	files := b.files(t)
	text, err := fs.ReadFile(files, ordersWSDL)
	require.NoError(t, err)
	script := rig.StartScript(t, "testdata/server.js")
	require.NoError(t, script.Send(map[string]string{"wsdl": string(text), "version": b.Version, "username": username, "password": password}))
	var listening struct{ URL string }
	require.NoError(t, script.Receive(&listening))

	p := publish(t, files, ordersWSDL)
	_, err = p.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: "api", URL: listening.URL})
	require.NoError(t, err)
	return shop{p, script}
}

// place places an order that must succeed, and returns the result and what the server parsed.
func (s shop) place(t *testing.T, arguments string) (results, parsed string) {
	t.Helper()
	a := s.call(t, "Place", arguments)
	require.Empty(t, a.Error)
	var report json.RawMessage
	require.NoError(t, s.script.Receive(&report))
	return string(a.Results), string(report)
}

// authenticate has calls carry a credential, whose secret is named "shop".
func (s shop) authenticate(t *testing.T, profile mapping.AuthProfile, secret string) {
	t.Helper()
	t.Setenv("MCPGOV_SECRET_ACME__SHOP", secret)
	profile.Name, profile.Targets = "shop", []string{"api"}
	_, err := s.AsAdmin().AuthProfiles().Put(t.Context(), profile)
	require.NoError(t, err)
	s.PublishToolset(t, toolset.Toolset{Name: "all", Mappings: []toolset.Binding{
		{Mapping: "api", Target: "api", Auth: "shop", Include: []string{toolset.AllEndpoints}},
	}})
}

func TestAnotherServerReadsTheArgumentsAndTheHeader(t *testing.T) {
	inEveryBinding(t, func(t *testing.T, b binding) {
		_, parsed := openShop(t, b, "", "").place(t, `{
			"order": {"total": 1.25e1, "urgent": true, "coupon": null, "note": "</note> &amp; ]]> 日本",
				"line": [{"count": 2, "sku": "007", "unit": "a \"box\" <1>"}, {"sku": "b", "count": 1}]},
			"Session": {"region": "R&D"}, "customer": "Jörg"}`)
		want := `{"session": {"region": "R&D"}, "body": {"customer": "Jörg", "order": {
			"line": [{"attributes": {"unit": "a \"box\" <1>"}, "sku": "007", "count": 2}, {"sku": "b", "count": 1}],
			"note": "</note> &amp; ]]> 日本", "coupon": null, "urgent": true, "total": 12.5}}}`
		if b.Style == "rpc" { // The server gives no types to what is in an rpc part.
			want = regexp.MustCompile(`: (true|[\d.]+)`).ReplaceAllString(want, `: "$1"`)
		}
		assert.JSONEq(t, want, parsed)
	})
}

func TestAnotherServersResponseHasTheSchemasTypes(t *testing.T) {
	inEveryBinding(t, func(t *testing.T, b binding) {
		results, _ := openShop(t, b, "", "").place(t, smallOrder)
		assert.JSONEq(t, `{"id": 42, "order": {"line": [{"unit": "a \"box\"", "sku": "007", "count": 3}],
			"note": "<b>Tom & Jörg</b> ]]>", "coupon": null, "urgent": false, "total": 19.5}}`, results)
	})
}

func TestAnotherServersFaultIsExplained(t *testing.T) {
	inEveryBinding(t, func(t *testing.T, b binding) {
		fault := openShop(t, b, "", "").call(t, "Place", strings.Replace(smallOrder, "c1", "greedy", 1)).Error
		assert.Contains(t, fault.Message, map[string]string{"1.1": "Client.OutOfStock", "1.2": "Sender.OutOfStock"}[b.Version])
		assert.Contains(t, fault.Detail, "Only 2 <left> & no more")
		assert.Contains(t, fault.Detail, `{"sku":"007","count":2}`)
	})
}

func TestAnotherServerChecksTheUsernameToken(t *testing.T) {
	const username, password = "r&d", `pä<ss>&"word"`
	inEveryBinding(t, func(t *testing.T, b binding) {
		s := openShop(t, b, username, password)
		assert.Contains(t, s.call(t, "Place", smallOrder).Error.Message, "AuthenticationFailure", "without a token")
		for passwordType, digest := range map[string]bool{"PasswordText": false, "PasswordDigest": true} {
			profile := mapping.AuthProfile{Type: mapping.WSSecurity, Username: username, Secret: "shop", Digest: digest}
			s.authenticate(t, profile, password)
			_, parsed := s.place(t, smallOrder)
			assert.Contains(t, parsed, `"passwordType":"`+passwordType+`"`)

			s.authenticate(t, profile, "another password")
			assert.Contains(t, s.call(t, "Place", smallOrder).Error.Message, "AuthenticationFailure", passwordType)
		}
	})
}

func TestACredentialInAHeaderReachesAnotherServerAndIsNoArgument(t *testing.T) {
	s := openShop(t, binding{"document", "1.1"}, "", "")
	require.Contains(t, string(s.list(t)[0].InputSchema), "Session")
	s.authenticate(t, mapping.AuthProfile{Type: mapping.SOAPHeaders, SOAPHeaders: map[string]string{"Session.region": "shop"}}, "se<ret")
	assert.NotContains(t, string(s.list(t)[0].InputSchema), "Session")
	_, parsed := s.place(t, smallOrder)
	assert.Contains(t, parsed, `"session":{"region":"se<ret"}`)
}
