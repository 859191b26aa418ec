package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/url"
	"text/tabwriter"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
)

// auditFilterFlags adds the filters of the audit log, and returns the query that they fill.
func auditFilterFlags(flags *flag.FlagSet) url.Values {
	query := url.Values{}
	for _, f := range []struct{ flag, parameter, help string }{
		{"tool", "tool", "only calls of the tool of this `name` or UUID"},
		{"toolset", "toolset", "only calls of the toolset or exposure of this `name`"},
		{"client", "client", "only calls by the client of this `name`, under its earlier names too"},
		{"key", "key", "only calls with the key of this `name` or ID"},
		{"subject", "subject", "only calls on behalf of this `user`"},
		{"outcome", "outcome", "only calls with one of these `outcomes`, as in denied,failed"},
		{"execution-id", "executionId", "only the call with this `ID`"},
		{"correlation-id", "correlationId", "only calls that the caller gave this `ID`"},
		{"approval-id", "approvalId", "only calls of the request for approval with this `ID`"},
	} {
		flags.Func(f.flag, f.help, func(value string) error { query.Add(f.parameter, value); return nil })
	}
	flags.Func("since", "only calls from then on: an `age` such as 7d, a date or a time", moment(query, "since"))
	flags.Func("until", "only calls before then: an `age`, a date or a time", moment(query, "until"))
	return query
}

// listAudit prints a page of a tenant's audit records, newest first.
func listAudit(ctx context.Context, args []string, env environment) error {
	flags := flag.NewFlagSet("audit list", flag.ContinueOnError)
	address, query := urlFlag(flags), auditFilterFlags(flags)
	asJSON := flags.Bool("json", false, "print each record whole, as a line of JSON")
	for name, help := range map[string]string{"limit": "the `number` of records to show, up to 1000 (default 100)", "after": "go on from this `cursor`"} {
		flags.Func(name, help, func(value string) error { query.Set(name, value); return nil })
	}
	tenant, err := parseOne(flags, "tenant", args, env)
	if err != nil {
		return err
	}
	remote, err := newSecurityRemote(*address, env.getenv)
	if err != nil {
		return err
	}
	items, next, err := readPage[payloadlog.Record](ctx, remote, tenant, "audit", query)
	if err == nil && len(items) == 0 {
		err = remote.checkTenant(ctx, tenant)
	}
	if err != nil {
		return err
	}
	if *asJSON {
		err = writeRecordLines(env.stdout, items)
	} else {
		err = printRecords(env, items)
	}
	hint(env, len(items), next)
	return err
}

func printRecords(env environment, records []payloadlog.Record) error {
	table := tabwriter.NewWriter(env.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME\tCLIENT\tKEY\tSUBJECT\tTOOL\tOUTCOME\tEXECUTION ID\tREASON")
	for _, r := range records {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.Time.Format(time.RFC3339),
			cell(r.Client), cell(cmp.Or(r.KeyName, r.KeyID)), cell(r.Subject), cell(r.Tool), cell(string(r.Outcome)), cell(r.ExecutionID), cell(r.Reason))
	}
	return table.Flush()
}
