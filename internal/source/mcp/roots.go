package mcp

import (
	"context"
	"errors"

	"github.com/mcpgov/mcpgov/registry/access"
)

// AnnounceRoots implements [source.Keeper].
func (p *Pool) AnnounceRoots(ctx context.Context, clientID string, caller access.Caller, connection string) error {
	if connection == "" {
		return nil
	}
	records, err := p.scan(ctx, caller.Tenant, connectionPrefix(clientID, caller, connection))
	for _, r := range records {
		withTimeout(access.NewContext(ctx, caller), func(ctx context.Context) { err = errors.Join(err, p.announceRoots(ctx, r)) })
	}
	return err
}

func (p *Pool) announceRoots(ctx context.Context, r record) (err error) {
	c := conn{Server: Server{Key: r.key, Owner: r.Owner, URL: r.Owner.Address}, pool: p}
	if c.session, err = p.open(ctx, r); err != nil || !c.Roots || !c.inSession() {
		return err
	}
	// What the server or its issuer says is left out, since the error is logged.
	if c.Do, err = p.Reach(ctx, tool{}, r.Owner); err != nil || c.notify(ctx, message{Method: "notifications/roots/list_changed"}) != nil {
		return errors.New("an MCP server could not be reached")
	}
	return nil
}
