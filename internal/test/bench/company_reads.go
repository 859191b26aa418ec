package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/test/company"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A listing is a page of a list.
type listing[T any] struct {
	Items []T
	Next  string
}

// A list is one of the admin API's.
type list struct {
	role access.Role
	path string
	// perPercent is how many items it has at least, for each percent of the company's size.
	// If it is zero, the list has at least fixed items at any size.
	perPercent, fixed int
}

func pages() (tasks []task) {
	for _, l := range []list{
		{path: "targets", perPercent: 2},
		{path: "auth-profiles", perPercent: 2},
		{path: "policies", perPercent: 1},
		{path: "mappings", perPercent: 2},
		{path: "by-mapping", perPercent: 2},
		{path: "clients", perPercent: 10},
		{path: "toolsets", perPercent: 5},
		{path: "toolsets/" + company.Toolset(2) + "/tools", fixed: company.ToolsPerToolset},
		{path: "clients/" + company.Client(5) + "/keys", fixed: company.KeysPerClient},
		{path: "oversight/tools", perPercent: 120},
		{path: "changes", perPercent: 500},
		{path: "changes", role: access.Viewer, perPercent: 20},
		{path: "audit", fixed: 100},
	} {
		name := "GET " + l.path
		if l.role != "" {
			name += " as a " + string(l.role)
		}
		tasks = append(tasks,
			asking(name, func(s *site, _ int) request { return l.page(s, "") }),
			task{name + ", a late page", func(ctx context.Context, s *site, _ int) (_ action, err error) {
				if _, found := s.cursors[name]; !found {
					s.cursors[name], err = l.lateCursor(ctx, s)
				}
				return s.action(l.page(s, s.cursors[name])), err
			}})
	}
	return append(tasks, asking("GET oversight/tools, searching", func(s *site, _ int) request {
		return request{route: api(measured, "GET oversight/tools?search=%s", spareTool()), check: contains(s.ids[measured][spareTool()])}
	}))
}

// limit returns the default length of a page, or as much as the small tenant can fill.
func (l list) limit(s *site) int { return min(l.fixed+l.perPercent*s.smallPercent, 100) }

// page returns a request for a page, which must be full.
func (l list) page(s *site, after string) request {
	query := url.Values{"limit": {fmt.Sprint(l.limit(s))}}
	if after != "" {
		query.Set("after", after)
	}
	return request{role: l.role, route: api(measured, "GET %s?%s", l.path, query.Encode()), check: func(body []byte) error {
		var page listing[json.RawMessage]
		if err := json.Unmarshal(body, &page); err != nil || len(page.Items) == l.limit(s) {
			return err
		}
		return fmt.Errorf("it has %d items, and should have %d", len(page.Items), l.limit(s))
	}}
}

// lateCursor returns that of the list's last full page, or of its hundredth.
func (l list) lateCursor(ctx context.Context, s *site) (late string, err error) {
	after := ""
	for range 100 {
		var page listing[json.RawMessage]
		r := l.page(s, after)
		r.check = into(&page)
		if err = s.do(ctx, r); len(page.Items) == l.limit(s) {
			late = after
		}
		if after = page.Next; after == "" {
			break
		}
	}
	return late, err
}

