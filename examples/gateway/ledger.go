package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/mcpgov/mcpgov/payloadlog/ledger"
)

// exportAudit prints a tenant's audit log as NDJSON, as it arrives.
func exportAudit(ctx context.Context, args []string, env environment) error {
	flags := flag.NewFlagSet("audit export", flag.ContinueOnError)
	address, query := urlFlag(flags), auditFilterFlags(flags)
	tenant, err := parseOne(flags, "tenant", args, env)
	if err != nil {
		return err
	}
	remote, err := newSecurityRemote(*address, env.getenv)
	if err != nil {
		return err
	}
	if err := remote.checkTenant(ctx, tenant); errors.Is(err, errNoTenant) { // The export says what else is wrong.
		return err
	}
	body, err := remote.open(ctx, http.MethodGet, path.Join("tenants", url.PathEscape(tenant), "audit/export"), query, nil)
	if err != nil {
		return explain("tenant "+tenant, err)
	}
	defer body.Close()
	return copyExport(env, bufio.NewReader(body))
}

// copyExport fails unless the export ends as one does, since a proxy may hide that it broke off.
func copyExport(env environment, export *bufio.Reader) error {
	line, err := export.ReadBytes('\n')
	var first struct{ Ledger, Unverifiable string }
	if json.Unmarshal(line, &first) != nil || first.Ledger != "begin" {
		return errNotAGateway
	}
	if first.Unverifiable != "" {
		fmt.Fprintln(env.stderr, "gateway: this export cannot be verified:", first.Unverifiable)
	}
	out := bufio.NewWriterSize(env.stdout, 64<<10)
	for ; err == nil; line, err = export.ReadBytes('\n') {
		if _, err := out.Write(line); err != nil {
			return err
		}
		if bytes.HasPrefix(line, []byte(`{"ledger":"end"`)) {
			return out.Flush()
		}
	}
	return errors.Join(fmt.Errorf("the export broke off, and is not whole: %w", err), out.Flush())
}

// printAuditKey prints the public key that verifies exports.
func printAuditKey(ctx context.Context, args []string, env environment) error {
	flags := flag.NewFlagSet("audit key", flag.ContinueOnError)
	address := urlFlag(flags)
	if operands, err := parse(flags, args, env); err != nil {
		return err
	} else if len(operands) > 0 {
		return usageError("audit key takes only -url: all tenants share the key")
	}
	remote, err := newSecurityRemote(*address, env.getenv)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	body, err := remote.open(ctx, http.MethodGet, "audit-key", nil, nil)
	if err != nil {
		return err
	}
	defer body.Close()
	var answer struct{ Key string }
	if json.NewDecoder(body).Decode(&answer) != nil || answer.Key == "" {
		return errNotAGateway
	}
	_, err = fmt.Fprintln(env.stdout, answer.Key)
	return err
}

// verifyAudit checks an export, with no gateway and no database.
func verifyAudit(ctx context.Context, args []string, env environment) error {
	var keys, checkpointFiles, checkpoints []string
	flags := flag.NewFlagSet("audit verify", flag.ContinueOnError)
	flags.Func("key", "the public `key`, or a file that holds it; may be repeated", func(key string) error {
		if content, err := os.ReadFile(key); err == nil {
			key = string(content)
		}
		keys = append(keys, key)
		return nil
	})
	flags.Func("checkpoint", "an earlier checkpoint, or a `file` with some in it, such as the gateway's log; may be repeated", func(file string) error {
		checkpointFiles = append(checkpointFiles, file)
		return nil
	})
	operands, err := parse(flags, args, env)
	if err != nil {
		return err
	} else if len(operands) != 1 || len(keys) == 0 {
		return usageError("audit verify takes -key, and one export: a file, or - for standard input")
	}
	for _, file := range checkpointFiles {
		found, err := readCheckpoints(file)
		if err != nil {
			return fmt.Errorf("-checkpoint: %w", err)
		}
		checkpoints = append(checkpoints, found...)
	}
	export := os.Stdin
	if operands[0] != "-" {
		if export, err = os.Open(operands[0]); err != nil {
			return err
		}
		defer export.Close()
	}
	defer context.AfterFunc(ctx, func() { export.Close() })() // That ends the reading, at an interrupt.
	report, err := ledger.Verify(export, keys, checkpoints...)
	if report != nil {
		fmt.Fprint(env.stdout, report)
	}
	return err
}

// readCheckpoints returns those in the file that text names or, if there is no such file, in the text itself.
func readCheckpoints(text string) ([]string, error) {
	file, err := os.Open(text)
	if err != nil {
		if found, _ := ledger.FindCheckpoints(strings.NewReader(text)); len(found) > 0 {
			return found, nil
		}
		return nil, err
	}
	defer file.Close()
	found, err := ledger.FindCheckpoints(file)
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no checkpoint", text)
	}
	return found, err
}
