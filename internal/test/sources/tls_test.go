package sources_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// certify returns a certificate for loopback. Without an authority, it is one.
func certify(t *testing.T, name string, authority *tls.Certificate) *tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, IsCA: authority == nil,
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, public, authority.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, Leaf: leaf, PrivateKey: private}
}

// A tlsFixture has a target with a private CA, which answers with the name in
// its client's certificate. The secrets hold that CA as "ca", and a client's
// certificate and key as "gateway" and "gateway-key".
type tlsFixture struct {
	*fixture.Fixture
	ca                  *tls.Certificate
	target              *httptest.Server
	secrets             sync.Map
	connections, closed atomic.Int64
}

var mutual = mapping.TLS{Certificate: "gateway", Key: "gateway-key", CA: "ca"}

// newTLSFixture gives the gateway the transport that is made from the CA, if any.
func newTLSFixture(t *testing.T, clients tls.ClientAuthType, transport func(*x509.CertPool) http.RoundTripper) *tlsFixture {
	f := &tlsFixture{ca: certify(t, "ca", nil)}
	pool := x509.NewCertPool()
	pool.AddCert(f.ca.Leaf)
	f.target = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who := "nobody"
		if peers := r.TLS.PeerCertificates; len(peers) > 0 {
			who = peers[0].Subject.CommonName
		}
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/token" {
			_, _ = fmt.Fprintf(w, `{"access_token":"of-%s"}`, who[:2])
			return
		}
		_, _ = fmt.Fprintf(w, "%q", strings.TrimSpace(who+" "+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
	}))
	f.target.EnableHTTP2 = true
	f.target.TLS = &tls.Config{Certificates: []tls.Certificate{*certify(t, "crm", f.ca)}, ClientAuth: clients, ClientCAs: pool}
	f.target.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	f.target.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.connections.Add(1)
		}
		if state == http.StateClosed {
			f.closed.Add(1)
		}
	}
	f.target.StartTLS()
	t.Cleanup(f.target.Close)

	opts := mcpgov.Options{Secrets: func(_ context.Context, _, name string) (string, error) {
		value, _ := f.secrets.LoadOrStore(name, "")
		return value.(string), nil
	}}
	if transport != nil {
		opts.Transport = transport(pool)
	}
	f.Fixture = fixture.NewWith(t, opts)
	f.keep("ca", f.ca)
	f.keep("gateway", certify(t, "gateway", f.ca))
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "crm", URL: f.target.URL})
	return f
}

