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
	s.handle("GET "+keys+"/new", adminsOnly((*visit).editKey))
	s.handle("POST "+keys+"/new", adminsOnly((*visit).editKey))
	s.handle("GET "+keys+"/{id}", (*visit).editKey)
	s.handle("POST "+keys+"/{id}", (*visit).editKey)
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
	return v.done(v.samePage(v.clientLink()), n)
}

type keyForm struct {
	form
	clientapp.Key
	// Expiry is as it is typed, and Settings are the controls of the claims.
	Expiry   string
	Settings []setting

	Client, ClientLink, Secret string
	Config                     clientConfig
	ClientVersion              int64
}

// editKey shows the form of a new or stored key, and saves a submitted one.
func (v *visit) editKey() error {
	client, err := v.client()
	f := &keyForm{Client: client.Name, ClientLink: v.clientLink(), ClientVersion: client.Version}
	if id := v.r.PathValue("id"); id != "" {
		f.Key, err = v.keys().Get(v.ctx(), id)
	}
	if err == nil && f.ID != "" && v.submitted() {
		f.Version, err = v.openedAt()
	}
	if err != nil {
		return err
	}
	if !f.ExpiresAt.IsZero() {
		f.Expiry = f.ExpiresAt.UTC().Format(minuteLayout)
	}
	f.Settings = claimSettings(&f.Claims)
	f.Settings[0] = f.Settings[0].opens("Claims", "What policies know of whoever presents this key. "+listHelp)
	if v.submitted() {
		switch f.Secret, err = v.saveKey(f); {
		case err != nil:
			f.form = v.refused(err)
		case f.ID == "": // The secret is the answer itself: a redirect would have to keep it somewhere.
			f.Config = v.clientConfig("", f.Secret)
			return v.render(page{Template: "key-secret", Title: "New API key", Script: "security.js"}, f)
		default:
			return v.done(f.ClientLink, saved)
		}
	}
	return v.render(page{Template: "key-form", Title: cmp.Or(f.Name, "API key"), Status: f.status, Unknown: f.Unknown}, f)
}

// saveKey lays what was typed over the form's key, even with an error, and saves it. A new key has a secret.
func (v *visit) saveKey(f *keyForm) (secret string, err error) {
	var problems problem.List
	f.Name, f.Description = v.field("name"), v.text("description")
	if typed := v.field("expiresAt"); typed != f.Expiry { // The input has no seconds.
		f.Expiry, f.ExpiresAt = typed, v.minute("expiresAt", &problems)
		// The API takes a past time, which is how a program expires a key. Here it is a slip.
		if now := time.Now(); f.Status(now) == clientapp.Expired {
			problems.Addf("expiresAt", "is in the past, so the key would not work: it is now %s. Give a later time in UTC, or none", when(now))
		}
	}
	switch problems.Add("", v.fill(f.Settings)); {
	case len(problems) > 0:
		err = problems
	case f.ID == "":
		_, secret, err = v.keys().Create(v.ctx(), f.Key)
	default:
		_, err = v.keys().Update(v.ctx(), f.Key)
	}
	return secret, err
}

func (v *visit) expireKey() error {
	key, err := v.keys().Get(v.ctx(), v.r.PathValue("id"))
	if now := time.Now(); err == nil && key.Status(now) != clientapp.Expired {
		key.ExpiresAt = now
		_, err = v.keys().Update(v.ctx(), key)
	}
	return v.backToClient(err, saved)
}
