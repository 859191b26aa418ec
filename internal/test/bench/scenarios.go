package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mcpgov/mcpgov/toolset"
)

// A scenario is one comparison, with its targets.
type scenario struct {
	name, title string
	run         func(*trial, context.Context) error
}

func scenarios() []scenario {
	return []scenario{
		{"call/memory", "tools/call on the memory store", calls(inMemory, reads, 0.7)},
		{"call/sqlite", "tools/call on SQLite", calls(inSQLite, reads, 1)},
		{"call/postgres", "tools/call on PostgreSQL, whose own CPU is not counted", calls(inPostgres, reads, noTarget)},
		{"call/capture", "tools/call on SQLite, with and without payload capture", (*trial).capture},
		{"call/write", "tools/call of a write on SQLite, whose record is durable before it is sent", calls(inSQLite, writes, 1.3)},
		{"list/small", "tools/list on SQLite, filtered for each caller, with small schemas", lists(small, 1)},
		{"list/large", "the same with large schemas", lists(large, 10)},
		{"change/quarantine", "from a quarantine to the refusal of a call, on SQLite", changes(quarantine)},
		{"change/key", "from asking for a key to the answer of its first call, on SQLite", changes(newKey)},
		{"large", "a response ten times larger, one call at a time", (*trial).large},
		{"cut/memory", "a large response on the memory store, passed on and cut", cuts(inMemory)},
		{"cut/sqlite", "a large response on SQLite, passed on and cut", cuts(inSQLite)},
		{"scale/memory", "memory once every tool of many tenants has been called, on SQLite", (*trial).scaleMemory},
		{"scale/call", "tools/call over many tenants against one, on SQLite", (*trial).scaleCall},
	}
}

// layout is the usual catalog.
func (b *bench) layout() Layout { return b.layoutOf(usual) }

func (b *bench) layoutOf(v Variant) Layout {
	return Layout{Tenants: 1, Sets: toolsets, PerSet: b.tools / toolsets, Variant: v}
}

// share is the length of a round whose jobs each cost about as much as that many calls.
func (b *bench) share(calls int) int { return max(b.requests/calls, 1) }

// calling returns a contender that calls all of a server's tools in turn.
func (b *bench) calling(label string, p *process) *contender {
	return &contender{process: p, label: label, job: newCaller(p).call, perRound: b.requests, connections: connections, warmUp: p.Layout.size()}
}

func toolCount(l Layout) string { return fmt.Sprint(l.size(), " tools") }

// These are the values of [Layout.Writes].
const reads, writes = false, true

func calls(s storage, write bool, limit float64) func(*trial, context.Context) error {
	return func(t *trial, ctx context.Context) error {
		if s == inPostgres && os.Getenv(postgresVariable) == "" {
			fmt.Fprintf(t.out, "skipped: $%s is not set\n", postgresVariable)
			return nil
		}
		l := t.layout()
		l.Writes = write
		gateway, err := t.gateway(ctx, s, l, usualBody)
		if err != nil {
			return err
		}
		var all []*contender
		for _, kind := range []Kind{bareKind, proxyKind} {
			p, err := t.baseline(ctx, kind, gateway)
			if err != nil {
				return err
			}
			all = append(all, t.calling(string(kind), p))
		}
		bare, ours := all[0], t.calling(string(gatewayKind), gateway)
		if err := t.compare(ctx, append(all, ours)...); err != nil {
			return err
		}
		t.judge("CPU over bare mcp-go's", ours.cpuPerJob.over(bare.cpuPerJob), limit)
		return nil
	}
}

func (t *trial) capture(ctx context.Context) error {
	var pair [2]*contender
	for i, label := range []string{"without", "with"} {
		l := t.layout()
		l.Capture = label == "with"
		p, err := t.gateway(ctx, inSQLite, l, usualBody)
		if err != nil {
			return err
		}
		pair[i] = t.calling(label, p)
	}
	if err := t.compare(ctx, pair[:]...); err != nil {
		return err
	}
	t.judge("CPU over that without", pair[1].cpuPerJob.over(pair[0].cpuPerJob), 1.3)
	return nil
}

// lists compares lists that each cost the gateway about as much as that many calls.
func lists(v Variant, cost int) func(*trial, context.Context) error {
	return func(t *trial, ctx context.Context) error { return t.list(ctx, t.layoutOf(v), cost) }
}

