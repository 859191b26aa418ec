package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/oversight"
	"github.com/mcpgov/mcpgov/registry/access"
)

func (s *site) routeOversight() {
	const one = "/oversight/{tenant}/{id}"
	s.handle("GET /oversight", func(v *visit) error { return v.listOverseen(attempt{}) })
	s.handle("POST /oversight/clear", (*visit).clearTicked)
	s.handle("POST /oversight/clear-all", (*visit).clearAll)
	s.handle("GET "+one, func(v *visit) error { return v.showOverseen(attempt{}) })
	s.handle("POST "+one+"/offline", (*visit).setOffline)
	s.handle("POST "+one+"/online", (*visit).setOnline)
	s.handle("POST "+one+"/clear", func(v *visit) error {
		_, err := v.overseer().ClearOrphans(v.ctx(), v.r.PathValue("id"))
		return v.backToOversight(err, cleared)
	})
}

func (v *visit) overseer() *oversight.Admin {
	return v.Gateway.Oversight(v.actor, cmp.Or(v.tenant(), access.All))
}

// An attempt is the outcome of a form that acts in one tenant after another, and so may stop halfway.
type attempt struct {
	form
	// Done says what was changed before it stopped. It is empty if nothing was.
	Done string
}

// oversightPage returns the link to the page of the list that the request is from, below a path.
func (v *visit) oversightPage(path string) string {
	return v.samePage(path, "state", "rowless-search", "rowless-from")
}

// backToOversight ends an action at the page of the list that it was taken on.
func (v *visit) backToOversight(err error, n notice) error {
	if err != nil {
		return err
	}
	return v.done(v.oversightPage("oversight"), n)
}

type overseenList struct {
	attempt
	paging
	State oversight.State
	// Here is the query that brings an action back to this page.
	Here    string
	Tools   []oversight.Tool
	Rowless []rowlessQuarantine
	Window  window
	Book    policyBook
}

// States are the choices of the filter.
func (overseenList) States() (choices []option) {
	for _, s := range oversight.States() {
		choices = append(choices, option{string(s), sentence(strings.ReplaceAll(string(s), "-", " "))})
	}
	return choices
}

// HasOrphans reports whether the page has a row that can be cleared.
func (l overseenList) HasOrphans() bool {
	return slices.ContainsFunc(l.Tools, func(t oversight.Tool) bool { return t.Orphan })
}

func (v *visit) listOverseen(tried attempt) error {
	list := overseenList{attempt: tried, State: oversight.State(v.field("state")), Here: v.oversightPage(""), Book: v.policyBook()}
	tools, next, err := v.overseer().Tools(v.ctx(), oversight.Query{Search: v.field("search"), State: list.State, After: v.field("after"), Limit: rowsPerPage})
	if err != nil {
		return err
	}
	rowless, err := v.rowlessQuarantines()
	if err != nil {
		return err
	}
	list.Window = v.window("rowless", "oversight", objectsPerPage).over(len(rowless), func(i int) string {
		return strings.Join(rowless[i].Operations, " ") + " " + rowless[i].Reason
	})
	list.paging, list.Tools, list.Rowless = v.pagingOf("oversight", next), tools, within(list.Window, rowless)
	return v.render(page{Template: "oversight", Title: "Tool Oversight", Status: tried.status}, list)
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
		quarantines, err := v.Gateway.Oversight(v.actor, tenant).QuarantinesWithoutTools(v.ctx())
		if err != nil {
			return nil, err
		}
		for _, q := range quarantines {
			rowless = append(rowless, rowlessQuarantine{q, tenant})
		}
	}
	return rowless, nil
}
