package netguard_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/source/netguard"
)

// errPassed is how the fake dialer, which opens no socket, reports an address that passed.
var errPassed = errors.New("passed")

func guard(allowed string) *netguard.Guard {
	g := &netguard.Guard{Dial: func(_ context.Context, d *net.Dialer, network, address string) (net.Conn, error) {
		if err := d.Control(network, address, nil); err != nil {
			return nil, err
		}
		return nil, errPassed
	}}
	for p := range strings.FieldsSeq(allowed) {
		g.Allowed = append(g.Allowed, netip.MustParsePrefix(p))
	}
	return g
}

func TestAnAddressIsJudgedInAnyOfItsForms(t *testing.T) {
	const sensitive = `169.254.169.254 169.254.170.2 fe80::1 fe80::1%eth0 febf::1 fd00:ec2::254 fd00:ec2::254%1 fd00:ec2::23
		fd20:ce::254 168.63.129.16 100.100.100.200 192.0.0.192 fd00:c1::a9fe:a9fe ::ffff:169.254.169.254 ::ffff:a9fe:a9fe%eth0
		::169.254.169.254 ::ffff:0:a9fe:a9fe 64:ff9b::a9fe:a9fe 64:ff9b:1::a9fe:a9fe 2002:a9fe:a9fe::1 64:ff9b::100.100.100.200`
	for allowed, want := range map[string]struct{ passed, refused string }{
		"":                    {"127.0.0.1 ::1 10.1.2.3 192.0.2.1 2001:db8::1 169.253.255.255 100.100.100.201 64:ff9b::192.0.2.1", sensitive + " unresolved.test"},
		"0.0.0.0/0 ::/0":      {"127.0.0.1 2001:db8::1", sensitive},
		"10.0.0.0/8 fd00::/8": {"10.1.2.3 ::ffff:10.1.2.3 fd00::1%eth0", sensitive + " 11.0.0.1 127.0.0.1 0.0.0.0 ::1 :: 64:ff9b::10.1.2.3"},
		"169.254.7.0/24":      {"169.254.7.1", sensitive + " 10.1.2.3"},
		"fe80::/10":           {"fe80::1%eth0", "169.254.169.254"},
	} {
		for hosts, outcome := range map[string]error{want.passed: errPassed, want.refused: netguard.ErrRefused} {
			for host := range strings.FieldsSeq(hosts) {
				_, err := guard(allowed).DialContext(t.Context(), "tcp", net.JoinHostPort(host, "80"))
				assert.ErrorIs(t, err, outcome, "%s, allowing %q", host, allowed)
			}
		}
	}
}

func TestBehindAProxyAnAddressIsCheckedAndANameCannotMeetAnAllowList(t *testing.T) {
	proxy := &url.URL{Scheme: "http", Host: "proxy.test:3128"}
	for _, c := range []struct {
		allowed, host string
		proxy         *url.URL
		want          error
	}{
		{"", "crm.test", proxy, nil},
		{"", "169.254.169.254", proxy, netguard.ErrRefused},
		{"", "[fe80::1%eth0]:80", proxy, netguard.ErrRefused},
		{"10.0.0.0/8", "10.1.2.3:8080", proxy, nil},
		{"10.0.0.0/8", "192.0.2.1", proxy, netguard.ErrRefused},
		{"10.0.0.0/8", "crm.test", proxy, netguard.ErrRefused},
		{"10.0.0.0/8", "crm.test", nil, nil},
	} {
		got, err := guard(c.allowed).Proxy(http.ProxyURL(c.proxy))(&http.Request{URL: &url.URL{Scheme: "http", Host: c.host}})
		require.ErrorIs(t, err, c.want, "%+v", c)
		if c.want == nil {
			assert.Equal(t, c.proxy, got)
		}
	}
}
