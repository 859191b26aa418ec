// Gateway is a complete server: the MCP endpoints, the Portal and its API, over a
// database. It also plans, applies and exports manifests against a running one.
//
//	go run ./examples/gateway -demo
//
// It uses only the library's public packages, so it can be copied as the start
// of your own server. The manual is docs/reference/gateway.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

func main() {
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(context.Background())
	context.AfterFunc(signaled, func() {
		stop() // From here, a second signal ends the process at once.
		cancel()
	})
	os.Exit(run(ctx, os.Args[1:], environment{getenv: os.Getenv, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, ownsProcess: true}))
}

// An environment is what a command takes from its process.
type environment struct {
	getenv         func(string) string
	stdin          io.Reader
	stdout, stderr io.Writer
	// ownsProcess lets the command change the settings of the Go runtime.
	ownsProcess bool
}

// run runs a command line until it is done or ctx ends, and returns the exit code.
func run(ctx context.Context, args []string, env environment) int {
	err := dispatch(ctx, args, env)
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	fmt.Fprintln(env.stderr, "gateway:", printable(err.Error())) // It may quote a file or a server.
	if errors.As(err, new(usageError)) {
		fmt.Fprint(env.stderr, "\n", usageOf(args))
		return 2
	}
	if errors.As(err, new(failedCheck)) {
		return 3
	}
	return 1
}

// A subcommand is given the arguments after its name.
type subcommand func(ctx context.Context, args []string, env environment) error

func dispatch(ctx context.Context, args []string, env environment) error {
	subcommands := map[string]subcommand{
		"plan": submit("plan"), "apply": submit("apply"), "export": export, "changes": listChanges, "rollback": rollback,
		"usage": showUsage, "reencrypt": reencrypt, "key create": createKey, "secret set": setSecret,
		"approvals list": listApprovals, "approvals approve": decide("approve"), "approvals deny": decide("deny"),
		"audit list": listAudit, "audit export": exportAudit, "audit key": printAuditKey, "audit verify": verifyAudit,
	}
	for words := range min(len(args), 2) {
		if run := subcommands[strings.Join(args[:words+1], " ")]; run != nil {
			return run(ctx, args[words+1:], env)
		}
	}
	for name := range subcommands {
		if group, _, _ := strings.Cut(name, " "); len(args) > 0 && args[0] == group {
			if _, err := parse(flag.NewFlagSet(group, flag.ContinueOnError), args[1:], env); errors.Is(err, flag.ErrHelp) {
				return err
			}
			return usageError(group + " needs one of the commands below")
		}
	}
	opts, err := parseOptions(args, env)
	if err != nil {
		return err
	}
	return serve(ctx, opts, env)
}
