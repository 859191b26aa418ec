package web

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
)

// This file has how View as learns of its caller: from a key, and from a form that was posted earlier.

// chooseKey lists the client's keys for an actor who may see them, and makes the chosen one the
// caller's. Until one is chosen or claims are typed, that is the first that works.
func (e *explanation) chooseKey(v *visit) (err error) {
	chosen := v.keyIsChosen()
	if chosen {
		e.Caller.KeyID = v.field("key")
	}
	if e.Caller.Client == "" || !v.has(access.Admin) {
		return nil
	}
	keys, more := v.admin().Keys(e.Caller.Client), ""
	if e.Keys, more, err = keys.Find(v.ctx(), toolset.Query{Limit: maxChoices}); err != nil {
		return err
	}
	e.MoreKeys = more != ""
	if !chosen && len(e.Keys) > 0 && !e.HasClaims() {
		works := func(k clientapp.Key) bool { return k.Status(time.Now()) == clientapp.Valid }
		e.Caller.KeyID = e.Keys[max(slices.IndexFunc(e.Keys, works), 0)].ID
	}
	if e.Caller.KeyID != "" && e.Key() == nil {
		key, err := keys.Get(v.ctx(), e.Caller.KeyID)
		if err != nil {
			return err
		}
		e.Keys = append(e.Keys, key)
	}
	return nil
}

// keyIsChosen reports whether the request names a key, or says that there is none. A form
// whose client has just been changed does not, since it offered the former client's keys.
func (v *visit) keyIsChosen() bool {
	client := v.field("client")
	return v.r.Form.Has("key") && cmp.Or(v.field("keys-of"), client) == client
}

// Key returns the one that is chosen, or nil.
func (e *explanation) Key() *clientapp.Key {
	if i := slices.IndexFunc(e.Keys, func(k clientapp.Key) bool { return k.ID == e.Caller.KeyID }); i >= 0 {
		return &e.Keys[i]
	}
	return nil
}

// KeyLabel tells a key from its namesakes, and says if it does not work.
func (*explanation) KeyLabel(k clientapp.Key) string {
	const tail = 6
	status := k.Status(time.Now())
	return cmp.Or(k.Name, "Unnamed key") + " · …" + k.ID[max(len(k.ID)-tail, 0):] + either(status == clientapp.Valid, "", " ("+string(status)+")")
}

const (
	// askedField is the parameter that leads to a posted form, which is kept for askedLifetime.
	askedField, askedLifetime = "asked", time.Hour
	maxAsked                  = 1 << 20
)

func (v *visit) askedKey(token string) string { return "view-as/" + v.actor.Name + "/" + token }

// askAgain answers the form with an address that shows what it asks, so that Back and a reload need
// not post it again. Claims and arguments stay out of that address, and the store has them encrypted.
func (v *visit) askAgain() error {
	if err := cmp.Or(v.mayExplain(), v.actor.Require(access.Viewer, v.tenant())); err != nil {
		return err
	}
	token, form := rand.Text(), []byte(v.r.PostForm.Encode())
	if len(form) > maxAsked {
		return v.viewAs()
	}
	if err := v.notes().Update(v.ctx(), v.actor.Tenant, v.askedKey(token), time.Now().Add(askedLifetime), func([]byte) ([]byte, error) { return form, nil }); err != nil {
		v.Logger.Warn("mcpgov: a form of View as could not be kept, so Back will not return to it", "error", err)
		return v.viewAs()
	}
	address := url.Values{"tenant": {v.tenant()}, askedField: {token}}
	for _, name := range []string{"client", "toolset"} { // These outlast the form.
		if value := v.field(name); value != "" {
			address.Set(name, value)
		}
	}
	if v.keyIsChosen() {
		address.Set("key", v.field("key"))
	}
	return v.redirect(withQuery("view-as", address))
}

// recall makes the form that the address leads to the request's own. It reports whether there was one that is gone.
func (v *visit) recall() (gone bool, _ error) {
	token := v.field(askedField)
	if token == "" || v.submitted() {
		return false, nil
	}
	kept, err := v.notes().Read(v.ctx(), v.actor.Tenant, v.askedKey(token))
	if err != nil {
		return false, err
	}
	form, _ := url.ParseQuery(string(kept)) // It is empty, or was encoded here.
	v.r.PostForm = form
	maps.Copy(v.r.Form, form)
	return len(kept) == 0, nil
}
