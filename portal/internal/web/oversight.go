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
	if err == nil {
		err = overseer.SetOffline(v.ctx(), id, v.field("reason"), v.r.PostForm["include"]...)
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

// backToOversight ends an action at the list, with the search that it was made from.
func (v *visit) backToOversight(err error, n notice) error {
	if err != nil {
		return err
	}
	query := url.Values{}
	for _, name := range []string{"tenant", "search"} {
		if value := v.field(name); value != "" {
			query.Set(name, value)
		}
	}
	return v.done((&url.URL{Path: "oversight", RawQuery: query.Encode()}).String(), n)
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
	book, err := v.policyBook()
	if err != nil {
		return err
	}
	return v.render(page{Template: "oversight", Title: "Tool Oversight"}, struct {
		paging
		Search  string
		Tools   []oversight.Tool
		Rowless []rowlessQuarantine
		Book    policyBook
	}{v.pagingOf("oversight", next), q.Search, tools, rowless, book})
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
		overseer := v.Gateway.Oversight(v.actor, tenant)
		quarantines, err := overseer.Quarantines(v.ctx())
		if err != nil {
			return nil, err
		}
		if len(quarantines) == 0 {
			continue
		}
		tools, _, err := overseer.Tools(v.ctx(), oversight.Query{})
		if err != nil {
			return nil, err
		}
		for _, q := range quarantines {
			if len(q.Tools) > 0 && !slices.ContainsFunc(tools, func(t oversight.Tool) bool { return slices.Contains(q.Tools, t.ID) }) {
				rowless = append(rowless, rowlessQuarantine{q, tenant})
			}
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
	// Peers are the tools that reach the same operation and are online, and Included the IDs of the ticked ones.
	Peers    []oversight.Tool
	Included []string
}

type shownQuarantine struct {
	oversight.Quarantine
	// Others are the other tools that it lists.
	Others []oversight.Tool
}

// showOverseen shows a tool, and why an action on it was refused, if one was.
func (v *visit) showOverseen(f form) error {
	id := v.r.PathValue("id")
	tools, _, err := v.overseer().Tools(v.ctx(), oversight.Query{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(tools, func(t oversight.Tool) bool { return t.ID == id })
	if i < 0 {
		return fmt.Errorf("this tool: %w", problem.ErrNotFound)
	}
	peers, err := v.overseer().Peers(v.ctx(), id)
	if err != nil {
		return err
	}
	shown := overseenTool{form: f, Tool: tools[i], Link: link("oversight", tools[i].Tenant, id), Reason: v.r.PostFormValue("reason")}
	if shown.Book, err = v.policyBook(); err != nil {
		return err
	}
	shown.Peers, shown.Included = slices.DeleteFunc(peers, func(t oversight.Tool) bool { return t.Quarantined }), v.r.PostForm["include"]
	if q := shown.Quarantine; q != nil && q.Caught == "" {
		shown.Amended, shown.Reason = q, cmp.Or(shown.Reason, q.Reason)
	}
	covering, err := v.overseer().Covering(v.ctx(), id)
	if err != nil {
		return err
	}
	for _, q := range covering {
		others := slices.DeleteFunc(slices.Clone(tools), func(t oversight.Tool) bool { return t.ID == id || !slices.Contains(q.Tools, t.ID) })
		shown.Covering = append(shown.Covering, shownQuarantine{q, others})
	}
	return v.render(page{Template: "overseen-tool", Title: shown.Name, Status: f.status, Unknown: shown.Unknown}, shown)
}
