package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/config/toolrows"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// prepareDatabase fills one, unless -data has kept it, and returns where it is and a key of each tenant.
func (t *trial) prepareDatabase(ctx context.Context, in storage, s *site) (spec Spec, keys []string, err error) {
	// This file is written last, and names the database.
	done := filepath.Join(t.data, fmt.Sprintf("%s-%d-%d.txt", strings.ReplaceAll(t.name, "/", "-"), s.company.Percent, s.records))
	kept, err := os.ReadFile(done)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return spec, nil, err
	}
	name, keep := string(kept), len(kept) > 0
	if !keep {
		name = "mcpgov_bench_" + strings.ToLower(rand.Text())
	}
	remove := func() error { return dropSchema(name) }
	if spec.Schema = name; in == inSQLite {
		spec = Spec{SQLite: filepath.Join(t.data, name, "company.db")}
		remove = func() error { return os.RemoveAll(filepath.Dir(spec.SQLite)) }
		if err := os.MkdirAll(filepath.Dir(spec.SQLite), 0o750); err != nil {
			return spec, nil, err
		}
	}
	t.cleanups = append(t.cleanups, func() error {
		if keep {
			return nil
		}
		return remove()
	})
	if !keep {
		start := time.Now()
		if err := s.fill(ctx, spec); err != nil {
			return spec, nil, err
		}
		log.Printf("filling %d%% of the company took %s; -data keeps it for the next run", s.company.Percent, time.Since(start).Round(time.Second))
		if err := os.WriteFile(done, []byte(name), 0o600); err != nil {
			return spec, nil, err
		}
		keep = t.data != t.scratch
	}
	err = withGateway(ctx, spec, func(gw *mcpgov.Gateway, _ store.Store) error {
		keys, err = s.reset(ctx, gw)
		return err
	})
	return spec, keys, err
}

// withGateway runs one in this process, so that the measured one starts cold.
func withGateway(ctx context.Context, spec Spec, use func(*mcpgov.Gateway, store.Store) error) error {
	st, closeStore, err := spec.open(ctx)
	if err != nil {
		return err
	}
	gw, err := mcpgov.New(mcpgov.Options{Store: st})
	if err == nil {
		err = errors.Join(use(gw, st), gw.Close(ctx))
	}
	return errors.Join(err, closeStore())
}

func (s *site) companies() [2]company.Company {
	return [...]company.Company{measured: s.company, neighbour: {Tenant: tenantName(neighbour), Percent: 1, URL: s.company.URL}}
}

func (s *site) fill(ctx context.Context, spec Spec) error {
	var first []payloadlog.Record
	err := withGateway(ctx, spec, func(gw *mcpgov.Gateway, st store.Store) (err error) {
		for _, c := range s.companies() {
			if _, err := c.Fill(ctx, gw); err != nil {
				return err
			}
		}
		if first, err = firstRecords(ctx, st, s.company); err != nil {
			return err
		}
		return st.(payloadlog.Store).Append(ctx, first)
	})
	if err != nil {
		return err
	}
	return copyRecords(ctx, spec, len(first), s.records)
}

// reset points the targets at this run's backend, undoes an earlier run's edits, and makes a key of each tenant.
func (s *site) reset(ctx context.Context, gw *mcpgov.Gateway) (secrets []string, err error) {
	for tenant, c := range s.companies() {
		if _, err := manifest.Apply(ctx, gw, operator(), c.Manifest(), manifest.Options{Prune: true}); err != nil {
			return nil, err
		}
		key := clientapp.Key{Claims: access.Claims{Roles: []string{company.Policy(0)}, Scopes: []string{company.Deleters}}}
		_, secret, err := gw.Admin(operator(), c.Tenant).Keys(company.Client(0)).Create(ctx, key)
		if err != nil {
			return nil, err
		}
		tools, err := company.StoredTools(ctx, gw.Oversight(operator(), c.Tenant), oversight.Query{Search: company.Toolset(0)})
		if err != nil {
			return nil, err
		}
		secrets, s.ids[tenant] = append(secrets, secret), map[string]string{}
		for _, t := range tools {
			s.ids[tenant][t.Name] = t.ID
		}
	}
	return secrets, nil
}

