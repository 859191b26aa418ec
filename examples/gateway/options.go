package main

import (
	"flag"
	"fmt"
	"net/netip"
	"net/url"
	"time"

	"github.com/mcpgov/mcpgov"
)

// options are the server's flags.
type options struct {
	listen, db, dbSchema, guardURL string
	secretsDir                     string
	configs                        []string
	vars                           vars
	demo, trace, verbose           bool
	allowedOrigins, allowedHosts   []string
	publicURL                      *url.URL
	oidc                           oidcOptions
	allowedNetworks                []netip.Prefix
	approvalWebhook, auditSink     string
	approverGroups                 []string
	publish                        publishOptions
	stdio                          stdioOptions
	commands                       map[string]mcpgov.Command

	maxStaleness, auditRetention, drainTimeout, guardTimeout time.Duration
	maxRequestBytes, maxResponseBytes, memoryBudget          int64
	maxStreams                                               int
}

func (o *options) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("gateway", flag.ContinueOnError)
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `address` to serve on; port 0 picks a free one")
	flags.StringVar(&o.db, "db", "mcpgov.db", "the `database`: a SQLite file, a postgres:// URL, or \"memory\", which -demo makes the default; the PG… variables and ~/.pgpass fill in what the URL leaves out, and its connect_timeout and pool_ping_timeout default to 5s")
	flags.StringVar(&o.dbSchema, "db-schema", "mcpgov", "the PostgreSQL `schema` that holds the tables")
	flags.Func("config", "a `manifest`, or a folder of them, to apply at start, leaving alone what someone else has changed; may be repeated, and they apply in order", func(file string) error {
		o.configs = append(o.configs, file)
		return nil
	})
	o.vars = varFlag(flags)
	flags.StringVar(&o.secretsDir, "secrets-dir", "", "a `folder` of secrets, each in a file TENANT/NAME that is read when it is used")
	flags.BoolVar(&o.demo, "demo", false, "start sample APIs on loopback, and publish them")
	flags.BoolVar(&o.trace, "trace", false, "write OpenTelemetry spans to standard error, honouring OTEL_SERVICE_NAME, OTEL_RESOURCE_ATTRIBUTES and OTEL_TRACES_SAMPLER")
	flags.BoolVar(&o.verbose, "verbose", false, "log more, such as why a JWT was refused")

	flags.Func("public-url", "the `URL` that clients use, behind a proxy, as in https://tools.example.com; its host counts among -allowed-hosts", func(text string) (err error) {
		o.publicURL, err = asOrigin(text)
		return err
	})
	flags.Func("allowed-origins", "other `origins` whose pages may call /mcp/, with commas between", list(&o.allowedOrigins, asAllowedOrigin))
	flags.Func("allowed-hosts", "public host `names` of a proxy on this machine, with commas between", list(&o.allowedHosts, asHost))
	flags.Func("allow-network", "the only `networks` that targets and token URLs may be in, with commas between; -demo needs 127.0.0.1 (default all but link-local and cloud metadata addresses)", list(&o.allowedNetworks, asNetwork))

	flags.StringVar(&o.guardURL, "guard-url", "", "the `URL` of a service that may refuse or change each call and result; a user and password in it are sent as basic authentication")
	flags.DurationVar(&o.guardTimeout, "guard-timeout", 5*time.Second, "how long that service may take to answer, before the call is blocked")

	flags.StringVar(&o.approvalWebhook, "approval-webhook", "", "the `URL` that each new request for approval is posted to, with a link to it")
	flags.Func("approver-groups", "the `groups` that the bearer of MCPGOV_APPROVER_TOKEN is in, with commas between; without any, it decides only requests whose rule names no group", names(&o.approverGroups))

	flags.DurationVar(&o.maxStaleness, "max-staleness", 0, "how long configuration may be used without confirming it with the database; a quarantine or a revocation can take as long to arrive")
	flags.Func("audit-retention", "the `age` at which audit records are deleted, as in 90d or 36h (default never)", func(text string) (err error) {
		o.auditRetention, err = asAge(text)
		return err
	})
	flags.StringVar(&o.auditSink, "audit-sink", "", "the `URL` that audit records are posted to, in batches of NDJSON")
	flags.DurationVar(&o.drainTimeout, "drain-timeout", time.Minute, "how long stopping waits for calls under way; keep it above the targets' timeouts")
	flags.Int64Var(&o.maxRequestBytes, "max-request-bytes", 4<<20, "the largest request to /mcp/, in `bytes`")
	flags.Int64Var(&o.maxResponseBytes, "max-response-bytes", 16<<20, "the largest response of a target after decompression, in `bytes`")
	flags.Int64Var(&o.memoryBudget, "memory-budget", 512<<20, "what all requests to /mcp/ may hold together, in `bytes`")
	flags.IntVar(&o.maxStreams, "max-streams", 10_000, "the `number` of notification streams that may be open")
	o.publish.addFlags(flags)
	o.stdio.addFlags(flags)
	oidcFlags(flags, &o.oidc)
	return flags
}

