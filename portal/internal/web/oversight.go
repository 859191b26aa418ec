package web

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

func (s *site) routeOversight() {
	const one = "/oversight/{tenant}/{id}"
	s.handle("GET /oversight", (*visit).listOverseen)
	s.handle("GET "+one, func(v *visit) error { return v.showOverseen(form{}) })
	s.handle("POST "+one+"/offline", (*visit).setOffline)
	s.handle("POST "+one+"/online", (*visit).setOnline)
	s.handle("POST "+one+"/clear", func(v *visit) error {
		return v.backToOversight(v.overseer().ClearOrphan(v.ctx(), v.r.PathValue("id")), cleared)
	})
}

func (v *visit) overseer() *oversight.Admin {
	return v.Gateway.Oversight(v.actor, cmp.Or(v.tenant(), access.All))
}

// atQuarantine returns the overseer of the quarantine that a form names, as its page showed it.
func (v *visit) atQuarantine() (*oversight.Admin, error) {
	if v.field("quarantine") == "" {
		return v.overseer(), nil
	}
	version, err := v.openedAt()
	return v.overseer().At(v.field("quarantine"), version), err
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
		return v.showOverseen(v.refused(err))
	}
	return v.done(link("oversight", v.tenant(), id), offline)
}

func (v *visit) setOnline() error {
	id := v.r.PathValue("id")
	overseer, err := v.atQuarantine()
	if err == nil {
		err = overseer.SetOnline(v.ctx(), id)
	}
	if err != nil {
		if shown := v.showOverseen(v.refused(err)); !errors.Is(shown, problem.ErrNotFound) {
			return shown
		}
		return err // The row has been cleared.
	}
	left, err := overseer.Covering(v.ctx(), id)
	if len(left) > 0 {
		return v.done(link("oversight", v.tenant(), id), lifted)
	}
	if errors.Is(err, problem.ErrNotFound) {
		err = nil
	}
	return v.backToOversight(err, online)
}

// backToOversight ends an action at the page of the list that it was taken on.
func (v *visit) backToOversight(err error, n notice) error {
	if err != nil {
		return err
	}
	return v.done(v.samePage("oversight"), n)
}

func (v *visit) listOverseen() error {
	q := oversight.Query{Search: v.field("search"), After: v.field("after"), Limit: rowsPerPage}
	tools, next, err := v.overseer().Tools(v.ctx(), q)
	if err != nil {
		return err
	}
	rowless, err := v.rowlessQuarantines()
	if err != nil {
		return err
	}
	w := v.window("rowless", "oversight", objectsPerPage).over(len(rowless), func(i int) string {
		return strings.Join(rowless[i].Operations, " ") + " " + rowless[i].Reason
	})
	return v.render(page{Template: "oversight", Title: "Tool Oversight"}, struct {
		paging
		After   string
		Tools   []oversight.Tool
		Rowless []rowlessQuarantine
		Window  window
		Book    policyBook
	}{v.pagingOf("oversight", next), q.After, tools, within(w, rowless), w, v.policyBook()})
}

// A rowlessQuarantine has outlived its tools' rows, so no tool's page can lift it.
type rowlessQuarantine struct {
	oversight.Quarantine
	Tenant string
}

func (v *visit) rowlessQuarantines() (rowless []rowlessQuarantine, err error) {
	tenants, err := v.tenants()
	if err != nil {
		return nil, err
	}
	for _, tenant := range tenants {
		quarantines, err := v.Gateway.Oversight(v.actor, tenant).Cleared(v.ctx())
		if err != nil {
			return nil, err
		}
		for _, q := range quarantines {
			rowless = append(rowless, rowlessQuarantine{q, tenant})
		}
	}
	return rowless, nil
}

type overseenTool struct {
	form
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
func (v *visit) showOverseen(f form) error {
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
		form: f, Tool: tools[0], Link: link("oversight", v.tenant(), id), Reason: v.r.PostFormValue("reason"), Book: v.policyBook(),
		Peers: peers[:min(len(peers), objectsPerPage)], Online: len(peers), Included: v.r.PostForm["include"],
	}
	if q := shown.Quarantine; q != nil && q.Caught == "" {
		shown.Amended, shown.Reason = q, cmp.Or(shown.Reason, q.Reason)
	}
	covering, err := v.overseer().Covering(v.ctx(), id)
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
	return v.render(page{Template: "overseen-tool", Title: shown.Name, Status: f.status, Unknown: shown.Unknown}, shown)
}
