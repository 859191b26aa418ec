package accounts

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// sessionPlace is what a session is sealed to. It is the key of no entry.
const sessionPlace = "account-session"

// A session is as much of a caller as holds connections. A browser keeps it, and nothing is stored.
type session struct {
	Client string         `json:"client"`
	Holder account.Holder `json:"holder"`
	Until  time.Time      `json:"until"`
}

// Remember returns a text for a browser's cookie, so that a user who has presented a key need not
// do so on every page. It is encrypted, holds no credential, and lasts until the time given.
func (s *Service) Remember(ctx context.Context, caller access.Caller, until time.Time) (string, error) {
	value, err := seal(ctx, s.Cipher, caller.Tenant, sessionPlace, session{caller.Client, account.HolderOf(caller), until})
	return base64.RawURLEncoding.EncodeToString(value), err
}

// Recall returns as much of a remembered caller as connecting an account needs, and no claims.
// A text that is too old, or is not one of the tenant's, is [access.ErrUnauthenticated].
func (s *Service) Recall(ctx context.Context, tenant, text string) (access.Caller, error) {
	value, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return access.Caller{}, access.ErrUnauthenticated
	}
	kept, err := open[session](ctx, s.Cipher, tenant, sessionPlace, value)
	if err != nil || !time.Now().Before(kept.Until) {
		return access.Caller{}, access.ErrUnauthenticated
	}
	h := kept.Holder
	return access.Caller{
		Tenant: tenant, Client: kept.Client, KeyID: h.KeyID, Subject: h.Subject,
		Token: access.Token{Issuer: h.Issuer, Subject: h.TokenSubject},
	}, nil
}
