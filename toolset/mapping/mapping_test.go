package mapping_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/admintest"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestATargetNeedsAPlainHTTPURLAndARefusalNeverRepeatsIt(t *testing.T) {
	for _, good := range []string{"https://a.example", "http://[2001:db8::1]:8080/v2/", "https://a.example/a%20b?api-version=2"} {
		assert.NoError(t, mapping.Target{Name: "t", URL: good}.Validate())
	}
	for bad, reason := range map[string]string{
		"":                                  "absolute",
		"a.example/hunter2":                 "absolute",
		"ftp://a.example":                   "absolute",
		"https://me:hunter2@a.example":      "use an auth profile",
		"https://a.example?api_key=hunter2": "use an auth profile",
		"https://a.example#hunter2":         "fragment",
		"https://a.example/v2 ":             "white space",
		"https://a.example/v2\u00a0":        "white space",
		" https://a.example":                "white space",
		"https://a.example:80800":           "port",
		"https://a.example:0":               "port",
	} {
		err := mapping.Target{Name: "t", URL: bad}.Validate()
		require.Equal(t, []string{"url"}, admintest.Paths(t, err), bad)
		assert.ErrorContains(t, err, reason)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestATimeoutIsWrittenWithItsUnit(t *testing.T) {
	const text = `{"name":"t","url":"u","timeout":"1m30s"}`
	var target mapping.Target
	require.NoError(t, json.Unmarshal([]byte(text), &target))
	assert.EqualValues(t, 90*time.Second, target.Timeout)
	written, err := json.Marshal(target)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(written))

	assert.ErrorContains(t, json.Unmarshal([]byte(`{"timeout":"30"}`), &target), "write it with a unit")
	assert.Equal(t, []string{"name", "url", "timeout"}, admintest.Paths(t, mapping.Target{Timeout: -1}.Validate()))
}

func TestAnAuthProfileHasTheFieldsOfItsType(t *testing.T) {
	for _, c := range []struct {
		profile mapping.AuthProfile
		paths   []string
	}{
		{mapping.AuthProfile{Type: mapping.Bearer}, nil},
		{mapping.AuthProfile{Type: mapping.Basic, Username: "svc"}, nil},
		{mapping.AuthProfile{Type: mapping.APIKey, Query: "key"}, nil},
		{mapping.AuthProfile{Type: "oauth"}, []string{"type"}},
		{mapping.AuthProfile{Type: mapping.Basic, Username: "a:b"}, []string{"username"}},
		{mapping.AuthProfile{Type: mapping.Bearer, Header: "X-Key", Username: "svc"}, []string{"username", "header"}},
		{mapping.AuthProfile{Type: mapping.APIKey, Header: "X-Key", Query: "key"}, []string{"header"}},
		{mapping.AuthProfile{Type: mapping.APIKey, Header: "X Key"}, []string{"header"}},
		{mapping.AuthProfile{Type: mapping.APIKey, Cookie: "a;b"}, []string{"cookie"}},
	} {
		p := c.profile
		p.Name, p.Secret, p.Targets = "p", "crm-token", []string{"crm"}
		if c.paths == nil {
			assert.NoError(t, p.Validate())
		} else {
			assert.Equal(t, c.paths, admintest.Paths(t, p.Validate()))
		}
	}
}

