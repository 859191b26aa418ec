package rollup

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/usage"
	"github.com/mcpgov/mcpgov/registry/access"
)

// pageRecords is how many records are in memory at once.
const pageRecords = 500

// count adds the next writes to a head.
func (c *Counter) count(ctx context.Context, tenant string, h *head, latest int64) error {
	writes, err := c.audit.Writes(ctx, tenant, h.position, c.stepWrites)
	if err != nil {
		return err
	}
	if len(writes) == 0 {
		h.position, h.lost = latest, time.Now().UnixMicro()
		return nil
	}
	scope := txn.Scope{Store: c.config, Tenant: tenant, Actor: access.Actor{Name: "usage", Tenant: tenant, Roles: []access.Role{access.Viewer}}}
	clients, err := txn.Read(ctx, scope, access.Viewer, (*txn.Tx).ClientNames)
	if err != nil {
		return err
	}
	source := recordSource{audit: c.audit, query: payloadlog.Query{Tenant: tenant, OmitRequest: true, OmitResponse: true}}
	for page := range slices.Chunk(writes, pageRecords) {
		records, err := source.read(ctx, page)
		if err != nil {
			return err
		}
		for _, w := range page {
			r := records[w.ExecutionID]
			if r == nil || w.Position != h.position+1 {
				h.lost = max(h.lost, w.Time.UnixMicro())
			}
			if h.position = w.Position; r != nil {
				h.count(w, r, cmp.Or(clients.Of(r.Client, r.Revision).ID, r.Client))
			}
		}
	}
	return nil
}

// count adds a write to a row of each table.
func (h *head) count(w payloadlog.Write, r *payloadlog.Record, clientID string) {
	t, start := tallyOf(w, r), hour.floor(r.Time)
	h.first, h.last = min(cmp.Or(h.first, t.last), t.last), max(h.last, t.last)
	h.add(bucket{publishers, hour, start}, row{publisher: r.PublisherID}, &t)

	tool := row{publisher: r.PublisherID}
	tool.id, t.name = toolOf(r)
	h.add(bucket{tools, hour, start}, tool, &t)

	t.name, t.keyName = r.Client, r.KeyName
	h.add(bucket{callers, hour, start}, row{r.PublisherID, clientID, r.KeyID}, &t)
}

// toolOf returns the tool that a record counts for. One with no UUID has its name for
// an ID. The names that callers make up are all one, or they could add rows without end.
func toolOf(r *payloadlog.Record) (id, name string) {
	switch {
	case isOwnTool(r.Tool): // A record of read_result has the UUID of the tool whose result it read.
		return r.Tool, r.Tool
	case r.ToolID != "":
		return r.ToolID, r.Tool
	}
	return usage.UnknownTools, usage.UnknownTools
}

func isOwnTool(name string) bool {
	return name == discovery.SearchTools || name == discovery.DescribeTools || name == discovery.CallTool || name == discovery.ReadResult
}

// A recordSource reads the records of writes. It leaves out their payloads until it meets
// a record of an earlier version, which has the size of its result only in a captured one.
type recordSource struct {
	audit payloadlog.OrderedStore
	query payloadlog.Query
}

// read returns the records that still exist, by execution ID.
func (s *recordSource) read(ctx context.Context, writes []payloadlog.Write) (map[string]*payloadlog.Record, error) {
	ids := make([]string, len(writes))
	for i, w := range writes {
		ids[i] = w.ExecutionID
	}
	records, err := s.audit.Records(ctx, s.query, ids)
	isEarlier := func(r payloadlog.Record) bool { return r.Outcome == payloadlog.OutcomeOK && r.Sent == nil }
	if s.query.OmitResponse && slices.ContainsFunc(records, isEarlier) {
		s.query.OmitResponse = false
		records, err = s.audit.Records(ctx, s.query, ids)
	}
	byID := make(map[string]*payloadlog.Record, len(records))
	for i := range records {
		byID[records[i].ExecutionID] = &records[i]
	}
	return byID, err
}
