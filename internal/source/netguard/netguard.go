// Package netguard decides which addresses downstream connections may be made to.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/operation"
)

// ErrRefused means that no connection was attempted.
var ErrRefused = errors.New("the address is not allowed")

// sensitive holds the link-local networks, where most clouds serve a machine's
// credentials, and the addresses at which the others do.
var sensitive = []netip.Prefix{
	netip.MustParsePrefix("169.254.0.0/16"),
	netip.MustParsePrefix("fe80::/10"),
	netip.MustParsePrefix("fd00:ec2::/32"),          // AWS
	netip.MustParsePrefix("fd20:ce::254/128"),       // Google Cloud
	netip.MustParsePrefix("168.63.129.16/32"),       // Azure
	netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba Cloud
	netip.MustParsePrefix("192.0.0.192/32"),         // Oracle Cloud
	netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle Cloud
}

// carriers are the IPv6 networks whose addresses lead to an IPv4 address, with
// the byte at which that starts.
var carriers = []struct {
	netip.Prefix
	at int
}{
	{netip.MustParsePrefix("::/96"), 12},           // IPv4-compatible
	{netip.MustParsePrefix("::ffff:0:0:0/96"), 12}, // IPv4-translated
	{netip.MustParsePrefix("64:ff9b::/96"), 12},    // NAT64
	{netip.MustParsePrefix("64:ff9b:1::/48"), 12},  // NAT64 for local use
	{netip.MustParsePrefix("2002::/16"), 2},        // 6to4
}

// A Guard checks addresses. The zero Guard refuses only the sensitive ones.
type Guard struct {
	// Allowed, if not empty, holds every address that may be dialled.
	Allowed []netip.Prefix
	// Dial stands in for the dialer's own DialContext, if it is set.
	Dial func(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error)
}

// A FakeNetwork is for tests. As a gateway's Resolver, it also sets its [Guard.Dial].
type FakeNetwork struct {
	operation.Resolver
	Dial func(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error)
}

// Check returns an [ErrRefused] unless the address may be dialled.
func (g *Guard) Check(addr netip.Addr) error {
	addr = addr.WithZone("").Unmap() // No prefix contains an address with a zone.
	if g.shuns(addr) || g.shuns(carried(addr)) {
		return fmt.Errorf("%w: %s is link-local, or a cloud's metadata service", ErrRefused, addr)
	}
	if len(g.Allowed) > 0 && !slices.ContainsFunc(g.Allowed, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return fmt.Errorf("%w: %s is outside the allowed networks", ErrRefused, addr)
	}
	return nil
}

// shuns reports that the address is sensitive, and was not singled out as
// allowed. A wider prefix, such as 0.0.0.0/0, was hardly meant to include it.
func (g *Guard) shuns(addr netip.Addr) bool {
	return slices.ContainsFunc(sensitive, func(s netip.Prefix) bool {
		return s.Contains(addr) &&
			!slices.ContainsFunc(g.Allowed, func(p netip.Prefix) bool { return p.Contains(addr) && p.Bits() >= s.Bits() })
	})
}

// carried returns the IPv4 address within an IPv6 one, or the zero Addr.
func carried(addr netip.Addr) netip.Addr {
	for _, c := range carriers {
		if c.Contains(addr) {
			return netip.AddrFrom4([4]byte(addr.AsSlice()[c.at:]))
		}
	}
	return netip.Addr{}
}

// Control is for [net.Dialer.Control]. It sees each address after the name is
// resolved and before it is connected to, so DNS cannot change it in between.
func (g *Guard) Control(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return fmt.Errorf("%w: %q is not an IP address and port", ErrRefused, address)
	}
	return g.Check(resolved.Addr())
}

// DialContext dials an address that passes the check.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	d := &net.Dialer{Timeout: 10 * time.Second, Control: g.Control}
	if g.Dial != nil {
		return g.Dial(ctx, d, network, address)
	}
	return d.DialContext(ctx, network, address)
}

// Proxy wraps an [http.Transport.Proxy]. With a proxy only the proxy is dialled,
// and it resolves names itself, so a name cannot be held to an allow-list.
func (g *Guard) Proxy(choose func(*http.Request) (*url.URL, error)) func(*http.Request) (*url.URL, error) {
	return func(req *http.Request) (*url.URL, error) {
		proxy, err := choose(req)
		if proxy == nil || err != nil {
			return nil, err
		}
		if addr, notIP := netip.ParseAddr(req.URL.Hostname()); notIP == nil {
			err = g.Check(addr)
		} else if len(g.Allowed) > 0 {
			err = fmt.Errorf("%w: a proxy would resolve %s, out of reach of the allowed networks; add it to NO_PROXY", ErrRefused, req.URL.Hostname())
		}
		return proxy, err
	}
}
