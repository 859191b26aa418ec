package sources_test

import (
	"bufio"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/source/netguard"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A fakeNetwork resolves every name to one address, asks the dialer's Control as
// package net does, and answers {} over a pipe. It opens no socket.
type fakeNetwork struct {
	resolved  atomic.Value
	connected atomic.Int64
}

func (n *fakeNetwork) dial(_ context.Context, d *net.Dialer, network, _ string) (net.Conn, error) {
	if err := d.Control(network, net.JoinHostPort(n.resolved.Load().(string), "80"), nil); err != nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: err}
	}
	n.connected.Add(1)
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		if _, err := http.ReadRequest(bufio.NewReader(far)); err == nil {
			_, _ = io.WriteString(far, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")
		}
	}()
	return near, nil
}

func onFakeNetwork(t *testing.T, opts mcpgov.Options) (*fixture.Bare, *fakeNetwork) {
	n := &fakeNetwork{}
	opts.Resolver = netguard.FakeNetwork{Resolver: &fixture.FakeDNS{}, Dial: n.dial}
	return fixture.NewBare(t, opts), n
}

func anyCertificate(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestANameThatComesToResolveToAMetadataAddressIsRefused(t *testing.T) {
	t.Parallel()
	b, n := onFakeNetwork(t, mcpgov.Options{})
	n.resolved.Store("192.0.2.1")
	assert.Equal(t, payloadlog.OutcomeOK, b.CallAs("helpdesk", "support-list").Outcome)

	n.resolved.Store("169.254.169.254")
	told := b.CallAs("helpdesk", "support-list")
	assert.Contains(t, told.Text, "may not reach")
	assert.Contains(t, told.Text, "not advised")
	assert.NotContains(t, told.Text, "169.254")
	assert.Contains(t, b.Reason(told), "169.254.169.254 is link-local")
	_, err := b.Discover(t.Context(), fixture.Platform, fixture.Tenant, "crm", "")
	require.ErrorContains(t, err, "link-local")
	assert.EqualValues(t, 1, n.connected.Load())
}

func TestOnlyTheAllowedNetworksAreDialled(t *testing.T) {
	t.Parallel()
	allowed := netip.MustParsePrefix("192.0.2.0/24")
	ours, n := onFakeNetwork(t, mcpgov.Options{AllowedNetworks: []netip.Prefix{allowed}})
	hosts := fixture.NewBare(t, mcpgov.Options{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		return n.dial(ctx, &net.Dialer{Control: mcpgov.DialControl(allowed)}, network, address)
	}}})
	for _, b := range []*fixture.Bare{ours, hosts} {
		n.resolved.Store("192.0.2.1")
		assert.Equal(t, payloadlog.OutcomeOK, b.CallAs("helpdesk", "support-list").Outcome)
		n.resolved.Store("198.51.100.1")
		assert.Contains(t, b.Reason(b.CallAs("helpdesk", "support-list")), "outside the allowed networks")
	}
	assert.EqualValues(t, 2, n.connected.Load())
}

func TestTokenURLsAndProfilesWithTheirOwnTLSAreCheckedToo(t *testing.T) {
	t.Parallel()
	for _, p := range []mapping.AuthProfile{
		{Type: mapping.OAuth2, TokenURL: "https://localhost/token", ClientID: "gateway", Secret: "word"},
		{Type: mapping.Bearer, Secret: "word", TLS: mapping.TLS{CA: "ca"}},
	} {
		b, n := onFakeNetwork(t, mcpgov.Options{Secrets: func(_ context.Context, _, name string) (string, error) {
			return map[string]string{"word": "plain-old-words", "ca": anyCertificate(t)}[name], nil
		}})
		n.resolved.Store("fd00:ec2::254")
		p.Name, p.Targets = "crm", []string{"crm"}
		fixture.Put(t, b.Config.Targets(), mapping.Target{Name: "crm", URL: "https://localhost"})
		fixture.Put(t, b.Config.AuthProfiles(), p)
		fixture.Edit(t, b.Config.Toolsets(), "support", func(s *toolset.Toolset) { s.Mappings[0].Auth = "crm" })
		assert.Contains(t, b.Reason(b.CallAs("helpdesk", "support-list")), "the address is not allowed", p.Type)
		assert.Zero(t, n.connected.Load())
	}
}

func TestAnAllowListThatCouldNotBeEnforcedIsAnInvalidOption(t *testing.T) {
	t.Parallel()
	_, err := mcpgov.New(mcpgov.Options{
		Store: memory.New(), Transport: &http.Transport{},
		AllowedNetworks: []netip.Prefix{{}, netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::ffff:10.0.0.0/104")},
	})
	var problems problem.List
	require.ErrorAs(t, err, &problems)
	assert.Equal(t, []string{"AllowedNetworks", "AllowedNetworks[0]", "AllowedNetworks[2]"}, fixture.Failure{Faults: problems}.Paths())
}
