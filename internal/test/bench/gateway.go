package main

import (
	"context"
	"log/slog"
	"net/http"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/portal"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/postgres"
	"github.com/mcpgov/mcpgov/store/sqlite"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

const (
	postgresVariable = "MCPGOV_TEST_POSTGRES"
	// noLedgerVariable, if it is set, shows what sealing costs.
	noLedgerVariable = "MCPGOV_BENCH_NO_LEDGER"
)

// gatewayHandler is the gateway with its default options and a ledger. It lasts as long as the process.
func (c *Child) gatewayHandler() (http.Handler, error) {
	st, _, err := c.spec.open(context.Background())
	if err == nil && c.spec.SQLite == "" {
		err = c.spec.Layout.publish(context.Background(), st, c.spec.Backend)
	}
	if err != nil {
		return nil, err
	}
	var tokenizer discovery.Tokenizer
	if c.spec.Layout.ResultLimit != 0 {
		tokenizer = tokens.New() // It costs far more than the default estimate.
	}
	var keys *ledger.Keys
	if os.Getenv(noLedgerVariable) == "" && !c.spec.Portal { // A company's records would be adopted meanwhile.
		if keys, err = ledger.NewKeys("the secret of a benchmark, which guards nothing"); err != nil {
			return nil, err
		}
	}
	c.gateway, err = mcpgov.New(mcpgov.Options{
		Ledger:    keys,
		Logger:    slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Store:     st,
		Tokenizer: tokenizer,
		Secrets:   func(context.Context, string, string) (string, error) { return backendToken, nil },
	})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp/", c.gateway.Handler(mcpgov.HandlerOptions{}))
	if !c.spec.Portal {
		return mux, nil
	}
	admin, err := portal.New(portal.Options{Gateway: c.gateway, Actor: actorOf})
	mux.Handle("/admin/", http.StripPrefix("/admin", admin))
	return mux, err
}

// open returns the store, and a function that closes it.
func (s Spec) open(ctx context.Context) (store.Store, func() error, error) {
	if s.SQLite != "" {
		st, err := sqlite.Open(ctx, s.SQLite)
		return st, st.Close, err
	}
	if s.Schema == "" {
		return memory.New(), func() error { return nil }, nil
	}
	config, err := pgxpool.ParseConfig(os.Getenv(postgresVariable))
	if err != nil {
		return nil, nil, err
	}
	config.ConnConfig.RuntimeParams["application_name"] = s.Schema // A serverMeter finds the connections by it.
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	st, err := postgres.New(ctx, pool, s.Schema)
	return st, func() error { pool.Close(); return nil }, err
}

// A Grant is what a new key admits to.
type Grant struct {
	Tenant int
	Roles  []string
}

// NewKey creates an API key.
func (c *Child) NewKey(g Grant, secret *string) (err error) {
	keys := c.gateway.Admin(operator(), tenantName(g.Tenant)).Keys(clientName)
	_, *secret, err = keys.Create(context.Background(), clientapp.Key{Claims: access.Claims{Roles: g.Roles}})
	return err
}

// ToolIDs returns the UUIDs of the first tenant's tools, by name.
func (c *Child) ToolIDs(_ struct{}, ids *map[string]string) error {
	rows, err := company.StoredTools(context.Background(), c.gateway.Oversight(operator(), tenantName(0)), oversight.Query{})
	*ids = make(map[string]string, len(rows))
	for _, row := range rows {
		(*ids)[row.Name] = row.ID
	}
	return err
}

// SetOffline quarantines a tool of the first tenant.
func (c *Child) SetOffline(id string, _ *struct{}) error {
	return c.gateway.Oversight(operator(), tenantName(0)).SetOffline(context.Background(), id, "benchmark")
}

// SetOnline lifts that quarantine.
func (c *Child) SetOnline(id string, _ *struct{}) error {
	return c.gateway.Oversight(operator(), tenantName(0)).SetOnline(context.Background(), id)
}

// Records counts the stored audit records. With capture on, it counts only those that hold both payloads.
func (c *Child) Records(_ struct{}, count *int) error {
	for tenant := range c.spec.Layout.Tenants {
		q := payloadlog.Query{Tenant: tenantName(tenant), Limit: 5000}
		for more := true; more; more = q.After != "" {
			records, next, err := c.gateway.Audit(context.Background(), operator(), q)
			if err != nil {
				return err
			}
			for _, r := range records {
				if !c.spec.Layout.Capture || r.Request != nil && r.Response != nil {
					*count++
				}
			}
			q.After = next
		}
	}
	return nil
}
