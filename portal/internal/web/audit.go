package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/internal/intake"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (s *site) routeAudit() {
	s.handle("GET /audit", (*visit).listRecords)
	s.handle("GET /audit/{tenant}/{id}", (*visit).showRecord)
}

type auditList struct {
	form
	paging
	Query        payloadlog.Query
	Since, Until string
	Records      []auditRow
	Sealed       sealStatus
	// Export is empty while the list is of several tenants.
	Export exportLink
}

// An exportLink downloads what the filters match, from the admin API.
type exportLink struct{ Link, File string }

// exportOf links to the export of the request's one tenant, with the filters of a query.
func (v *visit) exportOf(q payloadlog.Query) exportLink {
	tenant := v.tenant()
	if tenant == "" {
		return exportLink{}
	}
	filters := url.Values{}
	for name, value := range map[string]string{
		"executionId": q.ExecutionID, "correlationId": q.CorrelationID, "approvalId": q.ApprovalID,
		"tool": q.Tool, "toolset": q.Toolset, "client": q.Client, "key": q.Key, "subject": q.Subject,
	} {
		if value != "" {
			filters.Set(name, value)
		}
	}
	for name, t := range map[string]time.Time{"since": q.Since, "until": q.Until} {
		if !t.IsZero() {
			filters.Set(name, t.Format(time.RFC3339))
		}
	}
	for _, outcome := range q.Outcomes {
		filters.Add("outcome", string(outcome))
	}
	return exportLink{withQuery(link("api", "v1", "tenants", tenant, "audit", "export"), filters), tenant + "-audit.ndjson"}
}

// Filtered reports whether anything but an execution ID narrows the list.
func (l auditList) Filtered() bool {
	q := l.Query
	return q.Tool+q.Toolset+q.Client+q.Key+q.Subject+q.CorrelationID+q.ApprovalID+l.Since+l.Until != "" || len(q.Outcomes) > 0
}

// OutcomeField returns the filter by outcome, whose value has each that is ticked on a line.
func (l auditList) OutcomeField() control {
	var ticked []string
	for _, outcome := range l.Query.Outcomes {
		ticked = append(ticked, string(outcome))
	}
	c := l.Field("outcome", "Outcome", strings.Join(ticked, "\n"))
	for _, outcome := range payloadlog.Outcomes() {
		c = c.Option(string(outcome), string(outcome))
	}
	return c
}

type auditRow struct {
	payloadlog.Record
	Kind mapping.Kind
}

// Took returns the call's duration, to a precision that is easy to read.
func (r auditRow) Took() string {
	if r.Outcome == payloadlog.OutcomeUnknown {
		return "—"
	}
	return fmt.Sprintf("%.1f ms", float64(r.Duration)/float64(time.Millisecond))
}

// WasSent returns "Yes" or "No", or "" if the record does not say.
func (r auditRow) WasSent() string {
	if r.Sent == nil {
		return ""
	}
	return either(*r.Sent, "Yes", "No")
}

// ClaimFacts lists the caller's claims, and says which the record lacks.
func (r auditRow) ClaimFacts() (facts []fact) {
	add := func(label string, values []string) {
		if len(values) > 0 {
			facts = append(facts, fact{Label: label, Value: strings.Join(values, ", ")})
		}
	}
	add("Roles", r.Claims.Roles)
	add("Scopes", r.Claims.Scopes)
	add("Groups", r.Claims.Groups)
	for _, name := range slices.Sorted(maps.Keys(r.Claims.Custom)) {
		add("claims."+name, r.Claims.Custom[name])
	}
	add("Left out by the issuer", r.Claims.Omitted)
	add("Not recorded, as secret or too large", r.Claims.Withheld)
	return facts
}

func (v *visit) listRecords() (err error) {
	var problems problem.List
	list := auditList{Since: v.field("since"), Until: v.field("until"), Query: payloadlog.Query{
		ExecutionID: v.field("executionId"), CorrelationID: v.field("correlationId"), ApprovalID: v.field("approvalId"),
		Tool: v.field("tool"), Toolset: v.field("toolset"), Outcomes: intake.Outcomes(v.query["outcome"]),
		Client: v.field("client"), Key: v.field("key"), Subject: v.field("subject"), OmitRequest: true, OmitResponse: true,
		Since: v.minute("since", &problems), Until: v.minute("until", &problems),
	}}
	if list.Records, list.paging, err = v.auditLog(list.Query).page(v, "audit"); err != nil {
		return err
	}
	if list.Sealed, err = v.sealStatus(); err != nil {
		return err
	}
	if len(problems) > 0 {
		list.form, list.Records = v.refused(problems), nil
	} else {
		list.Export = v.exportOf(list.Query)
	}
	return v.render(page{Template: "audit", Title: "Audit log", Status: list.status}, list)
}

// auditLog returns the log of the records that match a query.
func (v *visit) auditLog(filters payloadlog.Query) tenantLog[auditRow] {
	return tenantLog[auditRow]{
		time: func(r auditRow) time.Time { return r.Time },
		read: func(tenant string, from logStart, limit int) (rows []auditRow, next string, err error) {
			q := filters
			q.Tenant, q.Until, q.After, q.Limit = tenant, from.until(q.Until), from.after, limit
			records, next, err := v.Gateway.Audit(v.ctx(), v.actor, q)
			for _, r := range records {
				r.Request, r.Response = nil, nil
				rows = append(rows, auditRow{r, mapping.Kind(r.Kind)})
			}
			if len(rows) > 0 {
				err = cmp.Or(err, v.addKinds(tenant, rows))
			}
			return rows, next, err
		},
	}
}

func (v *visit) showRecord() error {
	q := payloadlog.Query{Tenant: v.tenant(), ExecutionID: v.r.PathValue("id"), Limit: 1}
	records, _, err := v.Gateway.Audit(v.ctx(), v.actor, q)
	if err != nil {
		return err
	}
	if len(records) == 0 {
		return fmt.Errorf("this audit record: %w", problem.ErrNotFound)
	}
	rows := []auditRow{{records[0], mapping.Kind(records[0].Kind)}}
	if err := v.addKinds(q.Tenant, rows); err != nil {
		return err
	}
	r := rows[0]
	return v.render(page{Template: "audit-record", Title: "Call of " + r.Tool}, struct {
		auditRow
		Payloads map[string]*payloadlog.Payload
		Told     []difference
		Oversees bool
	}{r, map[string]*payloadlog.Payload{"Request": r.Request, "Response": r.Response}, provenanceOf(r.Record), v.has(access.Security)})
}

// indented lays JSON out for reading, and leaves other text as it is.
func indented(text string) string {
	const deepest = 24 // Each level adds to every line within it.
	var laidOut bytes.Buffer
	if jsontree.DeeperThan([]byte(text), deepest) || json.Indent(&laidOut, []byte(text), "", "  ") != nil {
		return text
	}
	return laidOut.String()
}

// provenanceOf lists the provenance of a record's result. One that was captured whole has the most to say.
func provenanceOf(r payloadlog.Record) []difference {
	var result struct {
		Provenance json.RawMessage `json:"provenance"`
	}
	if r.Response == nil || json.Unmarshal([]byte(r.Response.Text), &result) != nil || result.Provenance == nil {
		if r.Provenance == (payloadlog.Provenance{}) {
			return nil
		}
		result.Provenance, _ = json.Marshal(r.Provenance) // Any string can be marshalled.
	}
	return compareJSON(nil, result.Provenance).Rows
}
