package mcpgov

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/mcpgov/mcpgov/internal/serve/forward"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

func (o Options) checkSinks(problems *problem.List) {
	if len(o.AuditSinks) == 0 {
		return
	}
	if _, ok := o.Store.(store.State); !ok {
		problems.Addf("AuditSinks", "need a Store that is a store.State")
	}
	if _, ok := o.Audit.(payloadlog.OrderedStore); !ok {
		problems.Addf("AuditSinks", "need an audit store that is a payloadlog.OrderedStore")
	}
	for _, name := range slices.Sorted(maps.Keys(o.AuditSinks)) {
		if problems.Add("AuditSinks."+name, names.Identifier(name)); o.AuditSinks[name] == nil {
			problems.Addf("AuditSinks."+name, "is nil")
		}
	}
}

// feedSinks adds a follower for each sink. It returns what sends them the records of the last calls.
func (g *Gateway) feedSinks(opts Options) (closeAll func(context.Context)) {
	var forwarders []*forward.Forwarder
	for name, sink := range opts.AuditSinks {
		f := forward.New(name, sink, opts.Store.(store.State), opts.Audit.(payloadlog.OrderedStore), g.logger, g.redactor)
		g.followers, forwarders = append(g.followers, f), append(forwarders, f)
	}
	var once sync.Once
	return func(ctx context.Context) {
		once.Do(func() {
			var closing sync.WaitGroup
			for _, f := range forwarders {
				closing.Go(func() { f.Close(ctx) })
			}
			closing.Wait()
		})
	}
}
