// Command bench measures what governance costs. It runs the gateway, a bare mcp-go
// server and a reverse proxy as processes of their own in front of one backend,
// checks every reply, and prints each target as met or missed.
//
//	go run ./internal/test/bench -run call/memory -profile /tmp/profiles
//
// docs/performance.md has the figures, and the outline of the method. The client competes
// with the servers for the cores, so use a quiet machine, and trust CPU more than latency.
//
//   - Each server is first warmed with a call to every tool.
//   - The backend refuses a request without the credential and the right arguments. The client
//     compares each result with the exact bytes, and the store must hold a record for each call.
//   - The live heap is what survives a collection, and RSS is read before that. Sizes are decimal.
//   - "change" times the write and the very next call, which must show it.
//   - "large" and "cut" make one call at a time. The peak includes the garbage of earlier calls.
//   - In "scale", the process that is measured did not publish the tools.
//   - "call/postgres" runs if $MCPGOV_TEST_POSTGRES holds a server's URL, in a schema of its own.
//   - With $MCPGOV_BENCH_NO_LEDGER set, the gateway has no ledger.
//
// # A large tenant
//
// With -company it measures administration instead. Each size has a database and a gateway
// of its own. A mapping has 60 operations, a toolset 24 tools and six clients, and a client
// 50 keys. Audit records have no payloads, and measuring begins once usage has counted them.
// On PostgreSQL, CPU includes the server's processes for the gateway's connections.
//
// Waits are measured during work on the whole tenant. Five users each repeat one thing, with
// a rest of 100 ms, and the figure is the slowest request of each.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// connections is how many requests are under way at once.
const connections = 16

type options struct {
	scenarios        []scenario
	rounds, requests int
	tools, tenants   int
	body             int
	company, records int
	task             *regexp.Regexp
	protocol         string
	profile, data    string
	timeout          time.Duration
}

func main() {
	log.SetFlags(0)
	if os.Getenv(childVariable) != "" {
		serveParent()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		log.Fatal("bench: ", err)
	}
}

func parse(args []string) (o options, err error) {
	versions := []string{mcp.ProtocolVersion20250326, mcp.ProtocolVersion20250618, mcp.ProtocolVersion20251125, mcp.ProtocolVersion20260728}
	var names []string
	for _, s := range slices.Concat(scenarios(), companyScenarios()) {
		names = append(names, s.name)
	}

	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	pattern := flags.String("run", "", fmt.Sprintf("run only the scenarios that match this `regexp`, of %v", names))
	flags.IntVar(&o.rounds, "rounds", 5, "measured rounds")
	flags.IntVar(&o.requests, "requests", 3000, "calls to each server in a round; costlier work does a fixed share of this")
	flags.IntVar(&o.tools, "tools", 1000, "tools in a tenant, a multiple of 10")
	flags.IntVar(&o.tenants, "tenants", 100, "tenants in the scale scenarios")
	flags.IntVar(&o.body, "body", 1_000_000, "`bytes` in the smaller of the large responses")
	flags.IntVar(&o.company, "company", 0, "run the company scenarios instead, with the large tenant at this `percent` of its full size")
	flags.IntVar(&o.records, "records", 0, "audit records of the large tenant (default 100,000 for each percent)")
	task := flags.String("task", "", "do only the company's tasks that match this `regexp`")
	flags.StringVar(&o.protocol, "protocol", mcp.ProtocolVersion20251125, fmt.Sprintf("the MCP `version` that the client speaks, of %v", versions))
	flags.StringVar(&o.profile, "profile", "", "write the gateway's CPU and heap profiles to this `directory`")
	flags.StringVar(&o.data, "data", "", "keep the SQLite catalogs and the companies in this `directory`, and reuse those that are there")
	flags.DurationVar(&o.timeout, "timeout", 30*time.Minute, "give up after this long")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	selected, err := regexp.Compile(*pattern)
	if err != nil {
		return o, fmt.Errorf("-run: %w", err)
	}
	if o.task, err = regexp.Compile(*task); err != nil {
		return o, fmt.Errorf("-task: %w", err)
	}
	if o.scenarios = scenarios(); o.company != 0 {
		o.scenarios, o.records = companyScenarios(), cmp.Or(o.records, o.company*100_000)
	}
	o.scenarios = slices.DeleteFunc(o.scenarios, func(s scenario) bool { return !selected.MatchString(s.name) })

	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; choose scenarios with -run", flags.Arg(0))
	case len(o.scenarios) == 0:
		return o, fmt.Errorf("-run matches none of %v, of which the last two need -company", names)
	case min(o.rounds, o.requests, o.tools, o.tenants, o.body) < 1:
		return o, errors.New("-rounds, -requests, -tools, -tenants and -body must be positive")
	case o.tools%toolsets != 0:
		return o, fmt.Errorf("-tools must be a multiple of %d", toolsets)
	case o.company < 0 || o.company > 100:
		return o, errors.New("-company must be from 1 to 100")
	case o.records < 120*o.company:
		return o, errors.New("-records must be at least one for each tool, which is 120 for each percent")
	case !slices.Contains(versions, o.protocol):
		return o, fmt.Errorf("-protocol must be one of %v", versions)
	}
	return o, nil
}

// run returns an error for a wrong reply or a missing record, and none for a missed target.
func run(ctx context.Context, args []string, out io.Writer) (err error) {
	o, err := parse(args)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, o.timeout)
	defer cancel()
	b, err := newBench(o, out)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()

	fmt.Fprintf(out, "%s %s/%s, %d CPUs, MCP %s, %d connections. Medians of %d rounds, with (least–most).\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.protocol, connections, o.rounds)
	for _, s := range o.scenarios {
		fmt.Fprintf(out, "\n%s: %s\n", s.name, s.title)
		t := &trial{bench: b, name: s.name}
		if err := errors.Join(s.run(t, ctx), t.finish()); err != nil {
			return fmt.Errorf("%s: %w", s.name, errors.Join(err, context.Cause(ctx)))
		}
	}
	if o.company == 0 {
		b.printTargets()
	}
	return nil
}
