package operation

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"
)

const lookupTimeout = 3 * time.Second

// A Resolver looks up host names, as [net.Resolver] does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Hosts tells whether two hosts are one server. It looks each name up once, so it
// serves one request or one page. It is not safe for concurrent use.
type Hosts struct {
	// Resolver may be nil, and then no name has an address.
	Resolver Resolver

	known map[string]lookup
}

type lookup struct {
	addresses []netip.Addr
	err       error
}

// Addresses returns those of a host, as [Machine] has them. A name that does not
// exist has none, which is no error.
func (h *Hosts) Addresses(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, known := Address(host); known {
		return []netip.Addr{addr}, nil
	}
	l, known := h.known[host]
	if known || h.Resolver == nil {
		return l.addresses, l.err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	found, err := h.Resolver.LookupNetIP(ctx, "ip", host)
	if failed, ok := errors.AsType[*net.DNSError](err); !ok || !failed.IsNotFound {
		l.err = err
	}
	for _, addr := range found {
		l.addresses = append(l.addresses, Machine(addr))
	}
	if h.known == nil {
		h.known = map[string]lookup{}
	}
	h.known[host] = l
	return l.addresses, l.err
}

// Shared returns an address of both hosts, or the zero Addr.
func (h *Hosts) Shared(ctx context.Context, a, b string) (netip.Addr, error) {
	ours, errA := h.Addresses(ctx, a)
	theirs, errB := h.Addresses(ctx, b)
	if i := slices.IndexFunc(ours, func(addr netip.Addr) bool { return slices.Contains(theirs, addr) }); i >= 0 {
		return ours[i], nil
	}
	return netip.Addr{}, errors.Join(errA, errB)
}
