package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/portal/manifest"
)

// export prints a tenant's configuration as a manifest.
func export(ctx context.Context, args []string, env environment) error {
	remote, tenant, err := parseCommand(flag.NewFlagSet("export", flag.ContinueOnError), "tenant", args, env)
	if err != nil {
		return err
	}
	answer, err := remote.do(ctx, http.MethodGet, tenant, "export", nil, nil)
	if err != nil {
		return explain("tenant "+tenant, err)
	}
	exported, err := manifest.Parse(answer)
	if err != nil || len(exported) != 1 {
		return errNotAGateway
	}
	if empty, _ := manifest.Marshal(manifest.Manifest{Tenant: tenant}); bytes.Equal(answer, empty) {
		return fmt.Errorf("tenant %s has nothing to export; check its name", tenant)
	}
	_, err = env.stdout.Write(answer)
	return err
}

// parseCommand reads what every command takes: -url, and one operand.
func parseCommand(flags *flag.FlagSet, operand string, args []string, env environment) (*remote, string, error) {
	address := urlFlag(flags)
	value, err := parseOne(flags, operand, args, env)
	if err != nil {
		return nil, "", err
	}
	remote, err := newRemote(*address, env.getenv)
	return remote, value, err
}

// parseOne reads the flags of a command that has one operand, and returns that.
func parseOne(flags *flag.FlagSet, operand string, args []string, env environment) (string, error) {
	operands, err := parse(flags, args, env)
	if err != nil {
		return "", err
	}
	if len(operands) != 1 || operands[0] == "" {
		return "", usageError(fmt.Sprintf("%s takes one %s", flags.Name(), operand))
	}
	return operands[0], nil
}

// parseTwo reads the flags of a command whose operands are a tenant and one more.
func parseTwo(flags *flag.FlagSet, second string, args []string, env environment) (tenant, operand string, _ error) {
	operands, err := parse(flags, args, env)
	if err != nil {
		return "", "", err
	}
	if len(operands) != 2 || slices.Contains(operands, "") {
		return "", "", usageError(flags.Name() + " takes a tenant and " + second)
	}
	return operands[0], operands[1], nil
}

func urlFlag(flags *flag.FlagSet) *string {
	return flags.String("url", "", "the `URL` of the running gateway, as in http://127.0.0.1:8080 (default $"+urlVariable+")")
}

// moment reads a flag into a parameter of a query: an age, a date in UTC, or a time.
func moment(query url.Values, name string) func(string) error {
	return func(text string) error {
		age, err := asAge(text)
		t := time.Now().Add(-age)
		for _, layout := range []string{time.DateOnly, time.RFC3339} {
			if err != nil {
				t, err = time.Parse(layout, text)
			}
		}
		if err != nil {
			return errors.New("write an age, a date or a time, as in 7d, 2026-01-31 or 2026-01-31T09:00:00Z")
		}
		query.Set(name, t.Format(time.RFC3339Nano))
		return nil
	}
}

// cell returns others' text for a table, escaped so that it cannot steer a terminal or forge a row.
func cell(text string) string {
	return strings.ReplaceAll(printable(cmp.Or(text, "-")), "\n", `\n`)
}

// printable escapes whatever could steer a terminal, and keeps the ends of lines.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) || r == '\n' {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// checkTenant returns an error if there is no such tenant. The admin API answers as if it were an empty one.
func (r *remote) checkTenant(ctx context.Context, tenant string) error {
	var latest struct{ Revision int64 }
	if err := r.exchange(ctx, http.MethodGet, tenant, "revision", nil, nil, &latest); err != nil || latest.Revision > 0 {
		return err
	}
	return fmt.Errorf("%w %q; check its name", errNoTenant, tenant)
}

// hint says on standard error that a page of a list is empty, or how to get the next.
func hint(env environment, items int, next string) {
	if next != "" {
		fmt.Fprintf(env.stderr, "There are older ones: add -after %s\n", next)
	} else if items == 0 {
		fmt.Fprintln(env.stderr, "Nothing matches. Names in flags must match in full.")
	}
}
