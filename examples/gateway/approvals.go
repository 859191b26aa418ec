package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry/access"
)

// listApprovals prints the requests that wait for the approver, newest first.
func listApprovals(ctx context.Context, args []string, env environment) error {
	flags, query := flag.NewFlagSet("approvals list", flag.ContinueOnError), url.Values{"status": {string(approval.Pending)}}
	address := urlFlag(flags)
	flags.Func("after", "go on from this `cursor`", func(value string) error { query.Set("after", value); return nil })
	tenant, err := parseOne(flags, "tenant", args, env)
	if err != nil {
		return err
	}
	remote, err := newRemoteAs(access.Approver, *address, env.getenv)
	if err != nil {
		return err
	}
	items, next, err := readPage[approval.Request](ctx, remote, tenant, "approvals", query)
	if err != nil {
		return err
	} else if len(items) == 0 && next == "" {
		// An approver may not ask which tenants exist.
		fmt.Fprintf(env.stderr, "Nothing waits for you in a tenant named %q. If a rule names groups, the gateway's -approver-groups must have one of them.\n", tenant)
		return nil
	}
	table := tabwriter.NewWriter(env.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tEXPIRES\tCLIENT\tCALLER\tTOOL\tARGUMENTS")
	for _, r := range items {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", r.ID, r.ExpiresAt.Format(time.RFC3339),
			cell(r.Client), cell(cmp.Or(r.Subject, r.KeyName, r.KeyID)), cell(r.Tool), cell(string(r.Arguments)))
		if r.AlreadySent != nil {
			fmt.Fprintf(env.stderr, "%s repeats a call that was already approved and sent.\n", r.ID)
		}
	}
	err = table.Flush()
	hint(env, len(items), next)
	return err
}

// decide returns the command that approves or denies a request.
func decide(verb string) subcommand {
	return func(ctx context.Context, args []string, env environment) error {
		flags := flag.NewFlagSet("approvals "+verb, flag.ContinueOnError)
		address, reason := urlFlag(flags), flags.String("reason", "", "the `text` that is recorded with the decision; a denial needs one, and its caller is told it")
		tenant, id, err := parseTwo(flags, "the ID of a request", args, env)
		if err != nil {
			return err
		}
		remote, err := newRemoteAs(access.Approver, *address, env.getenv)
		if err != nil {
			return err
		}
		var r approval.Request
		if err := remote.exchange(ctx, http.MethodPost, tenant, path.Join("approvals", url.PathEscape(id), verb), nil, map[string]string{"reason": *reason}, &r); err != nil {
			return err
		}
		state, known := map[approval.Status]string{
			approval.Approved: "is approved, and is sent when its caller repeats it",
			approval.Pending:  "has your approval, and waits for that of another group",
			approval.Denied:   "is denied",
		}[r.Status]
		if !known {
			return errNotAGateway
		}
		_, err = fmt.Fprintf(env.stdout, "The call of %s by %s %s.\n", cell(r.Tool), cell(r.Client), state)
		return err
	}
}

// approvalLink returns the address of a request's page in the Portal.
func approvalLink(base *url.URL, r approval.Request) string {
	return base.JoinPath(portalPath, "approvals", r.Tenant, r.ID).String()
}

// logRequest tells the operator that a call waits, and warns if no approver can ever see it.
func logRequest(ctx context.Context, logger *slog.Logger, opts options, base *url.URL, r approval.Request) {
	logger = logger.With("tenant", r.Tenant, "tool", r.Tool, "url", approvalLink(base, r))
	bearer := access.Actor{Name: "approver", Tenant: access.All, Roles: []access.Role{access.Approver}, Groups: opts.approverGroups}
	unmet := slices.IndexFunc(r.Rules, func(rule approval.Rule) bool { return !rule.Admits(bearer) })
	if hasPeople := opts.oidc.AdminAudience != "" || opts.oidc.SignIn.ClientID != ""; unmet < 0 || hasPeople {
		logger.InfoContext(ctx, "a call waits for approval")
		return
	}
	logger.WarnContext(ctx, "a call waits for an approval that nobody can give; add one of its groups to -approver-groups", "groups", r.Rules[unmet].Groups)
}
