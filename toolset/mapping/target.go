package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// The limits of a target that sets none of its own.
const (
	DefaultTimeout       = 30 * time.Second
	DefaultMaxTimeout    = 15 * time.Minute
	DefaultMaxConcurrent = 512
)

// A Target is where calls go.
type Target struct {
	Name string `json:"name"`
	// URL replaces the server that the description gives, base path included.
	// The gateway never shows it to a caller, though an API's own results may.
	URL string `json:"url,omitempty"`
	// Command, in place of URL, names one of the stdio MCP servers that the gateway's
	// host offers. Each caller and connection gets a process of its own.
	Command string `json:"command,omitempty"`
	// Shared has callers share a process of the Command, and so whatever it remembers.
	// Its log messages then reach no client, and its own requests are refused.
	Shared bool `json:"shared,omitempty"`
	// Label is the source that a result's provenance names. The default is Name.
	Label string `json:"label,omitempty"`
	// Timeout bounds a whole call. The default is [DefaultTimeout].
	Timeout Duration `json:"timeout,omitzero"`
	// MaxTimeout bounds a call of an MCP server, whose progress starts Timeout again.
	// Neither counts a wait for the client's input. The default is [DefaultMaxTimeout].
	MaxTimeout Duration `json:"maxTimeout,omitzero"`
	// MaxConcurrent is how many calls each replica has under way to the target at
	// once, of which one client gets three quarters, or all if there are under four.
	// Further calls wait briefly, and are then refused as worth a retry.
	// The default is [DefaultMaxConcurrent].
	MaxConcurrent int `json:"maxConcurrent,omitzero"`
	// Publishers names the toolsets in which a publisher who is not an admin can begin to use the
	// target, for any request. In a name, * is any text. It turns off nothing that is published.
	// It is a pointer so that a Target is comparable: write new([]string{"docs-*"}).
	Publishers *[]string `json:"publishers,omitempty"`

	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// Address returns the URL, or "stdio:" and the name of the command.
func (t Target) Address() string {
	if t.Command != "" {
		return "stdio:" + t.Command
	}
	return t.URL
}

// Admitted returns Publishers as a plain slice: the toolsets whose publishers may begin to use the
// target.
func (t Target) Admitted() []string {
	if t.Publishers == nil {
		return nil
	}
	return *t.Publishers
}

// Validate returns a [problem.List] of everything wrong with the target.
func (t Target) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(t.Name))
	switch {
	case t.Command == "":
		if problems.Add("url", validURL(t.URL)); t.Shared {
			problems.Addf("shared", "is only for a target with a command")
		}
	case t.URL != "":
		problems.Addf("command", "stands in place of url; give only one of them")
	case names.Identifier(t.Command) != nil: // It is not repeated, since a command line may hold a secret.
		problems.Addf("command", "must be the name of a command that the gateway's host offers, and not a command line")
	}
	if t.Timeout != 0 && time.Duration(t.Timeout) < time.Millisecond {
		problems.Addf("timeout", "%s is less than a millisecond; give a unit, as in 30s", time.Duration(t.Timeout))
	}
	if timeout := cmp.Or(time.Duration(t.Timeout), DefaultTimeout); t.MaxTimeout != 0 && time.Duration(t.MaxTimeout) < timeout {
		problems.Addf("maxTimeout", "%s is less than the timeout, which is %s", time.Duration(t.MaxTimeout), timeout)
	}
	if t.MaxConcurrent < 0 {
		problems.Addf("maxConcurrent", "cannot be negative; leave it out for the default of %d", DefaultMaxConcurrent)
	}
	problems.Add("publishers", validPublishers(t.Admitted()))
	return problems.Err()
}

// validURL never repeats the URL, which may hold a password.
func validURL(raw string) error {
	u, err := url.Parse(raw)
	switch {
	case strings.ContainsFunc(raw, unicode.IsSpace):
		return errors.New("must not hold white space; remove it, or write a space as %20")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("must be an absolute http or https URL, such as https://api.example.com/v2")
	case u.User != nil:
		return errors.New("must not hold a user name or password; use an auth profile")
	case u.Fragment != "":
		return errors.New("must not have a #fragment")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil || port == 0 {
		return errors.New("must have a port between 1 and 65535, or none")
	}
	for _, name := range slices.Sorted(maps.Keys(u.Query())) {
		if (payloadlog.Redactor{}).Secret(name) {
			return fmt.Errorf("must not hold the secret parameter %q; use an auth profile", name)
		}
		if names.MethodOverride(name) {
			return fmt.Errorf("must not hold %q, which would change the method of every request; describe it in the API instead", name)
		}
	}
	return nil
}