// list gives the gateway one toolset more than the baseline, and denies each caller
// another of them. So all lists are of one length, and no two callers share one.
func (t *trial) list(ctx context.Context, l Layout, cost int) error {
	l.Sets++
	gateway, err := t.gateway(ctx, inSQLite, l, usualBody)
	if err != nil {
		return err
	}
	viewers := make([]*viewer, l.Sets)
	for set := range viewers {
		key, err := ask[string](gateway, "NewKey", Grant{Roles: slices.Delete(l.roles(), set, set+1)})
		if err != nil {
			return err
		}
		viewers[set] = &viewer{key: key, hidden: set}
	}
	p, err := t.baseline(ctx, bareKind, gateway)
	if err != nil {
		return err
	}
	bare := &contender{process: p, label: string(bareKind), job: lister(p, []*viewer{{hidden: -1}}), perRound: t.share(15 * cost), connections: connections}
	ours := &contender{process: gateway, label: string(gatewayKind), job: lister(gateway, viewers), perRound: t.share(cost), connections: connections, warmUp: l.Sets}
	if err := t.compare(ctx, bare, ours); err != nil {
		return err
	}
	t.judge("CPU over bare mcp-go's", ours.cpuPerJob.over(bare.cpuPerJob), 0.02)
	return nil
}

func changes(change func(caller) job) func(*trial, context.Context) error {
	return func(t *trial, ctx context.Context) error {
		var pair [2]*contender
		for i, times := range []int{1, 10} {
			l := t.layout()
			l.Sets *= times
			p, err := t.gateway(ctx, inSQLite, l, usualBody)
			if err != nil {
				return err
			}
			// A list makes the gateway load the whole tenant, as one that is in use has.
			if _, err := lister(p, []*viewer{{key: p.keys[0], hidden: -1}})(ctx, 0, &bytes.Buffer{}); err != nil {
				return err
			}
			pair[i] = &contender{process: p, label: toolCount(l), job: change(newCaller(p)), perRound: t.share(300), connections: 1}
		}
		if err := t.compare(ctx, pair[:]...); err != nil {
			return err
		}
		t.judge("time with ten times the tools", pair[1].p50.over(pair[0].p50), 3)
		return nil
	}
}

// quarantine times the write and the very next call, which must be refused. Then it
// lifts the quarantine, and sees that take effect too.
func quarantine(c caller) job {
	toolIDs := sync.OnceValues(func() (map[string]string, error) { return ask[map[string]string](c.process, "ToolIDs", struct{}{}) })
	return func(ctx context.Context, n int, body *bytes.Buffer) (time.Duration, error) {
		ids, err := toolIDs()
		if err != nil {
			return 0, err
		}
		m, start := c.message(n), time.Now()
		if err := tell(c.process, "SetOffline", ids[m.tool]); err != nil {
			return 0, err
		}
		written := time.Since(start)
		refused, err := c.send(ctx, m, body)
		if err != nil {
			return 0, err
		}
		if err := checkOffline(body.Bytes(), m.id); err != nil {
			return 0, wrong(err, body)
		}
		if err := tell(c.process, "SetOnline", ids[m.tool]); err != nil {
			return 0, err
		}
		_, err = c.call(ctx, n, body)
		return written + refused, err
	}
}

// newKey times the write and the very next call, which presents the key.
func newKey(c caller) job {
	return func(ctx context.Context, n int, body *bytes.Buffer) (_ time.Duration, err error) {
		t, m, start := c.Layout.tool(n), c.message(n), time.Now()
		if m.key, err = ask[string](c.process, "NewKey", Grant{Roles: []string{setName(t.set)}}); err != nil {
			return 0, err
		}
		written := time.Since(start)
		answered, err := c.callWith(ctx, m, t, body)
		return written + answered, err
	}
}

