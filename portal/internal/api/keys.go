package api

import (
	"encoding/json"
	"net/http"

	"github.com/mcpgov/mcpgov/portal/internal/strict"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// A createdKey is the one answer that holds a secret.
type createdKey struct {
	clientapp.Key
	Secret string `json:"secret"`
}

func keyRoutes() []route {
	const (
		all = inTenant + "/clients/{name}/keys"
		one = all + "/{id}"
	)
	keys := func(c *call) toolset.Keys { return c.admin().Keys(c.name()) }
	return []route{{
		method: http.MethodGet, path: all, id: "listKeys", query: byName(),
		summary: "List a client application's keys, oldest first",
		handler: listing(func(c *call, p store.Page) ([]clientapp.Key, string, error) {
			return keys(c).Find(c.ctx, c.search(p))
		}),
	}, {
		method: http.MethodPost, path: all, id: "createKey", status: http.StatusCreated, bodyOptional: true,
		summary: "Create a key; its secret cannot be read again",
		handler: accepting(access.Admin, func(c *call, key clientapp.Key) (createdKey, error) {
			key, secret, err := keys(c).Create(c.ctx, key)
			return createdKey{Key: key, Secret: secret}, err
		}),
	}, {
		method: http.MethodGet, path: one, id: "getKey", versioned: true,
		summary: "Read one key",
		handler: answering(func(c *call) (clientapp.Key, error) {
			key, err := keys(c).Get(c.ctx, c.id())
			c.tag(key.Version)
			return key, err
		}),
	}, {
		method: http.MethodPatch, path: one, id: "patchKey", versioned: true,
		summary: "Replace the fields that the body has; null clears one",
		handler: accepting(access.Admin, patchKey),
	}, {
		method: http.MethodDelete, path: one, id: "deleteKey", versioned: true,
		summary: "Delete one key",
		handler: acting(func(c *call) error { return keys(c).Delete(c.ctx, c.id(), c.ifMatch()) }),
	}, {
		method: http.MethodPost, path: one + "/revoke", id: "revokeKey",
		summary: "Stop a key for good, and keep its record",
		handler: answering(func(c *call) (clientapp.Key, error) { return keys(c).Revoke(c.ctx, c.id()) }),
	}}
}

func patchKey(c *call, patch clientapp.Key) (key clientapp.Key, err error) {
	given, err := strict.Decode[map[string]json.RawMessage](c.body)
	if err != nil {
		return key, err
	}
	err = c.admin().Atomically(c.ctx, func(a *toolset.Admin) error {
		keys := a.Keys(c.name())
		if key, err = keys.Get(c.ctx, c.id()); err != nil {
			return err
		}
		for field := range given {
			switch field {
			case "name":
				key.Name = patch.Name
			case "description":
				key.Description = patch.Description
			case "expiresAt":
				key.ExpiresAt = patch.ExpiresAt
			case "roles":
				key.Roles = patch.Roles
			case "scopes":
				key.Scopes = patch.Scopes
			case "groups":
				key.Groups = patch.Groups
			case "claims":
				key.Custom = patch.Custom
			}
		}
		key.Version = c.ifMatch()
		key, err = keys.Update(c.ctx, key)
		return err
	})
	c.tag(key.Version)
	return key, err
}
