package mcp

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/delay"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// idleTimeout is how long a session may go unused.
	idleTimeout = time.Hour
	// maxSessions is how many one client has, on all replicas together.
	maxSessions = 1024
	// watchInterval is how soon a replica ends the sessions at hand whose owners have lost their
	// access, and sweepInterval how soon any other.
	watchInterval = time.Second
	sweepInterval = time.Minute
	// maxEnding is how many sessions are ended at once.
	maxEnding = 16
)

// Keep implements [source.Keeper].
func (p *Pool) Keep(k source.KeeperOptions) {
	p.KeeperOptions = k
	p.tending.Go(func() {
		for delay.For(p.closing, sweepInterval) == nil {
			if err := p.sweep(p.closing); err != nil && p.closing.Err() == nil {
				p.Logger.Warn("mcpgov: unused sessions with MCP servers could not be ended", "error", err)
			}
		}
	})
}

// EndConnection implements [source.Keeper].
func (p *Pool) EndConnection(ctx context.Context, clientID string, caller access.Caller, connection string) error {
	if connection == "" {
		return nil
	}
	// Each leaves its loss, for a call that reaches a replica which has not heard of the end.
	records, err := p.scan(ctx, caller.Tenant, connectionPrefix(clientID, caller, connection))
	return errors.Join(err, p.endAll(access.NewContext(ctx, caller), records, p.Reach, true))
}

// EndAccount implements [source.Keeper].
func (p *Pool) EndAccount(ctx context.Context, tenant, account string, reach source.Reach) error {
	records, err := p.scan(ctx, tenant, "")
	records = slices.DeleteFunc(records, func(r record) bool { return r.Owner.Account != account })
	return errors.Join(err, p.endAll(ctx, records, reach, true))
}

// startWatching has [Pool.watch] run, if a session needs it.
func (p *Pool) startWatching(c conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c.name != "" && !p.watching && p.closing.Err() == nil {
		p.watching = true
		p.tending.Go(p.watch)
	}
}

// watch ends the sessions at hand whose owners have lost their access, for as long as there
// are any. This replica still has the credential for that, which no other may be able to get.
func (p *Pool) watch() {
	for delay.For(p.closing, watchInterval) == nil {
		p.mu.Lock()
		kept := p.kept()
		p.watching = len(kept) > 0
		p.mu.Unlock()
		if len(kept) == 0 {
			return
		}
		for tenant, sessions := range kept {
			allowed, err := p.Allowed(p.closing, tenant)
			for _, k := range sessions {
				if err == nil && !allowed(k.Owner) {
					p.drop(k)
				}
			}
		}
	}
}

// A keptSession is a shared one that this replica has at hand.
type keptSession struct {
	conn
	slot *slot
	busy bool
}

// kept returns them by tenant. It needs the pool's lock.
func (p *Pool) kept() map[string][]keptSession {
	kept := map[string][]keptSession{}
	for key, s := range p.slots {
		if c := p.connOf(s); c.session != nil && c.name != "" {
			kept[key.tenant] = append(kept[key.tenant], keptSession{c, s, s.users > 0})
		}
	}
	return kept
}

// drop ends a session at hand, even if another replica may have done so.
func (p *Pool) drop(k keptSession) {
	if k.slot.session.CompareAndSwap(k.session, nil) {
		p.inBackground(p.closing, func(ctx context.Context) {
			_, _ = p.withdraw(ctx, k.conn, func(r record) bool { return r.Called }) // Failing that, a sweep does.
			p.hangUp(ctx, k.conn, p.Reach)
		})
	}
}

// sweep ends the sessions that are idle, or whose owners have lost their access.
// Replicas need not take turns: the one that takes a session out of the state ends it.
func (p *Pool) sweep(ctx context.Context) error {
	p.mu.Lock()
	kept := p.kept()
	p.mu.Unlock()
	tenants, err := p.Tenants(ctx)
	failures := []error{err}
	for _, tenant := range tenants {
		failures = append(failures, p.sweepTenant(ctx, tenant, kept[tenant]))
	}
	return errors.Join(failures...)
}

