package mcpgov

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source/stdio"
	"github.com/mcpgov/mcpgov/registry/problem"
)

const defaultMaxProcesses = 32

// A Command is an MCP server that speaks over standard input and output. The gateway runs
// it with no shell, as its own user, and in no sandbox.
//
// A process ends when it is idle or must make way, when a secret of its auth profile changes,
// and on Close. Its input is closed, and then its process group gets SIGTERM and SIGKILL, a
// second apart. On Linux it also dies with a gateway that is killed.
type Command struct {
	// Path is the program. A bare name is looked up in the gateway's PATH.
	Path string
	Args []string
	// Dir is the working directory. The default is the gateway's.
	Dir string
	// Env holds "NAME=value" pairs. Of the gateway's own environment, a process gets
	// only PATH, HOME, USER, LOGNAME, LANG, LC_ALL, TZ, TMPDIR and their Windows
	// counterparts, and so no setting for a proxy or for certificates.
	Env []string
	// SecretEnv names the variables that auth profiles may fill with secrets. If it is nil,
	// those are the ones that end in TOKEN, KEY, SECRET or PASSWORD. A tenant's admin chooses
	// the values, so list none that decides what runs, such as NODE_OPTIONS.
	SecretEnv []string
	// Tenants, if not empty, are the only ones whose targets may name the command.
	Tenants []string
	// IdleTimeout is how long a process may go unused before it is ended. The default is 15 minutes.
	IdleTimeout time.Duration
}

func commandsOf(opts Options) stdio.Commands {
	commands := stdio.Commands{}
	for name, c := range opts.Commands {
		c.Args, c.Env, c.SecretEnv, c.Tenants = slices.Clone(c.Args), slices.Clone(c.Env), slices.Clone(c.SecretEnv), slices.Clone(c.Tenants)
		commands[name] = stdio.Command(c)
	}
	return commands
}

func (o Options) checkCommands(problems *problem.List) {
	if o.MaxProcesses < 0 {
		problems.Addf("MaxProcesses", "cannot be negative")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Commands)) {
		c, at := o.Commands[name], "Commands."+name
		if problems.Add(at, names.Identifier(name)); c.Path == "" {
			problems.Addf(at+".Path", "is required")
		}
		if slices.ContainsFunc(c.Env, func(pair string) bool { return strings.Index(pair, "=") < 1 }) {
			problems.Addf(at+".Env", "must hold only pairs such as NAME=value")
		}
		if c.IdleTimeout < 0 {
			problems.Addf(at+".IdleTimeout", "cannot be negative")
		}
	}
}
