package downstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source"
)

// tlsClient returns the client for the route's TLS settings. It has connections
// of its own, so that no other profile's call can travel under its certificate.
func (s *Sender) tlsClient(ctx context.Context, r *source.Route) (_ *http.Client, err error) {
	settings := r.Auth.TLS
	pems := []string{settings.Certificate, settings.Key, settings.CA}
	for i, name := range pems {
		if name == "" {
			continue
		}
		if pems[i], err = s.secret(ctx, r.Tenant, name); err != nil {
			return nil, err
		}
	}
	return s.tlsClients.get(profileKey{tenant: r.Tenant, name: r.Auth.Name}, pems, func() (*http.Client, error) {
		transport, err := cloneTransport(s.client.Transport)
		if err != nil {
			return nil, err
		}
		return newClient(transport), configure(transport.TLSClientConfig, pems[0], pems[1], pems[2])
	})
}

func isHTTPS(address string) bool {
	scheme, _, _ := strings.Cut(address, ":")
	return strings.EqualFold(scheme, "https")
}

// cloneTransport returns a copy of a transport that shares no connection or session with it.
func cloneTransport(roundTripper http.RoundTripper) (*http.Transport, error) {
	shared, ok := roundTripper.(*http.Transport)
	if !ok || shared.DialTLSContext != nil || shared.DialTLS != nil { //nolint:staticcheck // Deprecated, but it too would bypass the settings.
		return nil, errors.New("TLS settings need the gateway's Transport to be an *http.Transport without a TLS dialer")
	}
	transport := shared.Clone()
	if transport.TLSClientConfig == nil {
		transport.TLSClientConfig = &tls.Config{}
	}
	transport.TLSClientConfig.ClientSessionCache = nil // A resumed session would carry another's identity.
	if len(transport.TLSNextProto) > 0 {
		// The host's own HTTP/2 would put these connections into the shared pool.
		transport.TLSNextProto, transport.ForceAttemptHTTP2 = nil, true
	}
	return transport, nil
}

func configure(config *tls.Config, certificate, key, ca string) error {
	if certificate != "" {
		pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if err != nil {
			return fmt.Errorf("the client certificate cannot be used (%w)", err)
		}
		config.Certificates, config.GetClientCertificate = []tls.Certificate{pair}, nil
	}
	if ca != "" {
		config.RootCAs, config.InsecureSkipVerify = x509.NewCertPool(), false
		if !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return errors.New("the CA holds no certificate in PEM form")
		}
	}
	return nil
}
