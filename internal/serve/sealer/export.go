package sealer

import (
	"context"
	"errors"
	"io"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/follow"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// ErrNoTenant is returned by [Sealer.Export] for a tenant that has never had a log.
var ErrNoTenant = errors.New("there is no such tenant")

var errOvertaken = errors.New("retention has overtaken the export; start it again")

// A Reader says what an export may show. Of the rest it gives digests.
type Reader struct {
	SeesRecord func(*payloadlog.Record) bool
	SeesChange func(document []byte) bool
}

// An Export is of a tenant's log as it was at one checkpoint.
type Export struct {
	s      *Sealer
	tenant string
	head   *head

	w      *proof.Writer
	reader Reader
	// pruned is the latest that the export has shown.
	pruned time.Time
}

// Export seals what it quickly can, and returns an export that has yet to be written.
// The error may be [ErrNoTenant] or ledger.ErrDamaged.
func (s *Sealer) Export(ctx context.Context, tenant string) (*Export, error) {
	h, err := s.freshHead(ctx, tenant)
	if err != nil {
		return nil, err
	}
	return &Export{s: s, tenant: tenant, head: h, pruned: h.checkpoint.Pruned}, nil
}

// Write writes each log with what its entries stand for, and then whatever else is stored.
// It judges nothing that a verifier can.
func (x *Export) Write(ctx context.Context, w io.Writer, reader Reader) error {
	x.w, x.reader = proof.NewWriter(w), reader
	h := x.head
	if err := x.w.Line(proof.Line{Type: proof.BeginLine, Tenant: x.tenant, Checkpoint: h.Token, Dropped: h.Dropped}); err != nil {
		return err
	}
	for _, src := range []source{
		{proof.Records, h.Dropped.Size, x.fetchRecords, x.listRecords},
		{proof.Changes, 0, x.fetchChanges, x.listChanges},
	} {
		spans, err := x.sealed(ctx, src)
		if err == nil {
			err = x.unsealed(ctx, src, spans)
		}
		if err != nil {
			return err
		}
	}
	// An intent's outcome may have been pruned before it was listed.
	if err := x.noteRetention(ctx); err != nil {
		return err
	}
	return x.w.End(x.s.keys)
}

// freshHead returns a tenant's head after one more step or, if that fails, as it is.
func (s *Sealer) freshHead(ctx context.Context, tenant string) (*head, error) {
	revision, err := s.config.Revision(ctx, tenant)
	if err == nil && revision > 0 {
		if _, _, err = s.audit.Latest(ctx); err == nil {
			var h *head
			if h, _, err = s.step(ctx, tenant, mark{revision: int64(revision)}); err == nil {
				return h, nil
			}
		}
	}
	h, loadErr := s.load(ctx, tenant)
	switch {
	case loadErr != nil || h.version != 0:
		return h, loadErr
	case err != nil:
		return nil, err
	}
	return nil, ErrNoTenant
}

// log yields the pages of the exported log that begin at an index from from, and before to.
// Its tail is the last of them.
func (x *Export) log(ctx context.Context, log proof.Log, from, to int64) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		t := x.head.tip(log)
		for p, err := range x.s.pages(ctx, x.tenant, log, from, min(to, t.First)) {
			if !yield(p, err) {
				return
			}
		}
		if to > t.First {
			entries, _ := proof.Unpack(t.Tail)
			yield(page{first: t.First, entries: entries}, nil)
		}
	}
}

// sealed writes a log, and returns the spans of its pages.
func (x *Export) sealed(ctx context.Context, src source) (spans []span, _ error) {
	next := src.start
	for p, err := range x.log(ctx, src.log, next, math.MaxInt64) {
		if err != nil {
			return nil, err
		}
		if p.first > next && src.log == proof.Records {
			if now, err := x.s.load(ctx, x.tenant); err != nil {
				return nil, err
			} else if now.Dropped.Size > next {
				return nil, errOvertaken
			}
		}
		spans, next = append(spans, spanOf(p)), p.first
		for batch := range slices.Chunk(p.entries, batchSize) {
			if err := x.write(ctx, src, proof.Line{Log: src.log, First: next}, batch); err != nil {
				return nil, err
			}
			next += int64(len(batch))
		}
	}
	return spans, nil
}

