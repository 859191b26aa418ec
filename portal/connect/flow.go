package connect

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/account"
)

// link has the holder prove themselves, shows what would be connected, and sends them to the provider.
func (v *visit) link(id string) error {
	link, err := v.accounts.Link(v.r.Context(), id)
	if err != nil {
		return err
	}
	self := v.linkPath(id)
	holder, err := v.identify(link.Tenant, link.HeldBy)
	switch {
	case err != nil:
		return v.askProof(self, link.Holder, err)
	case v.r.Method != http.MethodPost:
		return v.render(page{Template: "consent", Title: "Connect your " + link.Service + " account", Self: self, Leaves: true}, struct {
			account.Link
			Accounts string
		}{link, v.accountsPath(link.Tenant)})
	case v.r.PostForm.Has("key"): // They have yet to see what they would agree to.
		return v.redirect(self)
	}
	authorization, err := v.accounts.Begin(v.r.Context(), id, holder.Caller)
	if err != nil {
		v.retry = self
		return err
	}
	provider, err := url.Parse(authorization.URL)
	if err != nil {
		return account.ErrProvider
	}
	kept := url.Values{"binding": {authorization.Binding}, "link": {id}}
	v.setCookie(bindingCookie(provider.Query()), kept.Encode(), time.Until(authorization.ExpiresAt))
	return v.redirect(authorization.URL)
}

// bindingCookie is named after an authorization's state, so that one browser can have several under way.
func bindingCookie(query url.Values) string {
	digest := sha256.Sum256([]byte(query.Get("state")))
	return fmt.Sprintf("%s_%x", sessionCookie, digest[:8])
}

// callback takes the provider's answer. A success leads on, so that a reload does not present it again.
func (v *visit) callback(tenant, profile string) error {
	query := v.r.URL.Query()
	kept, _ := url.ParseQuery(v.cookie(bindingCookie(query))) // What cannot be read is no binding.
	connection, err := v.accounts.Finish(v.r.Context(), tenant, profile, query, kept.Get("binding"))
	if err != nil {
		// A second press of the button replaces an authorization, so its link may be good although it has expired.
		if _, gone := v.accounts.Link(v.r.Context(), kept.Get("link")); gone == nil {
			v.retry = v.linkPath(kept.Get("link"))
		}
		return err
	}
	v.setCookie(bindingCookie(query), "", -time.Second)
	return v.redirect(v.accountsPath(connection.Tenant) + "?done=connected")
}

// ownAccounts lists the visitor's connections, and ends one of them or the visitor's session.
func (v *visit) ownAccounts(tenant string) error {
	self := v.accountsPath(tenant)
	if v.r.PostForm.Has("leave") {
		v.setCookie(sessionCookie, "", -time.Second)
		return v.redirect(self)
	}
	user, err := v.identify(tenant, func(c access.Caller) bool { return account.HolderOf(c) != account.Holder{} })
	switch {
	case err != nil:
		return v.askProof(self, account.Holder{}, err)
	case v.r.PostForm.Has("disconnect"):
		// After a second submit, it is just as gone.
		if err := v.accounts.Disconnect(v.r.Context(), user.Caller, v.r.PostForm.Get("disconnect")); err != nil && !errors.Is(err, problem.ErrNotFound) {
			return err
		}
		return v.redirect(self + "?done=disconnected")
	case v.r.Method == http.MethodPost:
		return v.redirect(self)
	}
	connections, err := v.accounts.List(v.r.Context(), user.Caller)
	if err != nil {
		return v.askProof(self, account.Holder{}, err)
	}
	return v.render(page{Template: "accounts", Title: "Your connected accounts", Self: self}, struct {
		Connections []account.Connection
		Presented   bool
		Asks        string
	}{connections, user.presented, v.asks(account.Holder{})})
}