// large publishes a single tool, so that a catalog's heap does not pace the collector.
func (t *trial) large(ctx context.Context) error {
	var pair [2]*contender
	for i, times := range []int{1, 10} {
		p, err := t.gateway(ctx, inMemory, Layout{Tenants: 1, Sets: 1, PerSet: 1}, t.body*times)
		if err != nil {
			return err
		}
		label := fmt.Sprintf("%g MB", float64(p.Body)/megabyte)
		pair[i] = &contender{process: p, label: label, job: newCaller(p).call, perRound: t.share(100 * times), connections: 1}
	}
	larger := pair[1]
	idle, err := larger.memory()
	if err != nil {
		return err
	}
	if err := t.compare(ctx, pair[:]...); err != nil {
		return err
	}
	t.judge("CPU with ten times the body", larger.cpuPerJob.over(pair[0].cpuPerJob), 12)
	t.judge("peak RSS over idle, in bodies", series{(larger.memoryAfter.PeakRSS - idle.RSS) / float64(larger.Body)}, 5)
	return nil
}

// cuts compares passing on the larger response of [trial.large] with cutting it and holding it.
func cuts(s storage) func(*trial, context.Context) error {
	return func(t *trial, ctx context.Context) error {
		var pair [2]*contender
		// The limit is the suggested one for a response of the usual size, and smaller for a smaller one.
		for i, limit := range []int{0, min(toolset.SuggestedResultLimit, t.body/10)} {
			p, err := t.gateway(ctx, s, Layout{Tenants: 1, Sets: 1, PerSet: 1, ResultLimit: limit}, t.body*10)
			if err != nil {
				return err
			}
			c := newCaller(p)
			pair[i] = &contender{process: p, label: "passed on", job: c.call, perRound: t.share(1000), connections: 1}
			if limit != 0 {
				pair[i].label, pair[i].job = "cut", c.callCut
			}
		}
		if err := t.compare(ctx, pair[:]...); err != nil {
			return err
		}
		t.judge("CPU over passing it on", pair[1].cpuPerJob.over(pair[0].cpuPerJob), 2)
		return nil
	}
}

// A manyTenants is a gateway of many tenants, whose tools have each been called once.
type manyTenants struct {
	*contender
	idle, warm Memory
}

func (b *bench) warmManyTenants(ctx context.Context) (*manyTenants, error) {
	if b.manyTenants != nil {
		return b.manyTenants, nil
	}
	l := b.layoutOf(varied)
	l.Tenants = b.tenants
	p, err := b.shared.gateway(ctx, inSQLite, l, usualBody)
	if err != nil {
		return nil, err
	}
	c := &manyTenants{contender: b.calling(fmt.Sprint(l.Tenants, " tenants"), p)}
	if c.idle, err = p.memory(); err != nil {
		return nil, err
	}
	err = b.shared.profiled([]*contender{c.contender}, func() (err error) {
		if _, err = c.work(ctx, l.size()); err == nil {
			c.warm, err = p.memory()
		}
		return err
	})
	c.warmUp, b.manyTenants = 0, c
	return c, err
}

func (t *trial) scaleMemory(ctx context.Context) error {
	c, err := t.warmManyTenants(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(t.out, "%s: live heap from %.1f to %.1f MB, RSS from %.1f to %.1f MB\n", toolCount(c.Layout),
		c.idle.Heap/megabyte, c.warm.Heap/megabyte, c.idle.RSS/megabyte, c.warm.RSS/megabyte)
	perTool := func(size float64) series { return series{size / kilobyte / float64(c.Layout.size())} }
	t.judge("live heap, KB a tool", perTool(c.warm.Heap-c.idle.Heap), 10)
	t.judge("RSS, KB a tool", perTool(c.warm.RSS-c.idle.RSS), 10)
	return c.checkRecords()
}

// scaleCall has long rounds and compares their means. A large heap is collected
// seldom and at great cost, which short rounds or a median would leave out.
func (t *trial) scaleCall(ctx context.Context) error {
	many, err := t.warmManyTenants(ctx)
	if err != nil {
		return err
	}
	p, err := t.gateway(ctx, inSQLite, t.layoutOf(varied), usualBody)
	if err != nil {
		return err
	}
	one := t.calling("one tenant", p)
	many.perRound = max(t.requests, many.Layout.size()/10)
	if err := t.compare(ctx, one, many.contender); err != nil {
		return err
	}
	ratio := many.cpuPerJob.mean() / one.cpuPerJob.mean()
	t.judge(fmt.Sprintf("mean CPU with %s over %d", toolCount(many.Layout), t.tools), series{ratio}, 1.2)
	return nil
}
