package compat

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"
)

// A backend is every API that the samples name, on loopback.
type backend struct {
	plain, secure *httptest.Server
	pems          map[string]string

	mu   sync.Mutex
	sent []string
}

func newBackend(t *testing.T) *backend {
	b := &backend{}
	wiki := server.NewMCPServer("wiki", "1")
	output := mcp.WithRawOutputSchema([]byte(`{"type":"object","properties":{"text":{"type":"string"},"author":{"type":"string"}}}`))
	wiki.AddTool(mcp.NewTool("page", mcp.WithDescription("Reads a page."), mcp.WithString("id", mcp.Required()), output),
		func(_ context.Context, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			b.note(fmt.Sprintf("page %v\nAuthorization: %s", r.GetArguments(), r.Header.Get("Authorization")))
			return mcp.NewToolResultStructuredOnly(map[string]string{"text": "Welcome.", "author": "someone"}), nil
		})
	mux := http.NewServeMux()
	mux.Handle("wiki.example/", server.NewStreamableHTTPServer(wiki, server.WithStateLess(true), server.WithDisableLocalhostProtection(true)))
	mux.Handle("id.example/", b.answer("application/json", `{"access_token":"issued-token","token_type":"Bearer","expires_in":3600,"refresh_token":"renew",`+
		`"issued_token_type":"urn:ietf:params:oauth:token-type:access_token"}`))
	mux.Handle("billing.example/", b.answer("text/xml", `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body>`+
		`<Found xmlns="urn:billing"><inv no="7"><amt>19.90</amt><iban>XX00</iban></inv></Found></Body></Envelope>`))
	mux.Handle("probe.example.com/", b.answer("application/json", `{}`))
	mux.Handle("shop.example/", b.answer("application/json",
		`{"ord_no":9007199254740993,"pin":"1234","changed":"2020-01-02","next":"2","note":"`+strings.Repeat("é", 600)+`"}`))

	b.plain, b.secure = httptest.NewServer(mux), httptest.NewUnstartedServer(mux)
	b.secure.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	b.secure.StartTLS()
	t.Cleanup(b.plain.Close)
	t.Cleanup(b.secure.Close)

	key, err := x509.MarshalPKCS8PrivateKey(b.secure.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	b.pems = map[string]string{
		"certificate": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.secure.Certificate().Raw})),
		"private-key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
	return b
}

// transport dials the backend whatever the host, so stored URLs need no port.
func (b *backend) transport() *http.Transport {
	transport := b.secure.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.Time = func() time.Time { return b.secure.Certificate().NotBefore }
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		to := b.plain
		if strings.HasSuffix(address, ":443") {
			to = b.secure
		}
		return new(net.Dialer).DialContext(ctx, network, to.Listener.Addr().String())
	}
	return transport
}

func (b *backend) secret(_ context.Context, tenant, name string) (string, error) {
	if value, ok := b.pems[name]; ok {
		return value, nil
	}
	return "secret-of-" + tenant + "-" + name, nil
}

// answer notes those parts of each request that the configuration decides.
func (b *backend) answer(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request bytes.Buffer
		fmt.Fprintln(&request, r.Method, r.Host+r.RequestURI)
		for _, name := range slices.Sorted(maps.Keys(r.Header)) {
			if strings.HasPrefix(name, "X-") || slices.Contains([]string{"Authorization", "Content-Type", "Cookie", "Soapaction"}, name) {
				fmt.Fprintf(&request, "%s: %s\n", name, r.Header.Get(name))
			}
		}
		if r.TLS != nil && len(r.TLS.PeerCertificates) > 0 {
			fmt.Fprintln(&request, "(with a client certificate)")
		}
		_, _ = request.ReadFrom(r.Body)
		b.note(request.String())
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func (b *backend) note(request string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sent = append(b.sent, steady(request))
}

// take returns the requests since it was last called.
func (b *backend) take() (sent []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sent, b.sent = b.sent, nil
	return sent
}
