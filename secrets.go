package mcpgov

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/sealed"
	"github.com/mcpgov/mcpgov/internal/config/secrets"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/accounts"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/internal/source"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// ErrSecretNotSet is what [Options.Secrets] returns for a secret that it does not have, so
// that a stored one is used. An error that wraps it may say where the secret could be set,
// as in "VARIABLE is not set": warnings repeat that text.
var ErrSecretNotSet = secrets.ErrNotSet

// A SecretError is an error of [Options.Secrets] that is meant for the caller, as when a
// user has yet to link an account. The call is not sent, and no stored secret is tried.
type SecretError struct {
	// Message is shown in the result, and kept out of logs and audit records.
	Message string
	// URL, if set, is where the user can put it right. It is added to the result's text,
	// and is its error.connectUrl.
	URL string
}

// Error leaves out the message and the URL, which are the caller's alone.
func (e *SecretError) Error() string { return secrets.ErrPerCaller.Error() }

// hostSecrets returns the host's function, with each [SecretError] as the failure of a call.
func hostSecrets(host func(context.Context, string, string) (string, error)) func(context.Context, string, string) (string, error) {
	return func(ctx context.Context, tenant, name string) (string, error) {
		value, err := host(ctx, tenant, name)
		told, ok := errors.AsType[*SecretError](err)
		if !ok {
			return value, err
		}
		failed := source.Failed("the tool's credential is not available", fmt.Errorf("looking up %s failed (%w)", name, secrets.ErrPerCaller), false)
		failed.Message, failed.ConnectURL = cmp.Or(told.Message, failed.Message), told.URL
		return "", failed
	}
}

// EnvSecrets reads the secret "crm-token" of tenant "acme" from the environment
// variable MCPGOV_SECRET_ACME__CRM_TOKEN. No tenant can name another's variable.
func EnvSecrets(_ context.Context, tenant, name string) (string, error) {
	if names.Slug(tenant) != nil || names.Slug(name) != nil {
		return "", errors.New("the name of the tenant or of the secret is not valid")
	}
	variable := "MCPGOV_SECRET_" + strings.ToUpper(strings.ReplaceAll(tenant+"__"+name, "-", "_"))
	value, ok := os.LookupEnv(variable)
	if !ok {
		return "", fmt.Errorf("%s is %w", variable, ErrSecretNotSet)
	}
	return value, nil
}

// A Reencryption counts what [Gateway.Reencrypt] has found.
type Reencryption struct {
	// Reencrypted values were written again. Current ones did not need it.
	Reencrypted int `json:"reencrypted"`
	Current     int `json:"current"`
	// Unreadable values cannot be decrypted, and were left as they are.
	Unreadable int `json:"unreadable"`
}

// Reencrypt encrypts a tenant's stored secrets and users' tokens again, with the key that
// the cipher now encrypts with, so that an earlier one can be retired. Every replica must be
// able to read that key. It is for admins, disturbs no call, and can be repeated after a failure.
//
// It leaves what expires within 15 minutes, such as held results.
func (g *Gateway) Reencrypt(ctx context.Context, actor access.Actor, tenant string) (counts Reencryption, _ error) {
	if err := (txn.Scope{Actor: actor, Tenant: tenant}).RequireOutside(access.Admin); err != nil {
		return counts, err
	}
	state, cipher := g.secrets.State, g.secrets.Cipher
	if state == nil || cipher == nil {
		return counts, problem.List{{Message: "nothing can be encrypted, because the gateway has no cipher, or its store does not implement store.State"}}
	}
	for _, place := range []sealed.Place{{Prefix: secrets.Prefix}, accounts.Tokens()} {
		for entry, err := range sealed.Entries(ctx, state, tenant, place.Prefix, "") {
			if err != nil {
				return counts, err
			}
			switch written, err := place.Reseal(ctx, state, cipher, tenant, entry); {
			case errors.Is(err, sealed.ErrUnreadable):
				counts.Unreadable++
			case err != nil:
				return counts, err
			case written:
				counts.Reencrypted++
			default:
				counts.Current++
			}
		}
	}
	g.logger.InfoContext(ctx, "mcpgov: stored values were encrypted again", "tenant", tenant, "actor", actor.Name,
		"reencrypted", counts.Reencrypted, "current", counts.Current, "unreadable", counts.Unreadable)
	return counts, nil
}
