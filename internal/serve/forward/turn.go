package forward

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

const (
	// maxRecords bounds a turn, and so a batch. A batch also ends once it has maxBytes.
	maxRecords = 500
	maxBytes   = 1 << 20
	// readAtOnce is few, since nothing says how large records are until they are read.
	readAtOnce = 32
)

// A place is the last of a tenant's writes that the sink has.
type place struct {
	Position int64 `json:"position"`
	// ExecutionID tells whether the position is still that write's. It may be empty.
	ExecutionID string `json:"executionId,omitempty"`

	tenant  string
	version store.Version
}

// load returns a tenant's place, which is the start if none is stored. It is never nil.
func (f *Forwarder) load(ctx context.Context, tenant string) (*place, error) {
	e, err := f.state.Load(ctx, tenant, f.key)
	at := &place{tenant: tenant, version: e.Version}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return at, err
	}
	if json.Unmarshal(e.Value, at) != nil {
		at.Position = 0 // To send everything again loses nothing.
	}
	return at, nil
}

// moveTo stores a new place, unless another replica has stored one.
func (f *Forwarder) moveTo(ctx context.Context, at *place, w payloadlog.Write) (err error) {
	at.Position, at.ExecutionID = w.Position, w.ExecutionID
	value, _ := json.Marshal(at) // A number and a string can be marshalled.
	at.version, err = f.state.Swap(ctx, at.tenant, f.key, at.version, value, time.Time{})
	return err
}

// turn sends a tenant's next records, and moves its place past them.
func (f *Forwarder) turn(ctx context.Context, at *place, latest int64) error {
	writes, err := f.audit.Writes(ctx, at.tenant, max(at.Position-1, 0), maxRecords+1)
	if err != nil {
		return err
	}
	if replaced, err := f.isOtherLog(ctx, at, writes); err != nil {
		return err
	} else if replaced {
		f.log.Warn("mcpgov: the audit store is not the one that a sink was sent from, as after a restore; sending all of it", "tenant", at.tenant)
		return f.moveTo(ctx, at, payloadlog.Write{})
	}
	writes = slices.DeleteFunc(writes, func(w payloadlog.Write) bool { return w.Position == at.Position })
	if len(writes) == 0 && at.Position < latest { // They were deleted before the sink was added.
		return f.moveTo(ctx, at, payloadlog.Write{Position: latest})
	}
	if len(writes) > 0 && at.Position > 0 && writes[0].Position > at.Position+1 {
		f.log.Warn("mcpgov: audit records were deleted before a sink had them", "tenant", at.tenant, "writes", writes[0].Position-at.Position-1)
	}
	return f.sendAll(ctx, at, writes[:min(len(writes), maxRecords)])
}

// isOtherLog reports whether a place is not in the audit store, which may have been restored
// apart from the state. The writes are those from the place on.
func (f *Forwarder) isOtherLog(ctx context.Context, at *place, writes []payloadlog.Write) (bool, error) {
	if len(writes) > 0 {
		return writes[0].Position == at.Position && at.ExecutionID != "" && writes[0].ExecutionID != at.ExecutionID, nil
	}
	latest, _, err := f.audit.Latest(ctx)
	return latest[at.tenant] < at.Position, err
}

// sendAll sends the records of the writes in batches, and moves the place after each.
func (f *Forwarder) sendAll(ctx context.Context, at *place, writes []payloadlog.Write) error {
	var batch []payloadlog.Record
	var bytes int
	for some := range slices.Chunk(writes, readAtOnce) {
		records, err := f.read(ctx, at.tenant, some)
		if err != nil {
			return err
		}
		for _, w := range some {
			// An intent that has been replaced is left to the write that replaced it.
			if r, held := records[w.ExecutionID]; held && (!w.Intent || r.Outcome == payloadlog.OutcomeUnknown) {
				batch, bytes = append(batch, r), bytes+size(&r)
			}
			if bytes < maxBytes && w.Position < writes[len(writes)-1].Position {
				continue
			}
			if err := f.deliver(ctx, batch); err != nil {
				return err
			}
			if err := f.moveTo(ctx, at, w); err != nil {
				return err
			}
			batch, bytes = nil, 0
		}
	}
	return nil
}

// read returns the records of some writes, by execution ID.
func (f *Forwarder) read(ctx context.Context, tenant string, writes []payloadlog.Write) (map[string]payloadlog.Record, error) {
	ids := make([]string, len(writes))
	for i, w := range writes {
		ids[i] = w.ExecutionID
	}
	records, err := f.audit.Records(ctx, payloadlog.Query{Tenant: tenant}, ids)
	byID := make(map[string]payloadlog.Record, len(records))
	for _, r := range records {
		byID[r.ExecutionID] = r
	}
	return byID, err
}

// size returns the length of a record's JSON.
func size(r *payloadlog.Record) int {
	data, _ := json.Marshal(r) // One that has none counts as small.
	return len(data)
}