// unsealed writes what is stored and has no entry in the log. To find that in bounded
// memory, it holds a run of items against the few pages whose spans meet the run's.
func (x *Export) unsealed(ctx context.Context, src source, spans []span) error {
	var run []proof.Entry
	flush := func() error {
		rest, err := x.notInLog(ctx, src.log, spans, run)
		for batch := range slices.Chunk(rest, batchSize) {
			if err == nil {
				err = x.write(ctx, src, proof.Line{Log: proof.Unsealed}, batch)
			}
		}
		run = run[:0]
		return err
	}
	for e, err := range src.list(ctx) {
		if run = append(run, e); err == nil && len(run) == maxWrites {
			err = flush()
		}
		if err != nil {
			return err
		}
	}
	return flush()
}

func (x *Export) notInLog(ctx context.Context, log proof.Log, spans []span, run []proof.Entry) ([]proof.Entry, error) {
	within := spanOf(page{entries: run})
	missing := make(map[string]proof.Kind, len(run))
	for _, e := range run {
		missing[e.ID] = e.Kind
	}
	for _, s := range spans {
		if !s.meets(within) {
			continue
		}
		for p, err := range x.log(ctx, log, s.first, s.first+1) {
			if err != nil {
				return nil, err
			}
			for _, e := range p.entries {
				// An intent does not stand for the outcome that has replaced it.
				if kind := missing[e.ID]; e.Kind == kind || e.Kind == proof.Record {
					delete(missing, e.ID)
				}
			}
		}
	}
	return slices.DeleteFunc(run, func(e proof.Entry) bool { _, is := missing[e.ID]; return !is }), nil
}

// write writes a line of entries, and then what is stored under their IDs.
func (x *Export) write(ctx context.Context, src source, line proof.Line, entries []proof.Entry) error {
	standing := proof.Standing(entries)
	items, err := src.fetch(ctx, slices.Sorted(maps.Keys(standing)))
	if err != nil {
		return err
	}
	var shown []*item
	var lost bool
	for i := range entries {
		e, stored := &entries[i], items[entries[i].ID]
		switch {
		case e.Kind == proof.Retention || standing[e.ID] != i:
		case stored == nil:
			lost = lost || e.Kind != proof.Change && !time.Unix(0, e.At).Before(x.pruned)
		case line.Log == proof.Unsealed && (e.Origin == proof.Adopted || e.Kind != stored.Kind):
			// There is nothing to hold it to, or it has just been replaced.
			if stored.record != nil {
				*e = x.s.entryOf(&x.head.checkpoint, writeOf(stored.record))
			}
			if shown = append(shown, stored); e.Origin == proof.Adopted {
				e.Digest = stored.Digest
			}
		case e.Kind != proof.Intent || stored.Kind == proof.Intent: // An outcome follows its own entry.
			shown = append(shown, stored)
		}
	}
	if lost {
		if err := x.noteRetention(ctx); err != nil {
			return err
		}
	}
	line.Type, line.Entries = proof.EntriesLine, proof.Pack(nil, entries)
	err = x.w.Line(line)
	for _, i := range shown {
		if err == nil {
			err = x.show(i)
		}
	}
	return err
}

func (x *Export) show(i *item) error {
	switch {
	case i.record != nil && x.reader.SeesRecord(i.record):
		return x.w.Record(i.record)
	case i.change != nil && x.reader.SeesChange(i.change):
		return x.w.Line(proof.Line{Type: proof.ChangeLine, ID: i.ID, Change: i.change})
	}
	return x.w.Line(proof.Line{Type: proof.WithheldLine, ID: i.ID, Digest: i.Digest})
}

// noteRetention writes the present checkpoint, if it lets more records be missing. Retention
// is signed before it deletes, so that covers whatever it has deleted by now.
func (x *Export) noteRetention(ctx context.Context) error {
	h, err := x.s.load(ctx, x.tenant)
	if dropping, ok := x.s.audit.(follow.DroppingStore); ok && err == nil && dropping.DroppedBefore(x.tenant).After(h.checkpoint.Pruned) {
		h, err = x.s.freshHead(ctx, x.tenant)
	}
	if err != nil || !h.checkpoint.Pruned.After(x.pruned) {
		return err
	}
	x.pruned = h.checkpoint.Pruned
	return x.w.Line(proof.Line{Type: proof.RetentionLine, Checkpoint: h.Token})
}
