package serve

import (
	"fmt"
	"net/http"
	"net/netip"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// checkRequest is the call's [downstream.RequestCheck]. It keeps a request from any quarantined
// operation, and confirms the decision if the call has waited for its connection.
// Its errors are a [*failure].
func (c *call) checkRequest(req *http.Request) (func(downstream.Connection) error, error) {
	first := c.ready
	c.ready = false
	stop := func(f *failure) error {
		c.sent = c.sent && !first
		return f
	}
	forbidden, failed := c.checkQuarantines(req)
	if failed != nil {
		return nil, stop(failed)
	}
	return func(conn downstream.Connection) error {
		forbidden := forbidden // Or else it would be on the heap.
		if previous := c.view; first {
			c.waited += conn.Waited
			failed := c.confirm(req.Context())
			if failed == nil && !c.view.SameAs(previous) {
				forbidden, failed = c.checkQuarantines(req)
			}
			if failed != nil {
				return stop(failed)
			}
		}
		if len(forbidden) == 0 {
			return nil
		}
		// The connection may be an old one, or DNS may have changed its answer.
		if catch, found := forbidden[operation.Machine(conn.Remote())]; found {
			return stop(quarantined(req, catch, fmt.Sprintf("its request fits %s, and its connection leads to the same server (%s)", catch.Operation, conn.Remote())))
		}
		return nil
	}, nil
}

// checkQuarantines fails for a request that a quarantine covers. For any other it returns
// the addresses at which it would be covered.
func (c *call) checkQuarantines(req *http.Request) (map[netip.Addr]toolrows.CaughtOperation, *failure) {
	host, catches := c.view.Catches(c.tool, req, c.aliases()...)
	if len(catches) == 0 {
		return nil, nil
	}
	defer c.waitedSince(time.Now())
	ctx, hosts := req.Context(), &operation.Hosts{Resolver: c.Sender.Resolver}
	forbidden := map[netip.Addr]toolrows.CaughtOperation{}
	for _, catch := range catches {
		why, err := catch.Why(ctx, host, hosts)
		if why != "" {
			return nil, quarantined(req, catch, why)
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
			forbidden[addr] = catch
		}
	}
	return forbidden, nil
}

func quarantined(req *http.Request, catch toolrows.CaughtOperation, why string) *failure {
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
