package web

import (
	"cmp"
	"errors"
	"net/url"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/account"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (s *site) routeConnections() {
	s.collections = append(s.collections, entry{"connections", "Connected accounts", []access.Role{access.Admin}})
	s.handle("GET /connections", (*visit).listConnections)
	s.handle("POST /connections/{tenant}/{id}/delete", (*visit).disconnect)
}

func (v *visit) listConnections() error {
	if err := v.actor.Require(access.Admin, v.actor.Tenant); err != nil {
		return err
	}
	profile := v.field("profile")
	rows, pages, err := acrossTenants(v, "connections", rowsPerPage, func(tenant string, q toolset.Query) ([]account.Connection, string, error) {
		return v.Gateway.Connections(v.actor, tenant).List(v.ctx(), account.Query{Profile: profile, After: q.After, Limit: q.Limit})
	})
	if err != nil {
		return err
	}
	return v.render(page{Template: "connections", Title: "Connected accounts"}, struct {
		paging
		Rows          []account.Connection
		Profile, Here string
	}{pages, rows, profile, v.samePage("", "profile")})
}

func (v *visit) disconnect() error {
	// After a second submit, it is just as gone.
	if err := v.Gateway.Connections(v.actor, v.tenant()).Disconnect(v.ctx(), v.r.PathValue("id")); err != nil && !errors.Is(err, problem.ErrNotFound) {
		return err
	}
	return v.done(v.samePage("connections", "profile"), disconnected)
}

// redirectSetting shows the redirect URI of an auth profile, and leads to its connections.
func (v *visit) redirectSetting(p mapping.AuthProfile) setting {
	uri := v.Gateway.Accounts().RedirectURL(v.tenant(), cmp.Or(p.Name, v.field("name"), "NAME"))
	s := setting{Widget: "fixed", control: control{Name: "redirectUri", Label: "Redirect URI", Value: uri}}
	if s.Help = "Register this with the provider, for the client ID above. It ends in the profile's name."; s.Value == "" {
		s.Help = "This gateway has no pages for connecting an account. Its host must give it a ConnectURL."
	}
	if p.Name != "" && p.Type == mapping.AuthorizationCode && v.has(access.Admin) {
		s.Options = []option{{withQuery("connections", url.Values{"tenant": {v.tenant()}, "profile": {p.Name}}), "Who is connected"}}
	}
	return s
}
