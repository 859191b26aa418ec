package mcpgov

import (
	"context"
	"net/netip"
	"slices"
	"syscall"

	"github.com/mcpgov/mcpgov/internal/source/netguard"
)

// DialControl returns the check that the default transport makes of each resolved
// address, for the [net.Dialer.Control] of an [Options.Transport] of your own. The
// networks mean what they do in [Options.AllowedNetworks].
func DialControl(allowed ...netip.Prefix) func(network, address string, c syscall.RawConn) error {
	return newGuard(Options{AllowedNetworks: allowed}).Control
}

func newGuard(opts Options) *netguard.Guard {
	fake, _ := opts.Resolver.(netguard.FakeNetwork)
	return &netguard.Guard{Allowed: slices.Clone(opts.AllowedNetworks), Dial: fake.Dial}
}

// A Resolver looks up host names, as [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}
