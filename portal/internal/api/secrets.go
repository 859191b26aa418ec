package api

import (
	"net/http"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
)

// A secretValue is only ever read.
type secretValue struct {
	Value string `json:"value"`
}

func secretRoutes() []route {
	const (
		all = inTenant + "/secrets"
		one = all + "/{name}"
	)
	return []route{{
		method: http.MethodGet, path: all, id: "listSecrets", query: byName(),
		summary: "List the stored secrets in name order, without their values",
		handler: listing(func(c *call, p store.Page) ([]toolset.Secret, string, error) {
			return c.admin().Secrets().Find(c.ctx, c.search(p))
		}),
	}, {
		method: http.MethodGet, path: one, id: "getSecret",
		summary: "Read who set a secret and when, but not its value",
		handler: answering(func(c *call) (toolset.Secret, error) { return c.admin().Secrets().Get(c.ctx, c.name()) }),
	}, {
		method: http.MethodPut, path: one, id: "putSecret",
		summary: "Set or replace a secret's value, which cannot be read again",
		handler: parsing(access.Admin, parseSecret, func(c *call, in secretValue) (toolset.Secret, error) {
			return c.admin().Secrets().Set(c.ctx, c.name(), in.Value)
		}),
	}, {
		method: http.MethodDelete, path: one, id: "deleteSecret",
		summary: "Delete a stored secret, even one that is in use",
		handler: acting(func(c *call) error { return c.admin().Secrets().Delete(c.ctx, c.name()) }),
	}, {
		method: http.MethodPost, path: inTenant + "/reencrypt", id: "reencrypt",
		summary: "Encrypt stored secrets and users' tokens again, with the current key",
		handler: answering(func(c *call) (mcpgov.Reencryption, error) { return c.gateway.Reencrypt(c.ctx, c.actor, c.tenant) }),
	}}
}

// parseSecret does not say what is wrong with a body, since that would quote it.
func parseSecret(c *call) (secretValue, error) {
	in, err := strict.Decode[secretValue](c.body)
	if err != nil {
		return in, problem.List{{Path: "value", Message: `the body must be {"value": "…"}, with the value as a string`}}
	}
	return in, nil
}