// keep stores a certificate and its key as a file from Windows would hold them.
func (f *tlsFixture) keep(name string, c *tls.Certificate) {
	key, err := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	require.NoError(f.T, err)
	for name, block := range map[string]*pem.Block{name: {Type: "CERTIFICATE", Bytes: c.Leaf.Raw}, name + "-key": {Type: "PRIVATE KEY", Bytes: key}} {
		f.secrets.Store(name, "\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(block)), "\n", "\r\n"))
	}
}

func (f *tlsFixture) use(p mapping.AuthProfile) {
	p.Targets = []string{"crm"}
	fixture.Put(f.T, f.Config.AuthProfiles(), p)
	f.Override("list", toolset.Override{Auth: &p.Name})
}

func (f *tlsFixture) useTLS(name string, settings mapping.TLS) {
	f.use(mapping.AuthProfile{Name: name, Type: mapping.MutualTLS, TLS: settings})
}

// seenAs calls the tool that has the profile, and returns who the target saw.
func (f *tlsFixture) seenAs() string {
	f.T.Helper()
	return strings.Trim(string(f.Succeeds("support-list", `{}`).Results), `"`)
}

func TestAClientCertificateIsPresentedOverOneConnectionUntilItIsRotated(t *testing.T) {
	t.Parallel()
	f := newTLSFixture(t, tls.RequireAndVerifyClientCert, nil)
	f.useTLS("crm", mutual)
	for range 3 {
		assert.Equal(t, "gateway", f.seenAs())
	}
	assert.EqualValues(t, 1, f.connections.Load())
	f.keep("gateway", certify(t, "renewed", f.ca))
	assert.Equal(t, "renewed", f.seenAs())
	assert.Eventually(t, func() bool { return f.closed.Load() == 1 }, fixture.Patience, time.Millisecond, "the old connection is closed")
}

func TestACallFailsUnlessEachSideTrustsTheOther(t *testing.T) {
	t.Parallel()
	f := newTLSFixture(t, tls.RequireAndVerifyClientCert, nil)
	otherCA := certify(t, "ca", nil)
	f.keep("other-ca", otherCA)
	f.keep("stranger", certify(t, "stranger", otherCA))
	f.secrets.Store("text", "no PEM")
	for _, c := range []struct {
		settings mapping.TLS
		reason   string
	}{
		{mapping.TLS{CA: "ca"}, "connection to the service failed"},
		{mapping.TLS{Certificate: "stranger", Key: "stranger-key", CA: "ca"}, "connection to the service failed"},
		{mapping.TLS{Certificate: "gateway", Key: "gateway-key", CA: "other-ca"}, "unknown authority"},
		{mapping.TLS{Certificate: "gateway", Key: "gateway-key"}, "failed to verify certificate"},
		{mapping.TLS{Certificate: "gateway", Key: "stranger-key", CA: "ca"}, "does not match"},
		{mapping.TLS{Certificate: "gateway-key", Key: "gateway", CA: "ca"}, "may have been switched"},
		{mapping.TLS{Certificate: "gateway", Key: "gateway-key", CA: "text"}, "no certificate in PEM form"},
		{mapping.TLS{Certificate: "gateway", Key: "gateway-key", CA: "unset"}, "it is empty"},
	} {
		f.useTLS("crm", c.settings)
		assert.NotContains(t, f.Fails("support-list", `{}`).Text, "127.0.0.1")
		assert.Contains(t, f.LastRecord().Reason, c.reason)
	}
	const startOfEveryEd25519Key = "MC4CAQAw"
	assert.NotContains(t, fixture.Encoded(t, f.Records())+f.Log.String(), startOfEveryEd25519Key)
}

func TestNoCallTravelsUnderAnotherProfilesCertificate(t *testing.T) {
	t.Parallel()
	for _, speak := range []func(*http.Transport){
		func(*http.Transport) {},
		func(host *http.Transport) { host.ForceAttemptHTTP2 = true },
		func(host *http.Transport) { require.NoError(t, http2.ConfigureTransport(host)) }, //nolint:staticcheck // Hosts still call it.
	} {
		f := newTLSFixture(t, tls.VerifyClientCertIfGiven, func(pool *x509.CertPool) http.RoundTripper {
			host := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool, ClientSessionCache: tls.NewLRUClientSessionCache(8)}}
			speak(host)
			return host
		})
		f.keep("billing", certify(t, "billing", f.ca))
		f.secrets.Store("token", "t")
		for range 2 {
			f.useTLS("crm", mutual)
			assert.Equal(t, "gateway", f.seenAs())
			assert.JSONEq(t, `"nobody"`, string(f.Succeeds("support-get", `{"cust_no":"7"}`).Results))
			f.useTLS("billing", mapping.TLS{Certificate: "billing", Key: "billing-key"})
			assert.Equal(t, "billing", f.seenAs())
			f.useTLS("trusting", mapping.TLS{CA: "ca"})
			assert.Equal(t, "nobody", f.seenAs())
			f.use(mapping.AuthProfile{Name: "plain", Type: mapping.Bearer, Secret: "token"})
			assert.Equal(t, "nobody t", f.seenAs())
		}
	}
}

func TestTLSSettingsServeTheIssuerToo(t *testing.T) {
	t.Parallel()
	f := newTLSFixture(t, tls.RequireAndVerifyClientCert, nil)
	f.secrets.Store("token", "t")
	f.use(mapping.AuthProfile{Name: "crm", Type: mapping.OAuth2, TokenURL: f.target.URL + "/token", ClientID: "svc", Secret: "token", TLS: mutual})
	assert.Equal(t, "gateway of-ga", f.seenAs())
	f.keep("gateway", certify(t, "renewed", f.ca))
	assert.Equal(t, "renewed of-re", f.seenAs(), "a token may be bound to the certificate that fetched it")
}

func TestTLSSettingsAreNeverSilentlyIgnored(t *testing.T) {
	t.Parallel()
	f := newTLSFixture(t, tls.NoClientCert, nil)
	f.useTLS("crm", mutual)
	fixture.Put(t, f.Config.Targets(), mapping.Target{Name: "crm", URL: f.CRM.URL})
	f.Fails("support-list", `{}`)
	assert.Contains(t, f.LastRecord().Reason, "not https")
	assert.Empty(t, f.CRM.Received())

	for _, transport := range []http.RoundTripper{
		fixture.RoundTripper(fixture.HTTP.Transport.RoundTrip),
		&http.Transport{DialTLSContext: new(tls.Dialer).DialContext},
	} {
		f = newTLSFixture(t, tls.NoClientCert, func(*x509.CertPool) http.RoundTripper { return transport })
		f.useTLS("crm", mutual)
		f.Fails("support-list", `{}`)
		assert.Contains(t, f.LastRecord().Reason, "*http.Transport")
		assert.Zero(t, f.connections.Load())
	}

	f = newTLSFixture(t, tls.NoClientCert, func(*x509.CertPool) http.RoundTripper {
		return &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	})
	f.keep("ca", certify(t, "ca", nil))
	f.useTLS("crm", mutual)
	f.Fails("support-list", `{}`)
	assert.Contains(t, f.LastRecord().Reason, "unknown authority")
}