func TestOAuthTLSAndSOAPProfilesNameWhatTheyLackOrWouldIgnore(t *testing.T) {
	const oauth = `"type":"oauth2","secret":"s","clientId":"c",`
	checkProfiles(t, map[string][]string{
		oauth + `"tokenUrl":"https://id.example/t","scopes":["a"],"audience":"b","tls":{"ca":"ca"}`: nil,
		`"type":"mtls","tls":{"certificate":"c","key":"k","ca":"ca"}`:                               nil,
		`"type":"mtls","tls":{"ca":"ca"}`:                                                           nil,
		`"type":"wsSecurity","username":"a:b","secret":"s","digest":true`:                           nil,
		`"type":"soapHeaders","soapHeaders":{"Session":"s","Login.password":"p"}`:                   nil,

		`"type":"oauth2"`:                                             {"tokenUrl", "clientId", "secret"},
		oauth + `"tokenUrl":"/token"`:                                 {"tokenUrl"},
		oauth + `"tokenUrl":"https://c:Hunter2@id.example"`:           {"tokenUrl"},
		oauth + `"tokenUrl":"https://i?client_secret=Hunter2"`:        {"tokenUrl"},
		`"type":"mtls"`:                                               {"tls"},
		`"type":"mtls","secret":"s","tls":{"certificate":"c"}`:        {"secret", "tls.key"},
		`"type":"mtls","tls":{"key":"-----BEGIN Hunter2"}`:            {"tls.certificate", "tls.key"},
		`"type":"bearer","secret":"s","tls":{"ca":"/etc/ca.pem"}`:     {"tls.ca"},
		`"type":"wsSecurity"`:                                         {"username", "secret"},
		`"type":"soapHeaders"`:                                        {"soapHeaders"},
		`"type":"soapHeaders","soapHeaders":{"A":"Hunter2","B.":"s"}`: {"soapHeaders.A", "soapHeaders.B."},
		`"type":"bearer","secret":"s","tokenUrl":"u","clientId":"c","scopes":["a"],"audience":"b","digest":true,"soapHeaders":{"A":"s"}`: {
			"tokenUrl", "clientId", "scopes", "audience", "digest", "soapHeaders",
		},
	})
}

// checkProfiles takes the members of each profile, and the paths of its problems.
func checkProfiles(t *testing.T, cases map[string][]string) {
	for fields, want := range cases {
		var p mapping.AuthProfile
		require.NoError(t, json.Unmarshal([]byte(`{"name":"p","targets":["crm"],`+fields+`}`), &p))
		if err := p.Validate(); want == nil {
			assert.NoError(t, err, fields)
		} else {
			assert.Equal(t, want, admintest.Paths(t, err), fields)
			assert.NotContains(t, err.Error(), "Hunter2")
		}
	}
}

func TestAProfilesHeadersAndResourceAreChecked(t *testing.T) {
	const bearer, oauth = `"type":"bearer","secret":"s",`, `"type":"oauth2","secret":"s","clientId":"c","tokenUrl":"https://id.example/t",`
	cases := map[string][]string{
		bearer + `"headers":{"X-Plan":"plan","X-Api-Key":"key"}`:                nil,
		`"type":"mtls","tls":{"ca":"ca"},"headers":{"Authorization":"a"}`:       nil,
		oauth + `"resource":"urn:crm"`:                                          nil,
		bearer + `"headers":{"X-Plan":"Hunter2","X-Other":""}`:                  {"headers.X-Other", "headers.X-Plan"},
		bearer + `"headers":{"X-Plan: Hunter2":"s","":"s"}`:                     {"headers", "headers"},
		bearer + `"headers":{"X-Plan":"a","x-plan":"b"}`:                        {"headers.x-plan"},
		`"type":"apiKey","secret":"s","header":"X-Key","headers":{"x-key":"a"}`: {"headers.x-key"},
		bearer + `"resource":"urn:crm"`:                                         {"resource"},
	}
	for _, name := range []string{
		"authorization", "Host", "Content-Length", "Content-Type", "Transfer-Encoding", "Cookie", "SOAPAction", "Mcp-Session-Id", "X-HTTP-Method-Override",
	} {
		cases[bearer+`"headers":{"`+name+`":"s"}`] = []string{"headers." + name}
	}
	for _, resource := range []string{"crm", "/v2", "https://crm.example/#", "https://crm.example/a b"} {
		cases[oauth+`"resource":"`+resource+`"`] = []string{"resource"}
	}
	checkProfiles(t, cases)
}

func TestAnAuthProfileNeedsATargetAndTheNameOfASecretNotItsValue(t *testing.T) {
	err := mapping.AuthProfile{Name: "p", Type: mapping.Bearer, Secret: "Hunter_2"}.Validate()
	assert.Equal(t, []string{"secret", "targets"}, admintest.Paths(t, err))
	assert.NotContains(t, err.Error(), "Hunter_2")
}
