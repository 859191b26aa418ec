package web

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A credentialForm never has a secret's value, not even one that was just refused.
type credentialForm struct {
	*guide
	Settings []setting
	// ValueStored reports that the submitted value is, though the profile is not.
	ValueStored bool
	// Described reports that the type is the description's.
	Described bool
	// Unavailable says why no value can be stored.
	Unavailable error
	Warnings    []secretWarning
}

func (v *visit) setCredential(g *guide) error {
	f, p := credentialForm{guide: g, Unavailable: v.admin().Secrets().Available(), Warnings: v.secretWarnings(g.Profile)}, g.Profile
	if p.Version == 0 {
		route, err := v.describedRoute(g)
		if err != nil {
			return err
		}
		if g.Toolset.Version == 0 || g.Mending != "" { // Otherwise "None" has been chosen.
			p, f.Described = route.Auth, route.Auth.Type != ""
		}
		p.Name, p.Targets = g.Name, []string{g.Name}
		p.Secret = strings.Join(append(strings.FieldsFunc(strings.ToLower(g.Name), func(r rune) bool { return r == '_' || r == '-' }), "secret"), "-")
	}
	var err error
	if f.Settings, err = v.credentialSettings(&p); err != nil {
		return err
	}
	if v.submitted() {
		if v.saveStep(g, v.readCredential(&f, &p), v.credentialChange(g, &p)) {
			return v.redirect(g.After())
		}
	}
	return v.renderStep(g, "catalog.js", f)
}

// credentialSettings are the first card of a profile's form, with the choice of none.
func (v *visit) credentialSettings(p *mapping.AuthProfile) ([]setting, error) {
	chosen := string(p.Type)
	settings, err := authProfileSettings(v, p)
	if err != nil {
		return nil, err
	}
	kind := &settings[0]
	kind.Options = slices.DeleteFunc(kind.Options, func(o option) bool { return o.Value == string(mapping.MutualTLS) && o.Value != chosen })
	kind.Options, kind.Value = slices.Insert(kind.Options, 0, option{"", "None"}), chosen
	settings = settings[:slices.IndexFunc(settings, func(s setting) bool { return s.Group != "" })]

	at := slices.IndexFunc(settings, func(s setting) bool { return s.Name == "secret" })
	settings[at] = settings[at].hint("What the gateway knows it by. Profiles hold no values.")
	if v.admin().Secrets().Available() == nil {
		value := textSetting("value", "Token, key or password", new("")).
			hint("It is stored encrypted, and nobody can read it again. Leave this empty if the gateway has the secret already.")
		value.Kind, value.For = "password", settings[at].For
		settings = slices.Insert(settings, at, value)
	}
	return settings, nil
}

// readCredential fills the profile from the form, and stores any value that was typed.
func (v *visit) readCredential(f *credentialForm, p *mapping.AuthProfile) error {
	value, err := "", cmp.Or(v.unchangedSinceOpened(p.Version), v.fill(f.Settings))
	for i, s := range f.Settings {
		if s.Name == "value" && s.appliesTo(v.field("type")) {
			value = v.r.PostFormValue("value")
		}
		if s.Name == "value" || s.Name == "secret" && names.Secret(s.Value) != nil { // That may be a value too.
			f.Settings[i].Value = ""
		}
	}
	if err != nil || v.field("type") == "" {
		return err
	}
	if err = p.Validate(); err == nil && value != "" {
		err = v.storeSecret(f.guide, p.Secret, value)
		f.ValueStored = err == nil
	}
	return err
}

// credentialChange saves the profile and gives it to the toolset, or takes it away and deletes it.
func (v *visit) credentialChange(g *guide, p *mapping.AuthProfile) func(*toolset.Admin) error {
	none := v.field("type") == ""
	return func(a *toolset.Admin) (err error) {
		if !none {
			err = putting(v, (*toolset.Admin).AuthProfiles, p)(a)
		}
		if b := g.binding(); err == nil && b != nil && (!none || b.Auth == g.Name) {
			b.Auth = either(none, "", g.Name)
			_, err = a.Toolsets().Update(v.ctx(), g.Name, g.Toolset)
		}
		if err == nil && none && p.Version != 0 {
			err = a.AuthProfiles().Delete(v.ctx(), g.Name, p.Version)
		}
		return err
	}
}

// storeSecret replaces no value but that of the guide's own profile, since it cannot be had back.
func (v *visit) storeSecret(g *guide, name, value string) error {
	secrets := v.admin().Secrets()
	switch _, err := secrets.Get(v.ctx(), name); {
	case err == nil && g.Profile.Secret != name:
		return problem.List{{Path: "value", Message: "a secret of that name has a value already; leave this empty to use it, or choose another name"}}
	case err != nil && !errors.Is(err, problem.ErrNotFound):
		return err
	}
	_, err := secrets.Set(v.ctx(), name, value)
	return err
}