func (p *Pool) sweepTenant(ctx context.Context, tenant string, kept []keptSession) error {
	records, err := p.scan(ctx, tenant, "")
	if err != nil {
		return err
	}
	stored := make(map[string]*record, len(records))
	for i, r := range records {
		stored[r.Name] = &records[i]
	}
	for _, k := range kept {
		if r := stored[k.name]; r == nil {
			p.drop(k) // Whoever ended it may have had no credential to tell the server with.
		} else if k.busy && time.Since(r.Used) > touchInterval {
			err = errors.Join(err, p.update(ctx, *r, func(*record) {}))
			r.Used = time.Now()
		}
	}
	if err != nil || len(records) == 0 {
		return err
	}
	allowed, err := p.Allowed(ctx, tenant) // After the scan, so that it knows every owner.
	if err != nil {
		return err
	}
	records = slices.DeleteFunc(records, func(r record) bool { return allowed(r.Owner) && time.Since(r.Used) < idleTimeout })
	return p.endAll(ctx, records, p.Reach, false)
}

// makeRoom keeps a client within its limit. The caller with the most sessions gives up the one
// that has gone unused for longest, so that one who opens many ends nobody else's.
func (p *Pool) makeRoom(ctx context.Context, o source.Owner) {
	entries, err := p.State.Scan(ctx, o.Tenant, sessionPrefix+o.ClientID+"/", store.Page{Limit: 2 * maxSessions})
	if err != nil || len(entries) <= maxSessions {
		return
	}
	byParty := map[string][]record{}
	for _, entry := range entries {
		r := recordOf(o.Tenant, entry)
		party, _, _ := strings.Cut(strings.TrimPrefix(r.key, o.ClientID+"/"), "/")
		byParty[party] = append(byParty[party], r)
	}
	parties := slices.Collect(maps.Values(byParty))
	for _, records := range parties {
		slices.SortFunc(records, func(a, b record) int { return a.Used.Compare(b.Used) })
	}
	var excess []record
	for range len(entries) - maxSessions {
		first := 0
		for i, records := range parties {
			if most := parties[first]; len(records) > len(most) || len(records) == len(most) && len(most) > 0 && records[0].Used.Before(most[0].Used) {
				first = i
			}
		}
		excess, parties[first] = append(excess, parties[first][0]), parties[first][1:]
	}
	_ = p.endAll(ctx, excess, p.Reach, false) // Failing that, the next new session does.
}

// endAll takes sessions out of the state, and tells their servers. One that has been used
// since its record was read is ended only if it must be.
func (p *Pool) endAll(ctx context.Context, records []record, reach source.Reach, must bool) error {
	var ending sync.WaitGroup
	turns, failures := make(chan struct{}, maxEnding), make([]error, len(records))
	for i, r := range records {
		turns <- struct{}{}
		ending.Go(func() {
			defer func() { <-turns }()
			withTimeout(ctx, func(ctx context.Context) { failures[i] = p.end(ctx, r, reach, must) })
		})
	}
	ending.Wait()
	return errors.Join(failures...)
}

func (p *Pool) end(ctx context.Context, r record, reach source.Reach, must bool) error {
	opened, errOpen := p.open(ctx, r)
	c := conn{Server: Server{Key: r.key, Owner: r.Owner, URL: r.Owner.Address}, session: opened, pool: p}
	err := p.retire(ctx, r)
	if errors.Is(err, store.ErrConflict) {
		if !must {
			return nil
		}
		_, err = p.withdraw(ctx, c, func(record) bool { return r.Called })
	}
	if err != nil {
		return err
	}
	p.mu.Lock()
	if s := p.slots[slotKey{r.tenant, r.key}]; s != nil {
		if here := p.connOf(s); here.session != nil && here.name == r.Name && s.session.CompareAndSwap(here.session, nil) {
			c.Server = here.Server
		}
	}
	p.mu.Unlock()
	if errOpen == nil {
		p.hangUp(ctx, c, reach)
	}
	return nil
}

// hangUp tells a server that a session is over, with the credential of its last call here,
// or else with a new one.
func (p *Pool) hangUp(ctx context.Context, c conn, reach source.Reach) {
	if c.Do != nil && statusOf(c.end(ctx)) != http.StatusUnauthorized {
		return
	}
	var err error
	if c.Do, err = reach(ctx, tool{}, c.Owner); err == nil {
		c.discard(ctx)
	}
}
