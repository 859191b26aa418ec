package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/examples/gateway/demo"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry/access/celrule"
	"github.com/mcpgov/mcpgov/store"
)

// serve runs the server until ctx ends. What is likeliest to be wrong is checked
// first, so that a start which fails on it leaves the database alone.
func serve(ctx context.Context, opts options, env environment) (err error) {
	logger := newLogger(env.stderr, opts.verbose)
	tokens, metricsToken, err := readTokens(env.getenv)
	if err != nil {
		return err
	}
	masterKeys, err := readMasterKeys(env.getenv)
	if err != nil {
		return err
	}
	secrets, err := newSecretSource(opts.secretsDir)
	if err != nil {
		return err
	}
	if err := findPrograms(opts.commands); err != nil {
		return err
	}
	configs, err := loadConfigs(opts.configs, opts.vars, env.stderr)
	if err != nil {
		return err
	}
	publication, err := readPublication(ctx, opts)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", opts.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	base, err := baseURL(listener.Addr().(*net.TCPAddr), opts)
	if err != nil {
		return err
	}

	starting := context.WithoutCancel(ctx) // A signal waits for the start to finish.
	verifiers, err := newVerifiers(starting, opts.oidc, base, env.getenv, logger)
	if err != nil {
		return err
	}
	st, closeStore, err := openStore(starting, opts.db, opts.dbSchema)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, closeStore()) }()
	cipher, ledgerKeys, err := masterKeys.derive(opts.db, logger)
	if err != nil {
		return err
	}

	var samples *demo.Samples
	if opts.demo {
		if samples, err = demo.Start(); err != nil {
			return err
		}
		defer samples.Close()
		secrets = samples.Secrets(secrets)
		if err := samples.MakeUpPast(starting, st, secrets); err != nil {
			return fmt.Errorf("publishing the demo: %w", err)
		}
	}

	telemetry, err := newTelemetry(opts.trace, env.stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, telemetry.close(starting)) }()

	var interceptors []mcpgov.Interceptor
	if opts.guardURL != "" {
		guard := newGuard(opts.guardURL)
		defer guard.client.CloseIdleConnections()
		interceptors = append(interceptors, guard.intercept)
	}

	notifyApproval := func(ctx context.Context, r approval.Request) { logRequest(ctx, logger, opts, base, r) }
	if opts.approvalWebhook != "" {
		webhook := newWebhook(opts.approvalWebhook, base, logger)
		defer webhook.client.CloseIdleConnections()
		notifyApproval = func(ctx context.Context, r approval.Request) {
			logRequest(ctx, logger, opts, base, r)
			webhook.notify(ctx, r)
		}
	}

	sinks, closeSinks, err := auditSinks(opts.auditSink, env.getenv)
	if err != nil {
		return err
	}
	defer closeSinks()

	tokenizer := newTokenizer()
	gateway, err := mcpgov.New(telemetry.instrument(mcpgov.Options{
		Store:              st,
		Secrets:            secrets,
		Cipher:             cipher,
		Ledger:             ledgerKeys,
		ConnectURL:         base.JoinPath(connectPath).String(),
		Logger:             logger,
		Interceptors:       interceptors,
		InterceptorTimeout: opts.guardTimeout,
		NotifyApproval:     notifyApproval,
		Conditions:         celrule.New(),
		Tokenizer:          tokenizer,
		MaxStaleness:       opts.maxStaleness,
		MaxResponseBytes:   opts.maxResponseBytes,
		MemoryBudget:       opts.memoryBudget,
		AllowedNetworks:    opts.allowedNetworks,
		Commands:           opts.commands,
		MaxProcesses:       opts.stdio.maxProcesses,
		AuditSinks:         sinks,
		AuditRetention:     opts.auditRetention,
	}))
	if err != nil {
		return err
	}
	server := newServer(logger)
	defer func() { err = errors.Join(err, drain(server, gateway, opts.drainTimeout)) }()
	server.Handler, err = site{
		base:    base,
		gateway: gateway,
		store:   st,
		callers: verifiers.callers,
		admins: administrators{
			issuedAdmins: verifiers.admins, tokens: tokens, sessions: sessions{st.(store.State)}, approverGroups: opts.approverGroups,
			guesses: telemetry.guesses(portalPath, logger), signInGuesses: telemetry.guesses(signInPath, logger),
		},
		metrics: telemetry.metrics(metricsToken, logger),
		logger:  logger,
	}.routes(opts)
	if err != nil {
		return err
	}

	var offers []offer
	if opts.demo {
		keys, err := samples.Publish(starting, gateway)
		if err != nil {
			return fmt.Errorf("publishing the demo: %w", err)
		}
		for _, key := range keys {
			offers = append(offers, offer{name: key.Tenant, tenant: key.Tenant, key: key.Secret, question: demo.Question})
		}
	}
	if err := applyAtStart(starting, gateway, configs, logger); err != nil {
		return err
	}
	if publication != nil {
		offer, err := publication.offer(starting, gateway, keyring{st.(store.State), cipher})
		if err != nil {
			return err
		}
		offers = append(offers, offer)
	}
	if err := announce(env.stdout, listener.Addr(), base, opts.db, tokens, metricsToken, offers); err != nil {
		return err
	}

	if env.ownsProcess && env.getenv("GOMEMLIMIT") == "" {
		defer limitHeap(opts.memoryBudget)()
	}
	tokenizer.started = true
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		logger.Info("stopping once the calls under way are done", "timeout", opts.drainTimeout)
		return nil
	}
}

func newLogger(w io.Writer, verbose bool) *slog.Logger {
	level := slog.LevelInfo
	if verbose {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: level}))
}

// newServer bounds how long a request may take to arrive. It has no WriteTimeout:
// a call lasts as long as its target allows, and a stream as long as its client stays.
func newServer(logger *slog.Logger) *http.Server {
	return &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		MaxHeaderBytes:    64 << 10, // Headers are read before any memory budget can count them.
		ReadTimeout:       2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
}

// drain finishes the requests under way and stores their audit records. The two
// stop together, because the server waits for streams that only the gateway ends.
func drain(server *http.Server, gateway *mcpgov.Gateway, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	closed := make(chan error, 1)
	go func() { closed <- gateway.Close(ctx) }()
	err := errors.Join(server.Shutdown(ctx), <-closed)
	if err == nil || ctx.Err() == nil {
		return err
	}
	// Hanging up cancels the calls that are left. They get a moment to be recorded.
	err = errors.Join(fmt.Errorf("not everything finished within the -drain-timeout of %s", timeout), err, server.Close())
	moment, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = gateway.Close(moment) // It has nothing new to report.
	return err
}
