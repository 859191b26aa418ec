package accounts

import (
	"context"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// TokenOf returns the token of the account that a session with an MCP server was made with,
// as it is stored. The error is [store.ErrNotFound] if that connection has ended.
func (s *Service) TokenOf(ctx context.Context, snapshot *catalog.Snapshot, o source.Owner) (Token, error) {
	t, ok := party{pairing{o.ProfileID, o.TargetID, true}, o.ClientID, o.Holder}.terms(o.Tenant, snapshot)
	if !ok || s.Check() != nil {
		return Token{}, store.ErrNotFound
	}
	c, err := s.load(ctx, t)
	if err == nil && c.Connection != o.Account {
		return Token{}, store.ErrNotFound
	}
	return c.Token, err
}

// remove ends a connection, even one that cannot be decrypted, and then what was kept open with it.
func (s *Service) remove(ctx context.Context, tenant, id string) error {
	last, errLoad := s.load(ctx, terms{id: id, names: account.Parties{Tenant: tenant}})
	err := sealed.Remove(ctx, s.State, tenant, connectionPrefix+id)
	if err == nil && errLoad == nil && last.MCP && s.Disconnected != nil {
		s.Disconnected(context.WithoutCancel(ctx), tenant, last.Token)
	}
	return err
}
