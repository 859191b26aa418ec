package web

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
)

func (s *site) routeChanges() {
	s.handle("GET /changes", (*visit).listChanges)
	s.handle("GET /changes/{tenant}/restore", func(v *visit) error { return v.planRestore(form{}) })
	s.handle("POST /changes/{tenant}/restore", (*visit).restore)
}

type changeList struct {
	form
	paging
	Query        toolset.ChangeQuery
	Since, Until string
	Changes      []changeRow
}

// Filtered reports whether anything narrows the list.
func (l changeList) Filtered() bool {
	return string(l.Query.Kind)+l.Query.Name+l.Query.Actor+l.Since+l.Until != ""
}

// Kinds are the choices of the filter.
func (changeList) Kinds() (names []string) {
	for _, kind := range toolset.ChangeKinds() {
		names = append(names, string(kind))
	}
	return names
}

type changeRow struct {
	toolset.Change
	Tenant string
	// Restores are the ways back that the actor is offered.
	Restores []restoreLinks
}

// restoreLinks lead to the plans for restoring something to just before and just after a change. Either may be empty.
type restoreLinks struct{ What, Before, After string }

// Compared returns what the change did.
func (c changeRow) Compared() comparison { return compareChange(c.Change) }

func (v *visit) listChanges() (err error) {
	var problems problem.List
	list := changeList{Since: v.field("since"), Until: v.field("until"), Query: toolset.ChangeQuery{
		Kind: toolset.Kind(v.field("kind")), Name: v.field("name"), Actor: v.field("actor"),
		Since: v.minute("since", &problems), Until: v.minute("until", &problems),
	}}
	if list.Changes, list.paging, err = v.history(list.Query).page(v, "changes"); err != nil {
		return err
	}
	if len(problems) > 0 {
		list.form, list.Changes = v.refused(problems), nil
	}
	return v.render(page{Template: "changes", Title: "Change history", Status: list.status}, list)
}

// history returns the log of the changes that match a query.
func (v *visit) history(filters toolset.ChangeQuery) tenantLog[changeRow] {
	return tenantLog[changeRow]{
		time: func(c changeRow) time.Time { return c.Time },
		read: func(tenant string, from logStart, limit int) (rows []changeRow, next string, err error) {
			admin, q := v.Gateway.Admin(v.actor, tenant), filters
			q.After, q.Limit = from.after, limit
			// The time only finds the start. As a filter, it would hide an earlier change from a replica whose clock is ahead.
			if !from.before.IsZero() {
				start := filters
				start.Until, start.Limit = from.until(q.Until), 1
				first, _, err := admin.FindChanges(v.ctx(), start)
				if len(first) == 0 {
					return nil, "", err
				}
				q.After = txn.CursorFrom(first[0].Revision)
			}
			changes, next, err := admin.FindChanges(v.ctx(), q)
			for _, c := range changes {
				rows = append(rows, changeRow{c, tenant, v.restoresOf(tenant, c)})
			}
			return rows, next, err
		},
	}
}

func (v *visit) restoresOf(tenant string, c toolset.Change) (ways []restoreLinks) {
	plan := func(revision int64, kind toolset.Kind, name string) string {
		query := url.Values{"revision": {strconv.FormatInt(revision, 10)}}
		if kind != "" {
			query["kind"], query["name"] = []string{string(kind)}, []string{name}
		}
		return withQuery(link("changes", tenant, "restore"), query)
	}
	single := slices.Contains(slices.Collect(maps.Values(kindsBySection())), txn.Kind(c.Kind))
	if single && txn.Manages(v.actor, tenant, txn.Kind(c.Kind), c.Name) {
		way := restoreLinks{What: "this " + strings.ReplaceAll(string(c.Kind), "-", " ")}
		if before, existed := jsonMembers(c.Before); existed && len(before) > 0 {
			way.Before = plan(c.Revision-1, c.Kind, jsonAsText(before[".name"]))
		}
		if c.Action != toolset.ActionDelete {
			way.After = plan(c.Revision, c.Kind, c.Name)
		}
		ways = append(ways, way)
	}
	if v.has(access.Admin) && (single || c.Kind == toolset.KindTool || c.Kind == toolset.KindRollback) {
		way := restoreLinks{What: "the whole tenant", After: plan(c.Revision, "", "")}
		if c.Revision > 1 {
			way.Before = plan(c.Revision-1, "", "")
		}
		ways = append(ways, way)
	}
	return ways
}

type restorePlan struct {
	form
	manifest.Restore
	Tenant string
	// Plan is nil if it is refused.
	Plan *plan
}

// restoreAsked reads the query of a plan, or the form that confirms one.
func (v *visit) restoreAsked() manifest.Restore {
	revision, _ := strconv.ParseInt(v.field("revision"), 10, 64) // Zero is refused as no revision.
	return manifest.Restore{Revision: revision, Kind: toolset.Kind(v.field("kind")), Name: v.field("name")}
}

// planRestore shows what a rollback would do now, below the outcome of an earlier try.
func (v *visit) planRestore(tried form) error {
	p := restorePlan{form: tried, Restore: v.restoreAsked(), Tenant: v.tenant()}
	if err := v.actor.Require(access.Publisher, p.Tenant); err != nil {
		return err
	}
	if result, err := manifest.PlanRollback(v.ctx(), v.Gateway, v.actor, p.Tenant, p.Restore); err != nil {
		p.form = v.refused(err)
	} else {
		p.Plan = newPlan(result)
	}
	return v.render(page{Template: "restore", Title: "Restore", Status: p.status}, p)
}

func (v *visit) restore() error {
	to := v.restoreAsked()
	if to.From, _ = strconv.ParseInt(v.field("from"), 10, 64); to.From < 1 {
		return v.planRestore(v.refused(problem.List{{Message: "look at this plan first, and then confirm it"}}))
	}
	_, err := manifest.Rollback(v.ctx(), v.Gateway, v.actor, v.tenant(), to)
	if errors.Is(err, problem.ErrForbidden) {
		return err
	}
	if err != nil {
		return v.planRestore(v.refused(err))
	}
	return v.done(withQuery("changes", url.Values{"tenant": {v.tenant()}}), restored)
}
