package invoke

import (
	"fmt"
	"net/http"
	"net/netip"

	"github.com/mcpgov/mcpgov/internal/operation"
	"github.com/mcpgov/mcpgov/internal/roster"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// screen is the [downstream.Screen] that keeps a request from any quarantined
// operation. Its errors are a [*failure].
func (c *call) screen(req *http.Request) (func(netip.Addr) error, error) {
	ctx, hosts := req.Context(), &operation.Hosts{Resolver: c.Sender.Resolver}
	host, catches := c.view.Catches(c.tool, req)
	barred := map[netip.Addr]roster.Catch{}
	for _, catch := range catches {
		why, err := catch.Why(ctx, host, hosts)
		if why != "" {
			return nil, caught(req, catch, why)
		}
		// A name that only a proxy can resolve is compared as a name.
		if own, _ := hosts.Addresses(ctx, host); err != nil && (len(own) > 0 || c.Sender.Dials(req)) {
			return nil, &failure{
				outcome: payloadlog.OutcomeFailed, Retryable: req.Response == nil,
				reason:  fmt.Sprintf("the request cannot be told from %s, which quarantine %s covers (%v)", catch.Operation, catch.Record.ID, err),
				Message: "The address of the service could not be checked. " + sentSoFar(req),
			}
		}
		theirs, _ := hosts.Addresses(ctx, catch.Pattern.Host)
		for _, addr := range theirs {
			barred[addr] = catch
		}
	}
	if len(barred) == 0 {
		return nil, nil //nolint:nilnil // There is no address to check.
	}
	return func(remote netip.Addr) error {
		if catch, found := barred[operation.Machine(remote)]; found {
			return caught(req, catch, fmt.Sprintf("its request fits %s, and its connection leads to the same server (%s)", catch.Operation, remote))
		}
		return nil
	}, nil
}

func caught(req *http.Request, catch roster.Catch, why string) *failure {
	return &failure{
		outcome: payloadlog.OutcomeQuarantined,
		reason:  fmt.Sprintf("the call would reach another endpoint, which is under quarantine %s: %s", catch.Record.ID, why),
		Message: "This call would reach an operation that has been taken offline by Security. " + sentSoFar(req),
	}
}

func sentSoFar(req *http.Request) string {
	if req.Response != nil {
		return "The service redirected the call there, and may have acted on it."
	}
	return "Nothing was sent."
}
