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
	"syscall"
)

func main() {
	signaled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(context.Background())
	context.AfterFunc(signaled, func() {
		stop() // From here, a second signal ends the process at once.
		cancel()
	})
	os.Exit(run(ctx, os.Args[1:], environment{getenv: os.Getenv, stdout: os.Stdout, stderr: os.Stderr, ownsProcess: true}))
}

// An environment is what a command takes from its process.
type environment struct {
	getenv         func(string) string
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
	fmt.Fprintln(env.stderr, "gateway:", err)
	if errors.As(err, new(usageError)) {
		fmt.Fprint(env.stderr, "\n", usage)
		return 2
	}
	if errors.As(err, new(failedCheck)) {
		return 3
	}
	return 1
}

func dispatch(ctx context.Context, args []string, env environment) error {
	if len(args) > 0 {
		switch args[0] {
		case "plan", "apply":
			return submit(ctx, args[0], args[1:], env)
		case "export":
			return export(ctx, args[1:], env)
		case "changes":
			return listChanges(ctx, args[1:], env)
		case "rollback":
			return rollback(ctx, args[1:], env)
		case "audit":
			return audit(ctx, args[1:], env)
		case "usage":
			return showUsage(ctx, args[1:], env)
		case "reencrypt":
			return reencrypt(ctx, args[1:], env)
		}
	}
	opts, err := parseOptions(args, env)
	if err != nil {
		return err
	}
	return serve(ctx, opts, env)
}
