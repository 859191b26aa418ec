// Package stdio runs the MCP servers that a host offers as commands, and speaks to
// them over their standard input and output.
package stdio

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/source/duplex"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const defaultIdleTimeout = 15 * time.Minute

// inherited are the variables of the gateway's environment that a process gets too.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR",
	"APPDATA", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

// credentialName fits the variables that hold a credential, as none does that decides what runs.
var credentialName = regexp.MustCompile(`^(?:[A-Z0-9]+_)*(?:TOKEN|KEY|SECRET|PASSWORD)$`)

// A Command is the package mcpgov's, which documents it.
type Command struct {
	Path        string
	Args        []string
	Dir         string
	Env         []string
	SecretEnv   []string
	Tenants     []string
	IdleTimeout time.Duration
}

// Commands are a host's, by name.
type Commands map[string]Command

// Names returns those of the commands that the tenant may run, in order.
func (cs Commands) Names(tenant string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(cs)), func(name string) bool { return cs.Check(tenant, name, nil) != nil })
}

// Check returns an error unless the tenant may run the command with secrets in those variables.
func (cs Commands) Check(tenant, name string, secrets map[string]string) error {
	c, ok := cs[name]
	if !ok || len(c.Tenants) > 0 && !slices.Contains(c.Tenants, tenant) {
		return fmt.Errorf("the gateway's host offers no command %q (Options.Commands, or -stdio)", name)
	}
	for _, variable := range slices.Sorted(maps.Keys(secrets)) {
		if err := c.takes(variable); err != nil {
			return fmt.Errorf("no secret may fill %s for the command %q: %w", variable, name, err)
		}
	}
	return nil
}

func (c Command) takes(variable string) error {
	switch {
	case slices.ContainsFunc(c.Env, func(pair string) bool { return strings.HasPrefix(pair, variable+"=") }):
		return errors.New("the gateway's host sets it")
	case c.SecretEnv == nil && !credentialName.MatchString(variable):
		return errors.New("unless the gateway's host lists a variable, its name must end in TOKEN, KEY, SECRET or PASSWORD")
	case c.SecretEnv != nil && !slices.Contains(c.SecretEnv, variable):
		return fmt.Errorf("the gateway's host lists only %q", c.SecretEnv)
	}
	return nil
}

// A Launch is a command as one target runs it.
type Launch struct {
	Tenant, Target, Command string
	Shared                  bool
	// Secrets are values, by variable.
	Secrets map[string]string
	// Redactor, which need not know Secrets, and Logger are for what the process writes besides messages.
	Redactor        payloadlog.Redactor
	Logger          *slog.Logger
	MaxMessageBytes int64
}

// Server returns what a hub needs to run the launch. The error is that of [Commands.Check].
func (cs Commands) Server(l Launch) (duplex.Server, error) {
	if err := cs.Check(l.Tenant, l.Command, l.Secrets); err != nil {
		return duplex.Server{}, err
	}
	c := cs[l.Command]
	identity := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t %q", l.Tenant, l.Target, l.Command, l.Shared, l.Secrets))
	return duplex.Server{
		Tenant: l.Tenant, Identity: fmt.Sprintf("%x", identity), Shared: l.Shared, Idle: cmp.Or(c.IdleTimeout, defaultIdleTimeout),
		Open: func() (duplex.Stream, error) { return start(c, l) },
	}, nil
}

// environment is never nil, which would stand for all of the gateway's.
func (c Command) environment(secrets map[string]string) []string {
	env := []string{}
	for _, variable := range inherited {
		if value, set := os.LookupEnv(variable); set {
			env = append(env, variable+"="+value)
		}
	}
	for variable, value := range secrets {
		env = append(env, variable+"="+value)
	}
	return append(env, c.Env...)
}
