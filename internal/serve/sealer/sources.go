package sealer

import (
	"context"
	"iter"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// A source is a log, and where the things that it stands for are stored.
type source struct {
	log proof.Log
	// start is the index of the first entry that is kept.
	start int64
	// fetch returns those that are stored of the items with the IDs.
	fetch func(ctx context.Context, ids []string) (map[string]*item, error)
	// list yields an entry for each stored item, in the order of At. Its digest is what
	// the item should have, or zero if that is not known.
	list func(ctx context.Context) iter.Seq2[proof.Entry, error]
}

func (x *Export) fetchRecords(ctx context.Context, ids []string) (map[string]*item, error) {
	return x.s.records(ctx, x.tenant, ids)
}

func (x *Export) listRecords(ctx context.Context) iter.Seq2[proof.Entry, error] {
	return func(yield func(proof.Entry, error) bool) {
		q := payloadlog.Query{Tenant: x.tenant, Limit: 1024, OmitRequest: true, OmitResponse: true}
		for more := true; more; more = q.After != "" {
			records, next, err := x.s.audit.Query(ctx, q)
			if err != nil {
				yield(proof.Entry{}, err)
				return
			}
			for i := range records {
				if !yield(x.s.entryOf(&x.head.checkpoint, writeOf(&records[i])), nil) {
					return
				}
			}
			q.After = next
		}
	}
}

func writeOf(r *payloadlog.Record) payloadlog.Write {
	return payloadlog.Write{ExecutionID: r.ExecutionID, Time: r.Time, Seal: r.Seal, Intent: r.Outcome == payloadlog.OutcomeUnknown}
}

func (x *Export) fetchChanges(ctx context.Context, ids []string) (map[string]*item, error) {
	changes, err := txn.StoredChangesByID(ctx, x.s.config, x.tenant, ids)
	items := make(map[string]*item, len(changes))
	for _, c := range changes {
		items[c.ID] = itemOf(c)
	}
	return items, err
}

func (x *Export) listChanges(ctx context.Context) iter.Seq2[proof.Entry, error] {
	return func(yield func(proof.Entry, error) bool) {
		var committed int64
		for change, err := range x.s.changes(ctx, x.tenant, "") {
			if err == nil && change.At > committed {
				revision, revisionErr := x.s.config.Revision(ctx, x.tenant)
				committed, err = int64(revision), revisionErr
			}
			if err != nil {
				yield(proof.Entry{}, err)
				return
			}
			// Only a change that was committed since the checkpoint may be outside the log.
			if change.At <= x.head.checkpoint.Revision || change.At > committed {
				change.Origin = proof.Foreign
			}
			if !yield(change.Entry, nil) {
				return
			}
		}
	}
}
