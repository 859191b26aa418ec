package web

import (
	"cmp"
	"time"

	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

func (s *site) routeKeys() {
	const keys = "/clients/{tenant}/{name}/keys"
	s.handle("GET "+keys+"/new", adminsOnly(func(v *visit) error { return v.renderKeyForm(newKeyForm(clientapp.Key{})) }))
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
	// Expiry is as it is typed, and Settings are the controls of the claims.
	Expiry   string
	Settings []setting

	Client, ClientLink string
}

func (v *visit) renderKeyForm(f *keyForm) error {
	c, err := v.client()
	if err != nil {
		return err
	}
	f.Client, f.ClientLink = c.Name, v.clientLink()
	return v.render(page{Template: "key-form", Title: cmp.Or(f.Name, "API key"), Status: f.status, Unknown: f.Unknown}, f)
}

func (v *visit) editKey() error {
	key, err := v.keys().Get(v.ctx(), v.r.PathValue("id"))
	if err != nil {
		return err
	}
	return v.renderKeyForm(newKeyForm(key))
}

func newKeyForm(key clientapp.Key) *keyForm {
	f := &keyForm{Key: key}
	if !key.ExpiresAt.IsZero() {
		f.Expiry = key.ExpiresAt.UTC().Format(minuteLayout)
	}
	f.Settings = claimSettings(&f.Claims)
	f.Settings[0] = f.Settings[0].opens("Claims", "What policies know of whoever presents this key. Write one value on each line.")
	return f
}

// readKey lays what was typed over the form's key, even with an error.
func (v *visit) readKey(f *keyForm) error {
	var problems problem.List
	f.Name, f.Description = v.field("name"), v.text("description")
	if typed := v.field("expiresAt"); typed != f.Expiry { // The input has no seconds.
		f.Expiry, f.ExpiresAt = typed, v.minute("expiresAt", &problems)
	}
	problems.Add("", v.fill(f.Settings))
	return problems.Err()
}

// createKey answers with the secret itself: a redirect would have to keep it somewhere.
func (v *visit) createKey() error {
	f := newKeyForm(clientapp.Key{})
	err := v.readKey(f)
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
	f := newKeyForm(stored)
	if f.Version, err = v.openedAt(); err != nil {
		return err
	}
	if err = v.readKey(f); err == nil {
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
