package interceptors_test

import (
	"context"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	card        = "4111111111111111"
	aCustomer   = `{"cust_no":"7"}`
	newCustomer = `{"full_nm":"Ana","credit":100}`
)

// A step is an interceptor that is given next with each call.
type step func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error)

func options(steps ...step) mcpgov.Options {
	opts := mcpgov.Options{Conditions: celrule.New()}
	for _, s := range steps {
		opts.Interceptors = append(opts.Interceptors, func(next mcpgov.CallFunc) mcpgov.CallFunc {
			return func(ctx context.Context, call mcpgov.Call) (mcpgov.Reply, error) { return s(ctx, call, next) }
		})
	}
	return opts
}

// intercepted returns a fixture that captures payloads.
func intercepted(t *testing.T, steps ...step) *fixture.Fixture {
	f := fixture.NewWith(t, options(steps...))
	f.CapturePayloads()
	return f
}

func before(change func(*mcpgov.Call)) step {
	return func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
		change(&call)
		return next(ctx, call)
	}
}

func after(change func(*mcpgov.Reply)) step {
	return func(ctx context.Context, call mcpgov.Call, next mcpgov.CallFunc) (mcpgov.Reply, error) {
		reply, err := next(ctx, call)
		change(&reply)
		return reply, err
	}
}

func answering(reply mcpgov.Reply) step {
	return func(context.Context, mcpgov.Call, mcpgov.CallFunc) (mcpgov.Reply, error) { return reply, nil }
}

var maskCard = after(func(r *mcpgov.Reply) { *r = r.ReplaceText(strings.NewReplacer(card, "****").Replace) })
