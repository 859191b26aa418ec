package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/toolset"
)

// rollback prints the plan for going back to a revision, and then carries out that very plan.
func rollback(ctx context.Context, args []string, env environment) error {
	var to manifest.Restore
	flags := flag.NewFlagSet("rollback", flag.ContinueOnError)
	address := urlFlag(flags)
	planOnly := flags.Bool("plan", false, "only show what would change")
	flags.StringVar((*string)(&to.Kind), "kind", "", "restore one object of this `kind`: target, auth-profile, policy, mapping, client or toolset")
	flags.StringVar(&to.Name, "name", "", "the `name` that the object had at that revision")
	flags.Int64Var(&to.From, "from", 0, "refuse if the configuration has changed since the plan at this `revision`")
	tenant, revision, err := parseTwo(flags, "a revision, which `gateway changes` lists", args, env)
	if err != nil {
		return err
	}
	if to.Revision, err = strconv.ParseInt(revision, 10, 64); err != nil {
		return usageError(fmt.Sprintf("%.40q is not a revision; `gateway changes` lists them", revision))
	}
	connect := newRemote
	if *planOnly {
		connect = newPlanRemote
	}
	remote, err := connect(*address, env.getenv)
	if err != nil {
		return err
	}

	plan, err := remote.rollback(ctx, tenant, to, url.Values{"plan": {"true"}})
	if err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Plan for tenant %s, from revision %d back to %d:\n%s", tenant, plan.From, to.Revision, plan)
	if *planOnly || len(plan.Changes) == 0 {
		return nil
	}
	to.From = plan.From
	if _, err := remote.rollback(ctx, tenant, to, nil); err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Restored. To undo this, roll back to revision %d.\n", plan.From)
	return nil
}

func (r *remote) rollback(ctx context.Context, tenant string, to manifest.Restore, query url.Values) (*manifest.Result, error) {
	var result manifest.Result
	if err := r.exchange(ctx, http.MethodPost, tenant, "rollback", query, to, &result); err != nil {
		return nil, err
	} else if result.Changes == nil {
		return nil, errNotAGateway
	}
	return &result, nil
}

// listChanges prints the newest entries of a tenant's history that match the flags.
func listChanges(ctx context.Context, args []string, env environment) error {
	flags, query := flag.NewFlagSet("changes", flag.ContinueOnError), url.Values{}
	for name, help := range map[string]string{
		"kind":  "only changes to this `kind` of object, such as toolset",
		"name":  "only changes to the object of this `name`, under its earlier names too",
		"actor": "only changes by the actor of this `name`",
		"limit": "the `number` of changes to show, up to 1000 (default 100)",
		"after": "go on from this `cursor`",
	} {
		flags.Func(name, help, func(value string) error { query.Set(name, value); return nil })
	}
	flags.Func("since", "only changes from then on: an `age` such as 7d, a date or a time", moment(query, "since"))
	flags.Func("until", "only changes before then: an `age`, a date or a time", moment(query, "until"))
	remote, tenant, err := parseCommand(flags, "tenant", args, env)
	if err != nil {
		return err
	}
	items, next, err := readPage[toolset.Change](ctx, remote, tenant, "changes", query)
	if err == nil && len(items) == 0 {
		err = remote.checkTenant(ctx, tenant)
	}
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(env.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "REVISION\tTIME\tACTOR\tCHANGE")
	for _, c := range items {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", c.Revision, c.Time.Format(time.RFC3339), cell(c.Actor), c.Summary())
	}
	err = table.Flush()
	hint(env, len(items), next)
	return err
}
