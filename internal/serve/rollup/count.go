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
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

const (
	// pageRecords is how many records are in memory at once.
	pageRecords = 500
	// pageResponses is how many captured responses are, each of up to half a megabyte by default.
	pageResponses = 50
)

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
	case r.ToolID != "" && (r.Kind == string(mapping.Resource) || r.Kind == string(mapping.Template)):
		return r.ToolID, "" // The record may have the URI that a caller read, which must not outlast it.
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

// read returns the records that still exist, by execution ID. Their payloads have no text.
func (s *recordSource) read(ctx context.Context, writes []payloadlog.Write) (map[string]*payloadlog.Record, error) {
	ids := make([]string, len(writes))
	for i, w := range writes {
		ids[i] = w.ExecutionID
	}
	atOnce := pageResponses
	if s.query.OmitResponse {
		atOnce = pageRecords
	}
	byID := make(map[string]*payloadlog.Record, len(ids))
	for some := range slices.Chunk(ids, atOnce) {
		records, err := s.audit.Records(ctx, s.query, some)
		if err != nil {
			return nil, err
		}
		for i, r := range records {
			if s.query.OmitResponse && r.Outcome == payloadlog.OutcomeOK && r.Sent == nil {
				s.query.OmitResponse = false
				return s.read(ctx, writes)
			}
			if byID[r.ExecutionID] = &records[i]; r.Response != nil {
				records[i].Response = &payloadlog.Payload{Size: r.Response.Size}
			}
		}
	}
	return byID, nil
}
