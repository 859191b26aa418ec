package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/rpc"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
)

// A bench is one run of the command.
type bench struct {
	options
	out     io.Writer
	scratch string
	targets []verdict
	// manyTenants is the gateway of many tenants. It is slow to warm, so two scenarios share it.
	manyTenants *manyTenants
	shared      *trial
}

func newBench(o options, out io.Writer) (*bench, error) {
	for _, dir := range []string{o.data, o.profile} {
		if err := os.MkdirAll(cmp.Or(dir, "."), 0o750); err != nil {
			return nil, err
		}
	}
	scratch, err := os.MkdirTemp("", "mcpgov-bench")
	o.data = cmp.Or(o.data, scratch)
	b := &bench{options: o, out: out, scratch: scratch}
	b.shared = &trial{bench: b, name: "scale/memory"}
	return b, err
}

func (b *bench) close() error { return errors.Join(b.shared.finish(), os.RemoveAll(b.scratch)) }

// A trial is one run of a scenario, and owns the processes that it starts.
type trial struct {
	*bench
	name     string
	cleanups []func() error
}

func (t *trial) finish() (err error) {
	for _, cleanup := range slices.Backward(t.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// A process is the parent's handle on a [Child].
type process struct {
	Spec
	url      string
	protocol string
	control  *rpc.Client
	client   *http.Client
	// keys holds a gateway's API key for each tenant.
	keys []string
	// calls counts the tool calls sent.
	calls atomic.Int64
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// start runs this program again, as the server that spec describes.
func (t *trial) start(ctx context.Context, spec Spec) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"=1"), os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{Spec: spec, protocol: t.protocol, control: rpc.NewClient(pipes{stdout, stdin}), client: &http.Client{Transport: pooled()}}
	t.cleanups = append(t.cleanups, func() error {
		p.client.CloseIdleConnections()
		_ = p.control.Close() // That ends the child, if it is still running.
		if err := cmd.Wait(); err != nil && ctx.Err() == nil {
			return fmt.Errorf("%s: %w", spec.Kind, err)
		}
		return nil
	})
	p.url, err = ask[string](p, "Serve", spec)
	return p, err
}

// ask calls a method of the [Child].
func ask[Reply, Arg any](p *process, method string, arg Arg) (reply Reply, err error) {
	if err := p.control.Call("Child."+method, arg, &reply); err != nil {
		return reply, fmt.Errorf("%s: %s: %w", p.Kind, method, err)
	}
	return reply, nil
}

// tell is [ask] for a method with no result.
func tell(p *process, method, arg string) error {
	_, err := ask[struct{}](p, method, arg)
	return err
}

func (p *process) cpu() (time.Duration, error) { return ask[time.Duration](p, "CPU", struct{}{}) }
func (p *process) memory() (Memory, error)     { return ask[Memory](p, "Memory", struct{}{}) }

// A storage is where a gateway keeps its catalog and records.
type storage int

const (
	inMemory storage = iota
	inSQLite
	inPostgres
)

// gateway starts one, with a backend that answers with body bytes.
func (t *trial) gateway(ctx context.Context, s storage, l Layout, body int) (*process, error) {
	backend, err := t.start(ctx, Spec{Kind: backendKind, Body: body})
	if err != nil {
		return nil, err
	}
	spec := Spec{Kind: gatewayKind, Backend: backend.url, Body: body, Layout: l}
	switch s {
	case inSQLite:
		if spec.SQLite, err = t.database(ctx, l, backend.url); err != nil {
			return nil, err
		}
	case inPostgres:
		spec.Schema = "mcpgov_bench_" + strings.ToLower(rand.Text())
		t.cleanups = append(t.cleanups, func() error { return dropSchema(spec.Schema) })
	}
	p, err := t.start(ctx, spec)
	if err != nil {
		return nil, err
	}
	p.keys = make([]string, l.Tenants)
	for tenant := range p.keys {
		if p.keys[tenant], err = ask[string](p, "NewKey", Grant{Tenant: tenant, Roles: l.roles()}); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// baseline starts a server of the usual number of a gateway's tools, in front of its backend.
func (t *trial) baseline(ctx context.Context, kind Kind, gateway *process) (*process, error) {
	return t.start(ctx, Spec{Kind: kind, Backend: gateway.Backend, Body: gateway.Body, Layout: t.layoutOf(gateway.Layout.Variant)})
}

func dropSchema(name string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, os.Getenv(postgresVariable))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "DROP SCHEMA IF EXISTS "+name+" CASCADE")
	return err
}

// checkRecords returns an error unless a gateway has stored one record for each call.
func (p *process) checkRecords() error {
	want := int(p.calls.Load())
	if p.SQLite == "" && p.Schema == "" {
		const keptInMemory = 50_000
		want = min(want, keptInMemory)
	}
	got, err := ask[int](p, "Records", struct{}{})
	if err == nil && got != want {
		return fmt.Errorf("the store holds %d audit records, and should hold %d", got, want)
	}
	return err
}
