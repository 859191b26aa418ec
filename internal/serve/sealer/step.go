package sealer

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// These bound one step.
	maxWrites    = 4096
	maxRevisions = 1024
	// batchSize is how many records with their payloads, or changes, are held at a time.
	batchSize = 128
)

// step seals the next of a tenant's writes and changes, and reports whether that reached the mark.
func (s *Sealer) step(ctx context.Context, tenant string, to mark) (_ *head, done bool, err error) {
	h, err := s.update(ctx, tenant, func(h *head) error {
		c := &h.checkpoint
		writes, err := s.audit.Writes(ctx, tenant, c.Position, maxWrites)
		if err != nil {
			return err
		}
		entries, err := s.entriesOf(ctx, c, writes)
		if err != nil {
			return err
		}
		if len(writes) > 0 {
			c.Position = writes[len(writes)-1].Position
		}
		if dropping, ok := s.audit.(follow.DroppingStore); ok {
			entries = retire(c, dropping.DroppedBefore(tenant), entries)
		}
		if err := s.extend(ctx, h, proof.Records, entries); err != nil {
			return err
		}
		if err := s.sealChanges(ctx, h, min(to.revision, c.Revision+maxRevisions)); err != nil {
			return err
		}
		done = (len(writes) < maxWrites || c.Position >= to.position) && c.Revision >= to.revision
		if done && to.settled && time.Now().After(c.Adopts) {
			c.Adopts = time.Time{}
		}
		return nil
	})
	return h, done, err
}

// entriesOf returns the entries of writes. Only a record that is adopted has to be read.
func (s *Sealer) entriesOf(ctx context.Context, c *proof.Checkpoint, writes []payloadlog.Write) ([]proof.Entry, error) {
	entries := make([]proof.Entry, len(writes))
	var adopted []int
	var foreign []string
	for i, w := range writes {
		switch entries[i] = s.entryOf(c, w); entries[i].Origin {
		case proof.Adopted:
			adopted = append(adopted, i)
		case proof.Foreign:
			foreign = append(foreign, w.ExecutionID)
		}
	}
	if len(foreign) > 0 {
		s.logger.Warn("mcpgov: audit records were stored without the ledger's key", "tenant", c.Tenant, "records", len(foreign), "first", foreign[0])
	}
	for batch := range slices.Chunk(adopted, batchSize) {
		var ids []string
		for _, i := range batch {
			ids = append(ids, entries[i].ID)
		}
		records, err := s.records(ctx, c.Tenant, ids)
		if err != nil {
			return nil, err
		}
		for _, i := range batch {
			if e, r := &entries[i], records[entries[i].ID]; r != nil && r.Kind == e.Kind {
				e.Digest = r.Digest
			}
		}
	}
	// The others are pruned, or were intents and have been replaced.
	return slices.DeleteFunc(entries, func(e proof.Entry) bool {
		return e.Origin == proof.Adopted && e.Digest == proof.Entry{}.Digest
	}), nil
}

// entryOf returns the entry of a write. That of an adopted record has no digest yet.
func (s *Sealer) entryOf(c *proof.Checkpoint, w payloadlog.Write) proof.Entry {
	e, known := s.keys.Check(c.Tenant, w)
	if !known && w.Time.Before(c.Adopts) {
		e.Origin = proof.Adopted
	}
	return e
}

// sealChanges adds the changes up to a revision.
func (s *Sealer) sealChanges(ctx context.Context, h *head, through int64) error {
	c := &h.checkpoint
	if through <= c.Revision {
		return nil
	}
	var entries []proof.Entry
	for change, err := range s.changes(ctx, c.Tenant, txn.CursorThrough(through)) {
		if err != nil {
			return err
		}
		if change.At == 0 { // It is no document of ours, and an export says so.
			continue
		}
		if change.At <= c.Revision {
			break
		}
		entries = append(entries, change.Entry)
	}
	slices.Reverse(entries)
	c.Revision = through
	return s.extend(ctx, h, proof.Changes, entries)
}

// An item is a record or a change as it is stored now, with the entry that describes it.
type item struct {
	proof.Entry
	record *payloadlog.Record
	change []byte
}

// records returns those that are stored of the records with the IDs.
func (s *Sealer) records(ctx context.Context, tenant string, ids []string) (map[string]*item, error) {
	records, err := s.audit.Records(ctx, payloadlog.Query{Tenant: tenant}, ids)
	items := make(map[string]*item, len(records))
	for i := range records {
		r := &records[i]
		items[r.ExecutionID] = &item{Entry: proof.EntryOf(r, proof.Digest(r)), record: r}
	}
	return items, err
}

// changes yields a tenant's history after a cursor, newest first. It keeps no view open.
func (s *Sealer) changes(ctx context.Context, tenant, after string) iter.Seq2[*item, error] {
	return func(yield func(*item, error) bool) {
		for limit := 4; ; limit = min(4*limit, batchSize) { // Most often only the first is wanted.
			changes, err := txn.StoredChanges(ctx, s.config, tenant, after, limit)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, c := range changes {
				if after = c.ID; !yield(itemOf(c), nil) {
					return
				}
			}
			if len(changes) < limit {
				return
			}
		}
	}
}

func itemOf(c txn.StoredChange) *item {
	i := &item{Entry: proof.Entry{Kind: proof.Change, ID: c.ID, At: c.Revision}}
	var isJSON bool
	if i.Digest, isJSON = proof.DigestChange(c.Data); isJSON {
		i.change = c.Data
	}
	return i
}
