package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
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
}

// Filtered reports whether anything but an execution ID narrows the list.
func (l auditList) Filtered() bool {
	return l.Query.Tool+l.Query.Client+l.Query.CorrelationID+l.Query.ApprovalID+string(l.Query.Outcome)+l.Since+l.Until != ""
}

// Outcomes are the choices of the filter.
func (auditList) Outcomes() (names []string) {
	for _, outcome := range payloadlog.Outcomes() {
		names = append(names, string(outcome))
	}
	return names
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

func (v *visit) listRecords() (err error) {
	var problems problem.List
	list := auditList{Since: v.field("since"), Until: v.field("until"), Query: payloadlog.Query{
		ExecutionID: v.field("executionId"), CorrelationID: v.field("correlationId"), ApprovalID: v.field("approvalId"),
		Tool: v.field("tool"), Client: v.field("client"), Outcome: payloadlog.Outcome(v.field("outcome")),
		Since: v.minute("since", &problems), Until: v.minute("until", &problems),
	}}
	list.Records, list.paging, err = newestFirst(v, "audit", func(r auditRow) time.Time { return r.Time },
		func(tenant string, page store.Page) (rows []auditRow, next string, err error) {
			q := list.Query
			q.Tenant, q.After, q.Limit = tenant, page.After, page.Limit
			records, next, err := v.Gateway.Audit(v.ctx(), v.actor, q)
			for _, r := range records {
				r.Request, r.Response = nil, nil
				rows = append(rows, auditRow{Record: r})
			}
			if len(rows) > 0 {
				err = cmp.Or(err, v.addKinds(tenant, rows))
			}
			return rows, next, err
		})
	if err != nil {
		return err
	}
	if list.Sealed, err = v.sealStatus(); err != nil {
		return err
	}
	if len(problems) > 0 {
		list.form, list.Records = v.refused(problems), nil
	}
	return v.render(page{Template: "audit", Title: "Audit log", Status: list.status}, list)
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
	rows := []auditRow{{Record: records[0]}}
	if err := v.addKinds(q.Tenant, rows); err != nil {
		return err
	}
	r := rows[0]
	return v.render(page{Template: "audit-record", Title: "Call of " + r.Tool}, struct {
		auditRow
		Payloads   map[string]*payloadlog.Payload
		Provenance []difference
		Oversees   bool
	}{r, map[string]*payloadlog.Payload{"Request": r.Request, "Response": r.Response}, provenanceOf(r.Response), v.has(access.Security)})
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

// provenanceOf lists the provenance of a result that was captured whole.
func provenanceOf(response *payloadlog.Payload) []difference {
	var result struct {
		Provenance json.RawMessage `json:"provenance"`
	}
	if response == nil || json.Unmarshal([]byte(response.Text), &result) != nil {
		return nil
	}
	return compareJSON(nil, result.Provenance).Rows
}
