package manifest

import (
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// noteRedirectURIs gives the redirect URI of each auth profile that has a new one.
func (p report) noteRedirectURIs() {
	for i, c := range p.result.Changes {
		if c.Kind != toolset.KindAuthProfile || byName[mapping.AuthProfile](p.after, txn.AuthProfile, c.Name).Value.Type != mapping.AuthorizationCode {
			continue
		}
		was := byName[mapping.AuthProfile](p.before, txn.AuthProfile, c.Name).Value
		if uri := p.gw.Accounts().RedirectURL(p.Tenant, c.Name); uri != "" && was.Type != mapping.AuthorizationCode {
			p.result.Changes[i].notef("register this redirect URI with its provider: %s", uri)
		}
	}
}

// warnOfDisconnects warns of each auth profile whose users' connections end, since
// undoing the change does not bring them back.
func (p report) warnOfDisconnects() {
	profiles := map[string]bool{}
	for _, o := range p.changed {
		if o.kind == txn.AuthProfile {
			profiles[o.id] = true
		}
		if o.kind == txn.Target {
			referrers, err := p.before.tx.Referrers(o.id, txn.AuthProfile)
			p.before.ok(err)
			for _, r := range referrers {
				profiles[r.ID] = true
			}
		}
	}
	for _, id := range keysOf(profiles, nil) {
		profile := byID[mapping.AuthProfile](p.before, txn.AuthProfile, id)
		if profile.Value.Type != mapping.AuthorizationCode {
			continue
		}
		deleted := byID[mapping.AuthProfile](p.after, txn.AuthProfile, id).ID == ""
		was, is := byID[map[string]txn.Epoch](p.before, txn.Epochs, id).Value, byID[map[string]txn.Epoch](p.after, txn.Epochs, id).Value
		for _, target := range profile.Value.Targets {
			const text = "Auth profile %q: users' connections to the target %q end%s, and undoing the change does not bring them back."
			switch name := byID[mapping.Target](p.before, txn.Target, target).Name; {
			case deleted, was[target].Server != is[target].Server:
				p.warnf(Disconnects, text, profile.Name, name, "")
			case was[target].URL != is[target].URL:
				p.warnf(Disconnects, text, profile.Name, name, " if it is an MCP server")
			}
		}
	}
}
