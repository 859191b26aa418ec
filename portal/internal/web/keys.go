package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func (s *site) routeKeys() {
	const keys = "/clients/{tenant}/{name}/keys"
	s.handle("GET "+keys+"/new", adminsOnly(func(v *visit) error { return v.renderKeyForm(keyForm{}) }))
	s.handle("POST "+keys+"/new", adminsOnly((*visit).createKey))
	s.handle("GET "+keys+"/{id}", (*visit).editKey)
	s.handle("POST "+keys+"/{id}", (*visit).updateKey)
	s.handle("POST "+keys+"/{id}/expire", (*visit).expireKey)
	s.handle("POST "+keys+"/{id}/revoke", func(v *visit) error {
		_, err := v.keys().Revoke(v.ctx(), v.r.PathValue("id"))
		return v.backToClient(err, revoked)
	})
	s.handle("POST "+keys+"/{id}/delete", func(v *visit) error {
		return v.backToClient(v.keys().Delete(v.ctx(), v.r.PathValue("id"), 0), deleted)
	})
}

func (v *visit) keys() toolset.Keys { return v.admin().Keys(v.r.PathValue("name")) }

// backToClient ends an action on a key at its client's page.
func (v *visit) backToClient(err error, n notice) error {
	if err != nil {
		return v.showClient(v.refused(err))
	}
	return v.done(v.clientLink(), n)
}

type keyForm struct {
	form
	clientapp.Key
	// Expiry and Pairs are the key's expiry and custom claims as they are typed.
	Expiry string
	Pairs  []namedValue

	Client, ClientLink string
}

func (v *visit) renderKeyForm(f keyForm) error {
	c, err := v.client()
	if err != nil {
		return err
	}
	f.Client, f.ClientLink = c.Name, v.clientLink()
	return v.render(page{Template: "key-form", Title: cmp.Or(f.Name, "API key"), Script: "security.js", Status: f.status}, f)
}

func (v *visit) editKey() error {
	key, err := v.keys().Get(v.ctx(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	f := keyForm{Key: key, Expiry: expiryOf(key)}
	for _, name := range slices.Sorted(maps.Keys(key.Custom)) {
		f.Pairs = append(f.Pairs, namedValue{name, strings.Join(key.Custom[name], "\n")})
	}
	return v.renderKeyForm(f)
}

func expiryOf(key clientapp.Key) string {
	if key.ExpiresAt.IsZero() {
		return ""
	}
	return key.ExpiresAt.UTC().Format(minuteLayout)
}

// submittedKey returns the form as it was typed, even with an error.
func (v *visit) submittedKey() (keyForm, error) {
	var problems problem.List
	f := keyForm{Expiry: v.field("expiresAt"), Pairs: v.namedValues("claims", &problems), Key: clientapp.Key{
		ID: v.r.PathValue("id"), Name: v.field("name"), Description: v.text("description"), ExpiresAt: v.minute("expiresAt", &problems),
		Claims: access.Claims{
			Roles: filledLines(v.text("roles")), Scopes: filledLines(v.text("scopes")), Groups: filledLines(v.text("groups")),
			Custom: map[string]access.Values{},
		},
	}}
	for _, pair := range f.Pairs {
		f.Custom[pair.Name] = filledLines(pair.Value)
	}
	return f, problems.Err()
}

// createKey answers with the secret itself: a redirect would have to keep it somewhere.
func (v *visit) createKey() error {
	f, err := v.submittedKey()
	var secret string
	if err == nil {
		_, secret, err = v.keys().Create(v.ctx(), f.Key)
	}
	if err != nil {
		f.form = v.refused(err)
		return v.renderKeyForm(f)
	}
	return v.render(page{Template: "key-secret", Title: "New API key", Script: "security.js"},
		struct{ Secret, Client, ClientLink string }{secret, v.r.PathValue("name"), v.clientLink()})
}

func (v *visit) updateKey() error {
	stored, err := v.keys().Get(v.ctx(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	version, err := v.openedAt()
	if err != nil {
		return err
	}
	f, err := v.submittedKey()
	f.Version = version
	if f.Expiry == expiryOf(stored) {
		f.ExpiresAt = stored.ExpiresAt // The input has no seconds.
	}
	if err == nil {
		_, err = v.keys().Update(v.ctx(), f.Key)
	}
	if err != nil {
		f.form = v.refused(err)
		return v.renderKeyForm(f)
	}
	return v.done(v.clientLink(), saved)
}

func (v *visit) expireKey() error {
	key, err := v.keys().Get(v.ctx(), v.r.PathValue("id"))
	if now := time.Now(); err == nil && key.Status(now) != clientapp.Expired {
		key.ExpiresAt = now
		_, err = v.keys().Update(v.ctx(), key)
	}
	return v.backToClient(err, saved)
}