const (
	betweenRecords = 100 * time.Millisecond
	// rareOutcome is that of one record, among the oldest.
	rareOutcome = payloadlog.OutcomeBlocked
)

func firstRecord() time.Time { return time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC) }

// executionID returns that of one of the first records. Each copy has another first part.
func executionID(n int) string { return fmt.Sprintf("00000000-0000-7000-8000-%012x", n) }

// firstRecords returns a record of each tool. Each toolset is called by two of its clients.
func firstRecords(ctx context.Context, st store.Store, c company.Company) ([]payloadlog.Record, error) {
	tools, err := txn.Read(ctx, txn.Scope{Store: st, Actor: operator(), Tenant: c.Tenant}, access.Security, toolrows.Rows().All)
	byName := make(map[string]toolrows.StoredRow, len(tools))
	for _, t := range tools {
		byName[t.Name] = t
	}
	records := make([]payloadlog.Record, len(tools))
	for n := range records {
		set := n / company.ToolsPerToolset
		t := byName[company.Tool(set, n%company.ToolsPerToolset)]
		records[n] = payloadlog.Record{
			Tenant: c.Tenant, ExecutionID: executionID(n), CorrelationID: fmt.Sprint("request-", n), Time: firstRecord().Add(time.Duration(n) * betweenRecords),
			Client: company.Client(2*set + n%2), KeyID: executionID(set), Tool: t.Name, ToolID: t.ID, PublisherID: t.Value.Publisher.ID,
			Outcome: payloadlog.OutcomeOK, Sent: new(true), Status: 200, Duration: 40 * time.Millisecond, Revision: 1,
		}
		if n%50 == 49 {
			records[n].Outcome, records[n].Status, records[n].Reason = payloadlog.OutcomeFailed, 502, "the API answered with status 502"
		}
	}
	if err == nil {
		records[1].Outcome = rareOutcome
	}
	return records, err
}

// copyRecords repeats the first records, later and under other IDs, until there are that many in all.
// It uses SQL, which is several times as fast as the store's Append.
func copyRecords(ctx context.Context, spec Spec, first, all int) error {
	db, err := spec.openSQL()
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1) // A temporary table is one connection's.
	exec := func(statement string, args ...any) {
		if err == nil {
			_, err = db.ExecContext(ctx, statement, args...)
		}
	}
	const same = `tenant, client, key_id, subject, tool, tool_id, publisher_id, outcome, reason, status, duration_ns, revision, sent`
	exec(`CREATE TEMPORARY TABLE first_records AS SELECT * FROM mcpgov_audit ORDER BY time_ns`)
	exec(`UPDATE first_records SET outcome = $1 WHERE outcome = $2`, string(payloadlog.OutcomeOK), string(rareOutcome))
	for made := first; made < all; made += first {
		exec(`INSERT INTO mcpgov_audit (execution_id, correlation_id, time_ns, `+same+`)
			SELECT $1 || substr(execution_id, 9), $1 || correlation_id, time_ns + $2, `+same+` FROM first_records WHERE time_ns < $3`,
			fmt.Sprintf("%08x", made/first), int64(time.Duration(made)*betweenRecords), firstRecord().Add(time.Duration(all-made)*betweenRecords).UnixNano())
	}
	if spec.Schema != "" {
		exec(`VACUUM ANALYZE mcpgov_audit, mcpgov_documents, mcpgov_changes`) // Otherwise autovacuum would, during the rounds.
	}
	return err
}

func (s Spec) openSQL() (*sql.DB, error) {
	if s.SQLite != "" {
		return sql.Open("sqlite", s.SQLite+"?_pragma=synchronous(OFF)&_pragma=cache_size(-1000000)")
	}
	config, err := pgx.ParseConfig(os.Getenv(postgresVariable))
	if err != nil {
		return nil, err
	}
	config.RuntimeParams["search_path"] = s.Schema
	return stdlib.OpenDB(*config), nil
}
