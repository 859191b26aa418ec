package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// atQuarantine returns the overseer of the quarantine that a form names, as its page showed it.
func (v *visit) atQuarantine() (*oversight.Admin, error) {
	if v.field("quarantine") == "" {
		return v.overseer(), nil
	}
	version, err := v.openedAt()
	return v.overseer().ForQuarantine(v.field("quarantine"), version), err
}

func (v *visit) setOffline() error {
	id := v.r.PathValue("id")
	overseer, err := v.atQuarantine()
	var peers []string
	if err == nil {
		peers, err = v.includedPeers(id)
	}
	if err == nil {
		err = overseer.SetOffline(v.ctx(), id, v.field("reason"), peers...)
	}
	if err != nil {
		return v.showOverseen(attempt{form: v.refused(err)})
	}
	if err := v.setOfflineElsewhere(id); err != nil {
		return v.showOverseen(attempt{v.refused(err), "The tool is offline, but not in every other tenant that you ticked. Those that remain are below."})
	}
	return v.done(link("oversight", v.tenant(), id), offline)
}

// setOfflineElsewhere quarantines a tool's operation in the other tenants that the form names. One that fails stops no other.
func (v *visit) setOfflineElsewhere(id string) (failed error) {
	ticked := v.r.PostForm["elsewhere"]
	if len(ticked) == 0 {
		return nil
	}
	tenants, err := v.elsewhere(id)
	for _, other := range tenants.Online {
		if slices.Contains(ticked, other.Tenant) || slices.Contains(ticked, access.All) {
			err := v.Gateway.Oversight(v.actor, other.Tenant).SetOffline(v.ctx(), other.ids[0], v.field("reason"), other.ids[1:]...)
			failed = cmp.Or(failed, err)
		}
	}
	return cmp.Or(err, failed)
}

// otherTenants are those of the actor's in which a tool's operation is published too.
type otherTenants struct {
	// Online have a tool of it that is online. In the Offline ones, all are in quarantine.
	Online  []reachingTenant
	Offline []string
}

// A reachingTenant has these tools of an operation online.
type reachingTenant struct {
	Tenant     string
	Tools, ids []string
}

func (v *visit) elsewhere(id string) (o otherTenants, _ error) {
	tools, err := v.overseer().PeersInOtherTenants(v.ctx(), id)
	var online reachingTenant
	for i, t := range tools {
		if !t.Quarantined {
			online = reachingTenant{t.Tenant, append(online.Tools, t.Name), append(online.ids, t.ID)}
		}
		switch {
		case i+1 < len(tools) && tools[i+1].Tenant == t.Tenant: // The tenant has more.
		case online.Tenant == "":
			o.Offline = append(o.Offline, t.Tenant)
		default:
			o.Online, online = append(o.Online, online), reachingTenant{}
		}
	}
	return o, err
}

// OnlineNames returns the names of the tenants that are Online.
func (o otherTenants) OnlineNames() (names []string) {
	for _, t := range o.Online {
		names = append(names, t.Tenant)
	}
	return names
}

// FirstOnline returns those that can be ticked one by one.
func (o otherTenants) FirstOnline() []reachingTenant {
	return o.Online[:min(len(o.Online), objectsPerPage)]
}

func (v *visit) setOnline() error {
	id := v.r.PathValue("id")
	overseer, err := v.atQuarantine()
	if err == nil {
		err = overseer.SetOnline(v.ctx(), id)
	}
	if err != nil {
		if shown := v.showOverseen(attempt{form: v.refused(err)}); !errors.Is(shown, problem.ErrNotFound) {
			return shown
		}
		return err // The row has been cleared.
	}
	left, err := overseer.QuarantinesOf(v.ctx(), id)
	if len(left) > 0 {
		return v.done(link("oversight", v.tenant(), id), lifted)
	}
	if errors.Is(err, problem.ErrNotFound) {
		err = nil
	}
	return v.backToOversight(err, online)
}

type overseenTool struct {
	attempt
	oversight.Tool
	Link, Reason string
	Book         policyBook
	Covering     []shownQuarantine
	// Amended is the quarantine that the form adds to, or nil if it makes one.
	Amended *oversight.Quarantine
	// Peers are the first tools that reach the same operation and are online, and Online counts them all.
	Peers  []oversight.Tool
	Online int
	// Included are the IDs of the ticked ones, or everyPeer.
	Included []string
	// Elsewhere has the same operation too, and Ticked are those of its tenants that are, or [access.All].
	Elsewhere otherTenants
	Ticked    []string
}

// EverywhereLink leads to the tools of the same operation in all tenants.
func (t overseenTool) EverywhereLink() string {
	return withQuery("oversight", url.Values{"search": {t.Operation}})
}

// everyPeer stands for all peers that are online, listed or not.
const everyPeer = "all"

type shownQuarantine struct {
	oversight.Quarantine
	// Others are the first of the other tools that it lists, and More counts the rest.
	Others []oversight.Tool
	More   int
}

// onlinePeers returns the tools that reach the same operation as one, and are online.
func (v *visit) onlinePeers(id string) ([]oversight.Tool, error) {
	peers, err := v.overseer().Peers(v.ctx(), id)
	return slices.DeleteFunc(peers, func(t oversight.Tool) bool { return t.Quarantined }), err
}

// includedPeers returns the IDs of the tools that the form sets offline with one.
func (v *visit) includedPeers(id string) (ids []string, err error) {
	if ticked := v.r.PostForm["include"]; !slices.Contains(ticked, everyPeer) {
		return ticked, nil
	}
	peers, err := v.onlinePeers(id)
	for _, t := range peers {
		ids = append(ids, t.ID)
	}
	return ids, err
}

// showOverseen shows a tool, and why an action on it was refused, if one was.
func (v *visit) showOverseen(tried attempt) error {
	id := v.r.PathValue("id")
	tools, err := v.overseer().Lookup(v.ctx(), id)
	if err != nil {
		return err
	}
	if len(tools) == 0 {
		return fmt.Errorf("this tool: %w", problem.ErrNotFound)
	}
	peers, err := v.onlinePeers(id)
	if err != nil {
		return err
	}
	shown := overseenTool{
		attempt: tried, Tool: tools[0], Link: link("oversight", v.tenant(), id), Reason: v.r.PostFormValue("reason"), Book: v.policyBook(),
		Peers: peers[:min(len(peers), objectsPerPage)], Online: len(peers), Included: v.r.PostForm["include"], Ticked: v.r.PostForm["elsewhere"],
	}
	if shown.Elsewhere, err = v.elsewhere(id); err != nil {
		return err
	}
	if q := shown.Quarantine; q != nil && q.Caught == "" {
		shown.Amended, shown.Reason = q, cmp.Or(shown.Reason, q.Reason)
	}
	covering, err := v.overseer().QuarantinesOf(v.ctx(), id)
	if err != nil {
		return err
	}
	for _, q := range covering {
		ids := slices.DeleteFunc(slices.Clone(q.Tools), func(other string) bool { return other == id })
		first := ids[:min(len(ids), objectsPerPage)]
		others, err := v.overseer().Lookup(v.ctx(), first...)
		if err != nil {
			return err
		}
		shown.Covering = append(shown.Covering, shownQuarantine{q, others, len(ids) - len(first)})
	}
	return v.render(page{Template: "overseen-tool", Title: shown.Name, Status: tried.status, Unknown: shown.Unknown}, shown)
}
