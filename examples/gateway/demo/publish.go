package demo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// placeholder stands in the manifest for the address of the sample APIs.
const placeholder = "http://samples.invalid"

// author publishes the demo. It is the name under which the gateway applies -config,
// whose manifests so can change the demo's objects.
const author = "config"

// A Key lets an MCP client into one of the demo's tenants.
type Key struct{ Tenant, Secret string }

// Publish publishes the demo's tenants, and returns a new key of each. A tenant
// that an earlier run left in the database keeps whatever was done to it since.
func (s *Samples) Publish(ctx context.Context, gateway *mcpgov.Gateway) ([]Key, error) {
	manifests, err := s.manifests()
	if err != nil {
		return nil, err
	}
	existing, err := gateway.Tenants(ctx, actor("platform-team", access.Admin))
	if err != nil {
		return nil, err
	}
	var keys []Key
	for _, m := range manifests {
		secret, err := publish(ctx, gateway, m, slices.Contains(existing, m.Tenant))
		if err != nil {
			return nil, fmt.Errorf("tenant %s: %w", m.Tenant, err)
		}
		keys = append(keys, Key{m.Tenant, secret})
	}
	return keys, nil
}

// manifests returns those of the tenants, with targets that lead to the sample APIs.
func (s *Samples) manifests() ([]manifest.Manifest, error) {
	manifests, err := manifest.Load(files, "files/tenants.yaml")
	for _, m := range manifests {
		for i, t := range m.Targets {
			m.Targets[i].URL = strings.Replace(t.URL, placeholder, s.url, 1)
		}
	}
	return manifests, err
}

func publish(ctx context.Context, gateway *mcpgov.Gateway, m manifest.Manifest, exists bool) (secret string, err error) {
	if exists {
		err = repoint(ctx, gateway.Admin(actor("platform-team", access.Admin), m.Tenant), m.Targets)
	} else {
		_, err = manifest.Apply(ctx, gateway, actor(author, access.Admin), m, manifest.Options{})
	}
	if err != nil {
		return "", err
	}
	secret, err = issueKey(ctx, gateway, m, clientapp.Key{Name: "demo", Description: "Printed when the gateway started."})
	if err != nil || exists {
		return secret, err
	}
	return secret, enact(ctx, gateway, m.Tenant, secret)
}

// repoint changes only the URLs of the targets that still lead to the sample APIs,
// which are on another port than last time.
func repoint(ctx context.Context, admin *toolset.Admin, targets []manifest.Target) error {
	port := regexp.MustCompile(`:\d+/`)
	for _, t := range targets {
		stored, err := admin.Targets().Get(ctx, t.Name)
		if err == nil && port.ReplaceAllString(stored.URL, "/") == port.ReplaceAllString(t.URL, "/") {
			stored.URL = t.URL
			_, err = admin.Targets().Put(ctx, stored)
		}
		if err != nil && !errors.Is(err, problem.ErrNotFound) {
			return err
		}
	}
	return nil
}

// issueKey makes an agent's key for a tenant's first client, and the client too if it has been deleted.
func issueKey(ctx context.Context, gateway *mcpgov.Gateway, m manifest.Manifest, key clientapp.Key) (string, error) {
	admin, client := gateway.Admin(actor("platform-team", access.Admin), m.Tenant), m.Clients[0].Client
	if _, err := admin.Clients().Create(ctx, client); err != nil && !errors.Is(err, problem.ErrExists) {
		return "", err
	}
	key.Claims = access.Claims{Roles: []string{"agent"}, Custom: map[string]access.Values{"division": {strings.TrimPrefix(m.Tenant, "demo-")}}}
	_, secret, err := admin.Keys(client.Name).Create(ctx, key)
	return secret, err
}

func actor(name string, role access.Role) access.Actor {
	return access.Actor{Name: name, Tenant: access.All, Roles: []access.Role{role}}
}
