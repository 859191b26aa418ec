package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	counts "github.com/mcpgov/mcpgov/payloadlog/usage"
)

// showUsage is the command usage.
func showUsage(ctx context.Context, args []string, env environment) error {
	flags, query := flag.NewFlagSet("usage", flag.ContinueOnError), url.Values{}
	address, asJSON := urlFlag(flags), flags.Bool("json", false, "print the whole report as JSON")
	for name, meaning := range map[string]string{
		"by":      "count by `tool` (the default), client, key or toolset",
		"sort":    "the `order`: name (the default), calls, failures, latency, size or lastUsed",
		"toolset": "only the calls of the toolset with this `name`",
		"tool":    "only the tool with this `name` or UUID",
		"client":  "with -by client or key, only the client with this `name`",
	} {
		flags.Func(name, meaning, func(value string) error { query.Set(name, value); return nil })
	}
	flags.Func("since", "the start of the period: an `age` such as 7d, a date or a time (default 30d)", moment(query, "since"))
	flags.Func("until", "the end of the period: an `age`, a date or a time (default now)", moment(query, "until"))
	tenant, err := parseOne(flags, "tenant", args, env)
	if err != nil {
		return err
	}
	remote, err := newSecurityRemote(*address, env.getenv)
	if admin, adminErr := newRemote(*address, env.getenv); adminErr == nil && query.Get("by") == string(counts.ByKey) {
		remote, err = admin, nil // Only an admin is told of the keys that were never used.
	}
	if err != nil {
		return err
	}

	report, err := remote.usage(ctx, tenant, query)
	if err != nil {
		return explain("tenant "+tenant, err)
	}
	if len(report.Items) == 0 {
		if err := remote.checkTenant(ctx, tenant); err != nil {
			return err
		}
	}
	if *asJSON {
		return json.NewEncoder(env.stdout).Encode(report)
	}
	hint(env, len(report.Items), "")
	return printUsage(env.stdout, counts.Dimension(cmp.Or(query.Get("by"), string(counts.ByTool))), report)
}

// usage returns a report with the items of all its pages.
func (r *remote) usage(ctx context.Context, tenant string, query url.Values) (report counts.Report, _ error) {
	query.Set("limit", "1000")
	for items := []counts.Item{}; ; query.Set("after", report.Next) {
		answer, err := r.do(ctx, http.MethodGet, tenant, "usage", query, nil)
		if err != nil {
			return report, err
		}
		report = counts.Report{}
		if json.Unmarshal(answer, &report) != nil || report.Items == nil {
			return report, errNotAGateway
		}
		if items = append(items, report.Items...); report.Next == "" {
			report.Items = items
			return report, nil
		}
	}
}

func printUsage(w io.Writer, by counts.Dimension, report counts.Report) error {
	const minute = "2006-01-02 15:04"
	fmt.Fprintf(w, "From %s to %s UTC. Calls: %d. Failures: %d.\n", report.Since.Format(minute), report.Until.Format(minute), report.Total.Calls, report.Total.Failures)
	if report.FirstCall.After(report.Since) {
		fmt.Fprintf(w, "The first call that is known was at %s.\n", report.FirstCall.Format(minute))
	}
	if report.Incomplete {
		fmt.Fprintln(w, "Calls may be missing: records are still being counted, or were deleted before they could be.")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\tCALLS\tFAILURES\tP50\tP95\tMEAN BYTES\tLAST USED\n", strings.ToUpper(string(by)))
	for _, item := range report.Items {
		p50, p95, size, last := "-", "-", "-", "-"
		if item.Latency.Max > 0 {
			p50, p95 = brief(item.Latency.P50), brief(item.Latency.P95)
		}
		if item.ResultSize.Max > 0 {
			size = strconv.FormatInt(item.ResultSize.Mean, 10)
		}
		if !item.LastUsed.IsZero() {
			last = item.LastUsed.Format(minute)
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%s\t%s\t%s\t%s\n", label(item), item.Calls, item.Failures, p50, p95, size, last)
	}
	return table.Flush()
}

// label names an item.
func label(item counts.Item) string {
	name := cell(cmp.Or(item.Name, item.ID))
	if item.Client != "" {
		name = item.Client + "/" + name
	}
	if item.Removed {
		name += " (removed)"
	}
	return name
}

// brief writes a duration with two digits that count.
func brief(d time.Duration) string {
	unit := time.Nanosecond
	for d/unit >= 100 {
		unit *= 10
	}
	return d.Round(unit).String()
}