// screens has each page of the Portal that a link leads to, with a text that it must show.
func screens() (tasks []task) {
	mapping, toolset, client, tool := company.Mapping(0), company.Toolset(2), company.Client(5), spareTool()
	for _, screen := range [][2]string{
		{"toolsets", toolset},
		{"toolsets?view=mappings", toolset},
		{"toolsets?search=" + toolset, toolset},
		{"toolsets/new", "New toolset"},
		{"toolsets/{tenant}/" + toolset, company.Tool(2, 0)},
		{"toolsets/{tenant}/" + toolset + "/edit", mapping},
		{"mappings", mapping},
		{"mappings/new", "OpenAPI"},
		{"mappings/{tenant}/" + mapping, "list_account"},
		{"mappings/{tenant}/" + mapping + "/endpoint?key=get_account", "upd_ts"},
		{"mappings/{tenant}/" + mapping + "/republish", mapping},
		{"targets", mapping},
		{"targets/{tenant}/" + mapping, mapping},
		{"auth-profiles", mapping},
		{"auth-profiles/{tenant}/" + mapping, mapping},
		{"policies", company.Policy(0)},
		{"policies/{tenant}/" + company.Policy(0), company.Policy(0)},
		{"clients", client},
		{"clients?search=" + client, client},
		{"clients/{tenant}/" + client, "user00"},
		{"clients/{tenant}/" + client + "/edit", client},
		{"clients/{tenant}/" + client + "/keys/new", client},
		{"oversight", "Take offline"},
		{"oversight?search=" + tool, tool},
		{"oversight/{tenant}/{tool}", tool},
		{"view-as", "View as"},
		{"view-as?client=" + client, toolset},
		{"audit", "team0"},
		{"audit/{tenant}/{record}", "team0"},
		{"changes", "bench"},
	} {
		tasks = append(tasks, asking("/"+screen[0], func(s *site, _ int) request {
			path, query, _ := strings.Cut(screen[0], "?")
			path = strings.NewReplacer("{tenant}", s.company.Tenant, "{tool}", s.ids[measured][tool], "{record}", executionID(0)).Replace(path)
			return request{route: "GET /admin/" + path + "?tenant=" + s.company.Tenant + "&" + query, check: contains(screen[1])}
		}))
	}
	return tasks
}

// auditFilters ask for old records, rare ones and none at all, which a scan from the newest would be slow to find.
func auditFilters() (tasks []task) {
	type record = payloadlog.Record
	tool, client := company.Tool(0, 2), company.Client(0)
	until := firstRecord().Add(1000 * betweenRecords)
	for _, f := range []struct {
		role  access.Role
		query string
		// matches is nil if no record does.
		matches func(record) bool
	}{
		{query: "executionId=" + executionID(7), matches: func(r record) bool { return r.ExecutionID == executionID(7) }},
		{query: "correlationId=request-7", matches: func(r record) bool { return r.CorrelationID == "request-7" }},
		{query: "tool=" + tool, matches: func(r record) bool { return r.Tool == tool }},
		{query: "tool={id}", matches: func(r record) bool { return r.Tool == tool }},
		{query: "client=" + company.Client(3), matches: func(r record) bool { return r.Client == company.Client(3) }},
		{query: "client=nobody"},
		{query: "outcome=" + string(rareOutcome), matches: func(r record) bool { return r.Outcome == rareOutcome }},
		{query: "outcome=" + string(payloadlog.OutcomeUnknown)},
		{query: "until=" + until.Format(time.RFC3339), matches: func(r record) bool { return r.Time.Before(until) }},
		{query: "tool=" + tool + "&client=" + client, matches: func(r record) bool { return r.Tool == tool && r.Client == client }},
		{query: "tool=" + tool + "&client=" + company.Client(5)},
		{query: "client=" + client + "&outcome=" + string(payloadlog.OutcomeUnknown)},
		{role: access.Publisher, matches: func(r record) bool { return strings.HasPrefix(r.Tool, company.Toolset(0)) }},
		{role: access.Publisher, query: "outcome=" + string(payloadlog.OutcomeUnknown)},
	} {
		name := "GET audit?" + f.query
		if f.role != "" {
			name += " as a " + string(f.role)
		}
		tasks = append(tasks, asking(name, func(s *site, _ int) request {
			query := strings.ReplaceAll(f.query, "{id}", s.ids[measured][tool])
			return request{role: f.role, route: api(measured, "GET audit?%s", query), check: allMatch(f.matches)}
		}))
	}
	return tasks
}

func allMatch(matches func(payloadlog.Record) bool) func([]byte) error {
	return func(body []byte) error {
		var page listing[payloadlog.Record]
		if err := json.Unmarshal(body, &page); err != nil {
			return err
		}
		if (len(page.Items) == 0) != (matches == nil) {
			return fmt.Errorf("it has %d records", len(page.Items))
		}
		for _, r := range page.Items {
			if !matches(r) {
				return fmt.Errorf("record %s does not match", r.ExecutionID)
			}
		}
		return nil
	}
}
