package source

import (
	"context"
	"log/slog"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// An Owner says whose a session with a server is, and where it leads. It is stored.
type Owner struct {
	Tenant   string         `json:"tenant"`
	ClientID string         `json:"client"`
	KeyID    string         `json:"key,omitempty"`
	Holder   account.Holder `json:"holder,omitzero"`
	TargetID string         `json:"target"`
	// Address is the target's, when the session began.
	Address   string `json:"address"`
	ProfileID string `json:"profile,omitempty"`
	// Account identifies the user's own account that calls are made with, or is "".
	// It is another each time that one is connected.
	Account string `json:"account,omitempty"`
	// Via is the same for the tools that have one session under any configuration. It is a call's, and is not stored.
	Via string `json:"-"`
}

// A Keeper is a [Kind] that keeps sessions with servers for callers.
type Keeper interface {
	// Keep must come before any call. Without it, each call has a session of its own.
	Keep(KeeperOptions)
	// EndConnection ends the sessions of a caller's connection, which is a [Client]'s Session.
	EndConnection(ctx context.Context, clientID string, caller access.Caller, connection string) error
	// AnnounceRoots tells those of a connection's servers that know of its roots that they have changed.
	AnnounceRoots(ctx context.Context, clientID string, caller access.Caller, connection string) error
	// EndAccount ends the sessions of an [Owner]'s Account, whose token only reach still has.
	EndAccount(ctx context.Context, tenant, account string, reach Reach) error
}

// KeeperOptions are what a [Keeper] needs of its gateway.
type KeeperOptions struct {
	// State holds the sessions. Private reports that no other replica has it, so that they end on Close.
	State   store.State
	Private bool
	// Cipher may be nil.
	Cipher store.Cipher
	Logger *slog.Logger

	Tenants func(ctx context.Context) ([]string, error)
	// Allowed returns who may still have a session, by a tenant's latest configuration.
	Allowed func(ctx context.Context, tenant string) (func(Owner) bool, error)
	Reach   Reach
}

// A Reach returns a way to send to the server of a session outside of any call, as a source would.
type Reach func(ctx context.Context, as Source, o Owner) (Doer, error)

// Keeper returns the kind that is one.
func (ks Kinds) Keeper() Keeper {
	for _, k := range ks {
		if keeper, ok := k.(Keeper); ok {
			return keeper
		}
	}
	return nil
}
