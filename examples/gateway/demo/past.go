package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A habit is a call that was made about so many times a working day, from and until so many days ago.
type habit struct {
	call
	perDay, from, until int
}

var habits = []habit{
	{call{"accounts-find_customers", `{"name": "meridian"}`}, 16, 42, 0},
	{call{"accounts-list_invoices", `{"customerId": 2001}`}, 10, 42, 0},
	{call{"accounts-list_invoices", `{"customer": "Meridian"}`}, 12, 9, 6}, // A bad prompt, soon mended.
	{call{"accounts-get_balance", `{"customerId": 2002}`}, 4, 42, 35},      // Nobody has wanted it since.
	{call{"order-desk-list_orders", `{"customerId": 2002}`}, 9, 20, 0},
	{call{"order-desk-get_customer", `{"customerId": 2001}`}, 5, 42, 0},
	{call{"order-desk-get_customer", `{"customerId": 1001}`}, 2, 42, 0}, // That is the other division's.
}

// MakeUpPast publishes the wholesale tenant, and gives it six weeks of calls for the Portal to
// chart. It must come before any gateway uses the store. No real database should hold records
// of calls that were never made, so it does nothing unless the store is in memory.
func (s *Samples) MakeUpPast(ctx context.Context, anyStore store.Store, secrets SecretSource) (err error) {
	st, inMemory := anyStore.(*memory.Store)
	if !inMemory {
		return nil
	}
	// Each call is really made once, so that its record can be copied, and then forgotten.
	gateway, err := mcpgov.New(mcpgov.Options{Store: st, Audit: memory.New(), Secrets: secrets, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close(ctx)) }()
	manifests, err := s.manifests()
	if err != nil {
		return err
	}
	m := manifests[slices.IndexFunc(manifests, func(m manifest.Manifest) bool { return m.Tenant == wholesale })]
	if _, err := manifest.Apply(ctx, gateway, actor(author, access.Admin), m, manifest.Options{}); err != nil {
		return err
	}
	key, err := issueKey(ctx, gateway, m, clientapp.Key{Name: "production", Description: "Its calls are made up."})
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, h := range habits {
		record, err := recordOf(ctx, gateway, key, h.call)
		if err != nil {
			return fmt.Errorf("calling %s: %w", h.tool, err)
		}
		if err := st.Append(ctx, h.repeat(record, random)); err != nil {
			return err
		}
	}
	return nil
}

// recordOf makes a call, and returns its record.
func recordOf(ctx context.Context, gateway *mcpgov.Gateway, key string, c call) (payloadlog.Record, error) {
	caller, err := gateway.Authenticate(ctx, wholesale, key)
	if err != nil {
		return payloadlog.Record{}, err
	}
	result, err := gateway.Call(ctx, caller, mcpgov.Request{Tool: c.tool, Arguments: json.RawMessage(c.arguments), CorrelationID: "made-up"})
	if err != nil {
		return payloadlog.Record{}, err
	}
	records, _, err := gateway.Audit(ctx, actor("security-team", access.Security), payloadlog.Query{Tenant: wholesale, ExecutionID: result.ExecutionID})
	if len(records) == 0 {
		return payloadlog.Record{}, cmp.Or(err, errors.New("it left no record"))
	}
	return records[0], nil
}

// repeat copies a record over the habit's days, which end at the record's own time of day.
func (h habit) repeat(r payloadlog.Record, random *rand.Rand) (records []payloadlog.Record) {
	const day = 24 * time.Hour
	now := r.Time
	for daysAgo := h.from; daysAgo > h.until; daysAgo-- {
		for range h.perDay/2 + random.IntN(h.perDay+1) {
			r.ExecutionID = uuid.NewString()
			r.Time = now.AddDate(0, 0, -daysAgo).Add(time.Duration(random.Int64N(int64(day))))
			if r.Outcome != payloadlog.OutcomeInvalid {
				r.Duration = time.Duration((20 + 40*random.ExpFloat64()) * float64(time.Millisecond))
			}
			if weekend := r.Time.Weekday() == time.Saturday || r.Time.Weekday() == time.Sunday; !weekend || random.IntN(4) == 0 {
				records = append(records, r)
			}
		}
	}
	return records
}