func parseOptions(args []string, env environment) (options, error) {
	var o options
	flags := o.flags()
	operands, err := parse(flags, args, env)
	switch {
	case err != nil:
		return o, err
	case len(operands) > 0 && isConnectionString(operands[0]):
		return o, usageError("the URL of a database follows -db")
	case len(operands) > 0:
		return o, usageError(fmt.Sprintf("%q is not expected here: a command comes first, and a manifest to start with follows -config", operands[0]))
	case o.db == "":
		return o, usageError(`-db needs the name of a file, a postgres:// URL, or "memory"`)
	case given(flags, "db-schema") && !isPostgres(o.db):
		return o, usageError("-db-schema is for PostgreSQL, and -db is not a postgres:// URL")
	case given(flags, "allow-network") && len(o.allowedNetworks) == 0:
		return o, usageError("-allow-network names no network; to allow all, leave it out")
	case given(flags, "guard-url") && !isWebURL(o.guardURL):
		return o, usageError("-guard-url needs an http or https URL, as in https://guard.example.com/check")
	case given(flags, "approval-webhook") && !isWebURL(o.approvalWebhook):
		return o, usageError("-approval-webhook needs an http or https URL, as in https://chat.example.com/hooks/approvals")
	case given(flags, "audit-sink") && !isWebURL(o.auditSink):
		return o, usageError("-audit-sink needs an http or https URL, as in https://siem.example.com/ingest")
	case given(flags, "secrets-dir") && o.secretsDir == "":
		return o, usageError("-secrets-dir needs the name of a folder")
	case o.guardTimeout <= 0:
		return o, usageError("-guard-timeout must be more than zero")
	case o.maxStaleness < 0:
		return o, usageError("-max-staleness cannot be negative")
	case o.drainTimeout <= 0:
		return o, usageError("-drain-timeout must be more than zero")
	case o.maxRequestBytes <= 0:
		return o, usageError("-max-request-bytes must be more than zero")
	case o.maxResponseBytes <= 0:
		return o, usageError("-max-response-bytes must be more than zero")
	case o.memoryBudget < 1<<20:
		return o, usageError("-memory-budget is in bytes, and must be at least 1048576")
	case o.maxStreams <= 0:
		return o, usageError("-max-streams must be more than zero")
	}
	if o.demo && !given(flags, "db") || o.db == ":memory:" { // That is SQLite's own word for it.
		o.db = inMemory
	}
	if o.publicURL != nil {
		o.allowedHosts = append(o.allowedHosts, o.publicURL.Hostname())
	}
	if err := o.publish.check(flags); err != nil {
		return o, err
	}
	if o.commands, err = o.stdio.commands(); err != nil {
		return o, err
	}
	return o, checkOIDCFlags(flags, o.oidc)
}
