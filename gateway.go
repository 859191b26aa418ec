package mcpgov

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/secrets"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/accounts"
	"github.com/mcpgov/mcpgov/internal/serve/auditqueue"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/internal/serve/mailbox"
	"github.com/mcpgov/mcpgov/internal/serve/rollup"
	"github.com/mcpgov/mcpgov/internal/serve/sealer"
	"github.com/mcpgov/mcpgov/internal/serve/telemetry"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/internal/source/downstream"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
)

const (
	defaultMaxResponseBytes   = 16 << 20
	defaultMemoryBudget       = 512 << 20
	minMemoryBudget           = 1 << 20
	defaultInterceptorTimeout = 5 * time.Second
)

// Options configure a [Gateway]. Only Store is required.
type Options struct {
	// Store holds the configuration. The gateway does not close it.
	Store store.Store
	// Audit holds the audit records. The default is Store, if it is also a
	// [payloadlog.Store], as the ready-made ones are. Unless it is a
	// [payloadlog.IntentStore] too, a call is recorded there only when it ends.
	Audit payloadlog.Store
	// Secrets returns the value of a secret that an auth profile names. It is
	// asked on every call, so rotation needs no restart, and a slow source wants
	// a cache. The default is [EnvSecrets].
	//
	// A secret that an admin has stored is used only if this returns [ErrSecretNotSet],
	// fs.ErrNotExist or an empty value. A [SecretError] is shown to the caller. It is also
	// asked with no caller in ctx, to warn of secrets that are not set.
	Secrets func(ctx context.Context, tenant, name string) (string, error)
	// Cipher encrypts what is kept in Store and must not be read there; package masterkey
	// has one. With none, no secret can be stored and no user's account connected.
	Cipher store.Cipher
	// ConnectURL is where users' browsers reach the pages of package portal/connect, such as
	// https://gateway.example/connect. Auth profiles of the type authorizationCode need it.
	ConnectURL string
	// Transport sends downstream requests. The default pools connections, and
	// honours the proxy variables of the environment. One of your own is used as
	// it is: to have its addresses checked, give its dialer [DialControl].
	// A panic in its RoundTrip fails that call alone, but one in its dialer cannot be caught.
	Transport http.RoundTripper
	// Resolver looks up host names when a quarantine must tell whether two are one
	// server. The default is [net.DefaultResolver]; if your Transport dials with
	// another, give that one.
	Resolver Resolver
	// Commands are the stdio MCP servers that targets may name. Nothing else can be run.
	Commands map[string]Command
	// MaxProcesses is how many processes of Commands this replica may have, of which one client gets
	// three quarters. Past that, one that is not in use makes way. The default is 32.
	MaxProcesses int
	// Redaction adds to the built-in rules for what is secret, in audit records,
	// log lines and the history.
	Redaction payloadlog.Rules
	// Logger receives what operators should know. The default is [slog.Default].
	Logger *slog.Logger

	// Interceptors wrap every call of a tool, however it arrives. The first is outermost.
	Interceptors []Interceptor
	// InterceptorTimeout is how long they may take together before a call is sent, and
	// again after it. Past that, the call is blocked. The default is five seconds.
	InterceptorTimeout time.Duration
	// NotifyApproval is told of each new request for approval, by the replica that opened it,
	// on a goroutine of its own that Close waits for. Its context lasts 30 seconds. A replica
	// that crashes just then tells nobody, so [Gateway.Approvals] is what counts.
	NotifyApproval func(context.Context, approval.Request)

	// Conditions evaluates the conditions of policies; package celrule has an engine.
	// With none, a policy that has one cannot be saved, and one that is stored denies.
	Conditions access.Engine
	// Ranker answers search_tools. The default is [discovery.BM25].
	Ranker discovery.Ranker
	// Tokenizer counts what tools cost a model, and results that have a limit; package
	// tokens has one. With none, both are estimated.
	Tokenizer discovery.Tokenizer

	// MaxStaleness is how long a tenant's configuration may be used without
	// confirming it with the store. The default, zero, confirms it for every
	// request, which is what makes a quarantine or a revocation immediate on all
	// replicas. More saves that round trip, and lets such a change take as long to
	// arrive. It also rides out an outage of Store, if Audit is elsewhere.
	MaxStaleness time.Duration
	// MaxResponseBytes is the largest downstream response, after decompression.
	// The default is 16 MiB.
	MaxResponseBytes int64
	// MemoryBudget is how many bytes all requests under way may hold together: their
	// bodies, the work on them, responses, and replies that clients have yet to read.
	// Clients share it fairly. Past it, a request waits for two seconds and is then told
	// that the gateway is busy. One request at a time may run outside it, so none is too
	// large to succeed. The default is 512 MiB. It does not count the configuration, or
	// garbage that is not yet collected: docs/reference/limits.md says what to plan for.
	MemoryBudget int64
	// AllowedNetworks, if not empty, holds every address that a target or a token
	// URL may be dialled at. Link-local and cloud metadata addresses are refused
	// either way, unless a prefix here lies within them. It is for the default
	// Transport only.
	AllowedNetworks []netip.Prefix
	// Limiter counts calls against the rate limits of clients and tools. The
	// default counts in Store, for all replicas together, if that is a [store.State],
	// as the ready-made ones are. With any other, each replica counts in its memory.
	Limiter Limiter
	// AuditRetention is the age at which the audit records of all tenants are
	// deleted. The default, zero, keeps them.
	AuditRetention time.Duration
	// AuditSinks are each sent every audit record at least once, from the oldest that is kept,
	// and retention waits for them. How far a sink has come is stored under its name, so give
	// every replica the same. They need a [store.State] and a [payloadlog.OrderedStore].
	AuditSinks map[string]payloadlog.Sink
	// Ledger seals audit records and the change history into a log that can be verified offline.
	// Give every replica the same keys, from then on: a record that is written without them
	// counts as inserted. It needs a [store.State] and a [payloadlog.OrderedStore].
	Ledger *ledger.Keys

	// TracerProvider and MeterProvider receive OpenTelemetry spans and metrics.
	// The default is none, and not the global providers.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// A Gateway serves governed tools. It is safe for concurrent use.
type Gateway struct {
	store      store.Store
	audit      payloadlog.Store
	logger     *slog.Logger
	redactor   payloadlog.Redactor
	secrets    secrets.Source
	catalog    *catalog.Catalog
	pipeline   *serve.Pipeline
	telemetry  *telemetry.Telemetry
	conditions access.Engine
	tokenizer  discovery.Tokenizer
	// usage is nil if the stores cannot count it.
	usage *rollup.Counter
	// followers end with the ledger, which puts on record the pruning that the others allow.
	followers     []follow.Follower
	sealer        *sealer.Sealer // nil without a ledger
	closeSinks    func(context.Context)
	stopPruning   func()
	stopObserving func()
}

// New returns a gateway, which must be closed. Invalid options are a [problem.List].
// It first builds the index of any tenant that lacks one, which can take seconds.
func New(opts Options) (*Gateway, error) {
	if opts.Audit == nil {
		opts.Audit, _ = opts.Store.(payloadlog.Store)
	}
	if opts.Secrets == nil {
		opts.Secrets = EnvSecrets
	}
	if opts.Resolver == nil {
		opts.Resolver = net.DefaultResolver
	}
	if opts.Ranker == nil {
		opts.Ranker = discovery.BM25{}
	}
	if opts.Tokenizer == nil {
		opts.Tokenizer = discovery.Estimate{}
	}
	if err := opts.validate(); err != nil {
		return nil, fmt.Errorf("mcpgov: %w", err)
	}
	logger := cmp.Or(opts.Logger, slog.Default())
	redactor := payloadlog.Redactor{}.With(opts.Redaction)
	observer := telemetry.New(opts.TracerProvider, opts.MeterProvider)
	sources := kinds.New()
	state, _ := opts.Store.(store.State)
	shared := state
	if shared == nil {
		shared = memory.New()
	}
	secretSource := secrets.Source{Host: hostSecrets(opts.Secrets), State: state, Cipher: opts.Cipher}
	budget := throttle.NewMemory(cmp.Or(opts.MemoryBudget, defaultMemoryBudget))
	g := &Gateway{
		secrets:    secretSource,
		telemetry:  observer,
		store:      opts.Store,
		audit:      opts.Audit,
		logger:     logger,
		redactor:   redactor,
		conditions: opts.Conditions,
		tokenizer:  opts.Tokenizer,
		catalog: catalog.New(catalog.Options{
			Store: opts.Store, Sources: sources, Logger: logger, MaxStaleness: opts.MaxStaleness, Secret: redactor.Secret, Conditions: opts.Conditions,
		}),
		pipeline: &serve.Pipeline{
			Sources:    sources,
			Memory:     budget,
			Processors: throttle.NewProcessors(),
			Sender: downstream.NewSender(downstream.Options{
				Transport:        opts.Transport,
				Guard:            newGuard(opts),
				Resolver:         opts.Resolver,
				Sending:          observer.Sending,
				Secrets:          secretSource.Value,
				MaxResponseBytes: cmp.Or(opts.MaxResponseBytes, defaultMaxResponseBytes),
				Redactor:         redactor,
				Commands:         commandsOf(opts),
				MaxProcesses:     cmp.Or(opts.MaxProcesses, defaultMaxProcesses),
				Logger:           logger,
				NewHold: func(tenant, client string) source.Hold {
					return budget.NewHold(throttle.Client{Tenant: tenant, Name: client})
				},
				// The pipeline's own closes before calls have drained.
				Mailbox: mailbox.New(shared, opts.Cipher),
			}),
			Audit:            auditqueue.New(opts.Audit, logger),
			Logger:           logger,
			Limiter:          newLimiter(opts),
			Telemetry:        observer,
			Ranker:           opts.Ranker,
			Tokenizer:        opts.Tokenizer,
			State:            state,
			Shared:           shared,
			Mailbox:          mailbox.New(shared, opts.Cipher),
			Cipher:           opts.Cipher,
			NotifyApproval:   opts.NotifyApproval,
			Intercept:        chain(opts.Interceptors),
			InterceptTimeout: cmp.Or(opts.InterceptorTimeout, defaultInterceptorTimeout),
		},
	}
	g.pipeline.Accounts = &accounts.Service{
		URL: strings.TrimRight(opts.ConnectURL, "/"), State: state, Cipher: opts.Cipher, Catalog: g.catalog, Sender: g.pipeline.Sender, Logger: logger,
	}
	g.pipeline.KeepSessions(g.catalog)
	g.buildIndexes()
	g.countUsage()
	g.stopObserving = observer.ObserveMemory(g.pipeline.Memory.Usage)
	g.closeSinks = g.feedSinks(opts)
	g.keepLedger(opts)
	g.stopPruning = g.retain(opts.AuditRetention)
	return g, nil
}

func (o Options) validate() error {
	var problems problem.List
	if o.Store == nil {
		problems.Addf("Store", "is required; see the packages store/sqlite and store/memory")
	} else if o.Audit == nil {
		problems.Addf("Audit", "is required, because the Store does not keep audit records")
	}
	if i := slices.IndexFunc(o.Interceptors, func(i Interceptor) bool { return i == nil }); i >= 0 {
		problems.Addf(fmt.Sprintf("Interceptors[%d]", i), "is nil")
	}
	o.checkCommands(&problems)
	o.checkLedger(&problems)
	o.checkSinks(&problems)
	problems.Add("ConnectURL", validConnectURL(o.ConnectURL))
	if o.InterceptorTimeout < 0 {
		problems.Addf("InterceptorTimeout", "cannot be negative")
	}
	if o.MaxStaleness < 0 {
		problems.Addf("MaxStaleness", "cannot be negative")
	}
	if o.MaxResponseBytes < 0 {
		problems.Addf("MaxResponseBytes", "cannot be negative")
	}
	if o.MemoryBudget != 0 && o.MemoryBudget < minMemoryBudget {
		problems.Addf("MemoryBudget", "is in bytes, and must be at least %d, or zero for the default", minMemoryBudget)
	}
	if o.AuditRetention != 0 && o.AuditRetention < time.Second {
		problems.Addf("AuditRetention", "must be at least a second, or zero to keep the records")
	}
	if len(o.AllowedNetworks) > 0 && o.Transport != nil {
		problems.Addf("AllowedNetworks", "cannot be enforced on your own Transport; give its dialer DialControl instead")
	}
	for i, p := range o.AllowedNetworks {
		if !p.IsValid() || p.Addr().Is4In6() {
			problems.Addf(fmt.Sprintf("AllowedNetworks[%d]", i), "must be an IPv4 or IPv6 prefix, such as 10.0.0.0/8, and not IPv4-mapped")
		}
	}
	return problems.Err()
}

// Ready returns nil if the gateway can serve calls: it is open, the store answers,
// and the last audit write succeeded. Otherwise the error is an [ErrUnavailable].
func (g *Gateway) Ready(ctx context.Context) error {
	err := g.pipeline.Audit.Admit()
	if err == nil {
		err = g.catalog.Ping(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

// Close ends open streams, refuses new calls, waits for those under way, and
// stores their audit records. If ctx ends first, or the audit store keeps failing
// for five seconds, the error says what was left, and the records go to the log.
//
// An [http.Server] waits for open streams when it shuts down, so close the
// gateway before that or alongside it, and the store last.
func (g *Gateway) Close(ctx context.Context) error {
	g.catalog.Close()
	g.stopPruning()
	defer g.stopObserving()
	defer g.closeSinks(ctx)
	if g.sealer != nil {
		defer g.sealer.Close(ctx)
	}
	return g.pipeline.Close(ctx)
}
