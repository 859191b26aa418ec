package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// createKey makes an API key, and prints nothing but its secret on standard output.
func createKey(ctx context.Context, args []string, env environment) error {
	var key clientapp.Key
	flags := flag.NewFlagSet("key create", flag.ContinueOnError)
	address := urlFlag(flags)
	flags.StringVar(&key.Name, "name", "", "the `name` that audit records show for the key")
	flags.Func("roles", "the `roles` that policies see, with commas between", names(&key.Roles))
	flags.Func("groups", "the `groups` that policies see, with commas between", names(&key.Groups))
	flags.Func("scopes", "the `scopes` that policies see, with commas between", list(&key.Scopes, asText))
	key.Custom = map[string]access.Values{}
	flags.Func("claim", "`NAME=VALUE` is a custom claim, for policies and field rules; may be repeated", func(text string) error {
		name, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write NAME=VALUE")
		}
		key.Custom[name] = append(key.Custom[name], value)
		return nil
	})
	flags.Func("expires", "the `age` at which it stops working, as in 90d or 36h (default never)", func(text string) error {
		age, err := asAge(text)
		if err == nil && age == 0 {
			return errors.New("the key would never work; leave the flag out for one that never expires")
		}
		key.ExpiresAt = time.Now().Add(age)
		return err
	})
	tenant, client, err := parseTwo(flags, "a client application", args, env)
	if err != nil {
		return err
	}
	remote, err := newRemote(*address, env.getenv)
	if err != nil {
		return err
	}
	var created struct{ ID, Secret string }
	if err := remote.exchange(ctx, http.MethodPost, tenant, path.Join("clients", url.PathEscape(client), "keys"), nil, key, &created); err != nil {
		return err
	} else if created.Secret == "" {
		return errNotAGateway
	}
	fmt.Fprintf(env.stderr, "The key has the ID %s. Its secret cannot be read again.\n", created.ID)
	_, err = fmt.Fprintln(env.stdout, created.Secret)
	return err
}

// setSecret stores a secret. The value comes from standard input, since others can read a command line.
func setSecret(ctx context.Context, args []string, env environment) error {
	flags := flag.NewFlagSet("secret set", flag.ContinueOnError)
	address := urlFlag(flags)
	tenant, name, err := parseTwo(flags, "the secret's name, and its value on standard input", args, env)
	if err != nil {
		return err
	}
	remote, err := newRemote(*address, env.getenv)
	if err != nil {
		return err
	}
	value, err := readValue(ctx, env.stdin)
	if err != nil {
		return err
	}
	var set struct {
		Name       string
		Overridden bool
	}
	// A secret may come before its tenant or its auth profile, so a mistyped name can only be pointed out.
	route, done := path.Join("secrets", url.PathEscape(name)), "Stored the new secret %s of tenant %s.\n"
	if errors.Is(remote.checkTenant(ctx, tenant), errNoTenant) {
		done = "Stored the new secret %s, and created the tenant %s, which did not exist.\n"
	} else if remote.exchange(ctx, http.MethodGet, tenant, route, nil, nil, new(struct{})) == nil {
		done = "Replaced the secret %s of tenant %s.\n"
	}
	if err := remote.exchange(ctx, http.MethodPut, tenant, route, nil, map[string]string{"value": value}, &set); err != nil {
		return err
	} else if set.Name != name {
		return errNotAGateway
	}
	fmt.Fprintf(env.stdout, done, name, tenant)
	if set.Overridden {
		fmt.Fprintln(env.stderr, "Calls do not use it while the gateway has a value in its environment or in -secrets-dir.")
	}
	return nil
}

// readValue reads a secret's text to its end, or until ctx ends.
func readValue(ctx context.Context, r io.Reader) (string, error) {
	const enough = 1 << 17 // The gateway refuses half as much.
	piped, w := io.Pipe()
	defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
	go func() { // Nothing interrupts a read from a terminal.
		_, err := io.Copy(w, io.LimitReader(r, enough))
		w.CloseWithError(err)
	}()
	value, err := io.ReadAll(piped)
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the value from standard input: %w", err)
	case len(value) < enough && !utf8.Valid(value):
		return "", errors.New("the value on standard input is not UTF-8 text")
	}
	return string(value), nil
}
