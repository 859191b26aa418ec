package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"
)

const usage = `Usage:
  gateway [-listen ADDRESS] [-db DATABASE] [-config MANIFEST]... [-demo]
  gateway plan   -url URL [-prune] MANIFEST
  gateway apply  -url URL [-prune] MANIFEST
  gateway export -url URL TENANT

With -h, each lists all of its flags.
`

// A usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

// options are the server's flags.
type options struct {
	listen, db                   string
	configs                      []string
	demo                         bool
	allowedOrigins, allowedHosts []string
	maxStaleness, drainTimeout   time.Duration
}

func parseOptions(args []string, env environment) (options, error) {
	var o options
	flags := flag.NewFlagSet("gateway", flag.ContinueOnError)
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `address` to serve on; port 0 picks a free one")
	flags.StringVar(&o.db, "db", "mcpgov.db", "the `database`: a SQLite file, or \"memory\", which -demo makes the default")
	flags.Func("config", "a `manifest` to apply at start; may be repeated", func(file string) error {
		o.configs = append(o.configs, file)
		return nil
	})
	flags.BoolVar(&o.demo, "demo", false, "start sample APIs on loopback, and publish them")
	flags.Func("allowed-origins", "other `origins` whose pages may call /mcp/, with commas between", appendList(&o.allowedOrigins))
	flags.Func("allowed-hosts", "public host `names` of a proxy on this machine, with commas between", appendList(&o.allowedHosts))
	flags.DurationVar(&o.maxStaleness, "max-staleness", 0, "how long configuration may be used without confirming it with the database")
	flags.DurationVar(&o.drainTimeout, "drain-timeout", time.Minute, "how long stopping waits for calls under way")

	operands, err := parse(flags, args, env)
	switch {
	case err != nil:
		return o, err
	case len(operands) > 0:
		return o, usageError(fmt.Sprintf("%q is not expected here: a command comes first, and a manifest to start with follows -config", operands[0]))
	case o.db == "":
		return o, usageError(`-db needs the name of a file, or "memory"`)
	case o.maxStaleness < 0:
		return o, usageError("-max-staleness cannot be negative")
	case o.drainTimeout <= 0:
		return o, usageError("-drain-timeout must be more than zero")
	}
	if o.demo && !given(flags, "db") || o.db == ":memory:" { // That is SQLite's own word for it.
		o.db = inMemory
	}
	return o, nil
}

// parse reads flags wherever they stand, and returns the other arguments.
func parse(flags *flag.FlagSet, args []string, env environment) (operands []string, err error) {
	flags.SetOutput(io.Discard)
	for {
		switch err := flags.Parse(args); {
		case errors.Is(err, flag.ErrHelp):
			fmt.Fprintf(env.stdout, "%s\nFlags of %s:\n", usage, flags.Name())
			flags.SetOutput(env.stdout)
			flags.PrintDefaults()
			return nil, err
		case err != nil:
			return nil, usageError(err.Error())
		case flags.NArg() == 0:
			return operands, nil
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
}

func given(flags *flag.FlagSet, name string) (found bool) {
	flags.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

func appendList(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		return nil
	}
}
