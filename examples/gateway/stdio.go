package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mcpgov/mcpgov"
)

// stdioOptions are the flags about stdio MCP servers. The maps are by name.
type stdioOptions struct {
	lines              []string
	secretEnv, tenants map[string]string
	idleTimeout        time.Duration
	maxProcesses       int
}

func (o *stdioOptions) addFlags(flags *flag.FlagSet) {
	o.secretEnv, o.tenants = map[string]string{}, map[string]string{}
	// It is read later, since package flag repeats a value that it refuses, and this one may hold a secret.
	flags.Func("stdio", "`NAME=COMMAND` lets targets say command: NAME; quotes group words, and there is no shell; may be repeated", func(line string) error {
		o.lines = append(o.lines, line)
		return nil
	})
	flags.Func("stdio-secret-env", "`NAME=VARIABLES` that auth profiles may fill, with commas between (default those that end in TOKEN, KEY, SECRET or PASSWORD)", pair(o.secretEnv))
	flags.Func("stdio-tenants", "`NAME=TENANTS` that may use the command, with commas between (default all)", pair(o.tenants))
	flags.DurationVar(&o.idleTimeout, "stdio-idle-timeout", 15*time.Minute, "how long a command's process may go unused")
	flags.IntVar(&o.maxProcesses, "max-processes", 32, "the `number` of processes of -stdio commands that may run")
}

// commands returns what the flags offer. The error is a [usageError].
func (o *stdioOptions) commands() (map[string]mcpgov.Command, error) {
	if o.idleTimeout <= 0 || o.maxProcesses <= 0 {
		return nil, usageError("-stdio-idle-timeout and -max-processes must be more than zero")
	}
	commands := map[string]mcpgov.Command{}
	for _, line := range o.lines {
		name, line, found := strings.Cut(line, "=")
		if !found || name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
			return nil, usageError(`-stdio needs a name and a command, as in -stdio "files=mcp-server-filesystem /srv/docs"`)
		}
		c, err := asCommand(line)
		if _, repeated := commands[name]; repeated {
			err = errors.New("it is given twice")
		}
		if err != nil {
			return nil, usageError(fmt.Sprintf("-stdio %s: %v", name, err))
		}
		c.SecretEnv, c.Tenants, c.IdleTimeout = commaList(o.secretEnv[name]), commaList(o.tenants[name]), o.idleTimeout
		commands[name] = c
	}
	for _, name := range slices.AppendSeq(slices.Sorted(maps.Keys(o.secretEnv)), maps.Keys(o.tenants)) {
		if _, offered := commands[name]; !offered {
			return nil, usageError(fmt.Sprintf("there is no -stdio %s for -stdio-secret-env or -stdio-tenants to apply to", name))
		}
	}
	return commands, nil
}

// findPrograms returns an error if a command's program is missing, which otherwise only a call would show.
func findPrograms(commands map[string]mcpgov.Command) error {
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		if _, err := exec.LookPath(commands[name].Path); err != nil {
			return fmt.Errorf("-stdio %s: %w", name, err)
		}
	}
	return nil
}

func commaList(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(text, " ", ""), ",")
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// asCommand reads a program and its arguments, after any variables to set, as in "DEBUG=1 server --root /srv".
func asCommand(line string) (c mcpgov.Command, _ error) {
	words, err := splitWords(line)
	if err != nil {
		return c, err
	}
	program := slices.IndexFunc(words, func(word string) bool { return !assignment.MatchString(word) })
	if program < 0 {
		return c, errors.New("it names no program")
	}
	return mcpgov.Command{Env: words[:program], Path: words[program], Args: words[program+1:]}, nil
}

// splitWords splits at white space outside quotes. Outside single quotes, a backslash before a quote or
// a space makes that plain. Any other stays, as in a Windows path, and nothing is expanded.
func splitWords(line string) (words []string, _ error) {
	var word strings.Builder
	var quote byte
	begun := false
	for i := 0; i < len(line); i++ {
		switch b := line[i]; {
		case b == '\\' && quote != '\'' && i+1 < len(line) && strings.IndexByte(`"' `, line[i+1]) >= 0:
			i++
			word.WriteByte(line[i])
		case quote != 0 && b == quote:
			quote = 0
		case quote == 0 && (b == '"' || b == '\''):
			quote = b
		case quote == 0 && strings.IndexByte(" \t\r\n", b) >= 0:
			if begun {
				words = append(words, word.String())
			}
			word.Reset()
			begun = false
			continue
		default:
			word.WriteByte(b)
		}
		begun = true
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if begun {
		words = append(words, word.String())
	}
	return words, nil
}
