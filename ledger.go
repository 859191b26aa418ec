package mcpgov

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/internal/serve/sealer"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store"
)

// exportPage is how many records an export without a ledger holds at a time.
const exportPage = 256

func (o Options) checkLedger(problems *problem.List) {
	if o.Ledger == nil {
		return
	}
	if (*proof.Keys)(o.Ledger).Verifiers() == nil {
		problems.Addf("Ledger", "must come from ledger.NewKeys")
	}
	if _, ok := o.Store.(store.State); !ok {
		problems.Addf("Ledger", "needs a Store that is a store.State")
	}
	if _, ok := o.Audit.(payloadlog.OrderedStore); !ok {
		problems.Addf("Ledger", "needs an audit store that is a payloadlog.OrderedStore")
	}
}

// keepLedger has records sealed as they are written, and adds the last of the followers.
func (g *Gateway) keepLedger(opts Options) {
	if opts.Ledger == nil {
		return
	}
	keys := (*proof.Keys)(opts.Ledger)
	g.pipeline.Audit.SealWith(keys.Seal)
	g.sealer = sealer.New(opts.Store, opts.Store.(store.State), opts.Audit.(payloadlog.OrderedStore), keys, g.logger)
	g.followers = append(g.followers, g.sealer)
}

// AuditKey returns the public key that verifies exports, or [ledger.ErrOff].
func (g *Gateway) AuditKey() (string, error) {
	if g.sealer == nil {
		return "", ledger.ErrOff
	}
	return g.sealer.PublicKey(), nil
}

// Sealed returns when the gateway last signed a checkpoint of a tenant's audit log, or the zero time
// if it never has. The actor must be allowed to read audit records there. The error may be
// [ledger.ErrOff] or [ledger.ErrDamaged].
func (g *Gateway) Sealed(ctx context.Context, actor access.Actor, tenant string) (time.Time, error) {
	if err := g.requireReviewer(ctx, actor, tenant); err != nil {
		return time.Time{}, err
	}
	if g.sealer == nil {
		return time.Time{}, ledger.ErrOff
	}
	return g.sealer.Sealed(ctx, tenant)
}

func (g *Gateway) requireReviewer(ctx context.Context, actor access.Actor, tenant string) error {
	return txn.Scope{Store: g.store, Actor: actor, Tenant: tenant}.View(ctx, reviewerRole(actor), func(*txn.Tx) error { return nil })
}

// ExportAudit writes to w, as NDJSON, all the records that [Gateway.Audit] would page through. Each
// record is one line. The export's own lines, such as its first and its last, have the member
// "ledger". An export that failed lacks the last.
//
// With [Options.Ledger] and no filter in q, Security and admins also get the change history and the
// proof that [ledger.Verify] needs, oldest first. Any other export is newest first, and its first line
// says why it cannot be verified.
func (g *Gateway) ExportAudit(ctx context.Context, actor access.Actor, q payloadlog.Query, w io.Writer) error {
	if err := g.requireReviewer(ctx, actor, q.Tenant); err != nil {
		return err
	}
	q.After, q.Limit = "", 0
	var why string
	switch {
	case g.sealer == nil:
		why = "the gateway keeps no ledger"
	case !actor.Has(access.Security, q.Tenant) && !actor.Has(access.Admin, q.Tenant):
		why = "a publisher's export holds only a part of the log"
	case !reflect.DeepEqual(q, payloadlog.Query{Tenant: q.Tenant}):
		why = "a filtered export holds only a part of the log"
	default:
		export, err := g.sealer.Export(ctx, q.Tenant)
		if err == nil {
			return export.Write(ctx, w, g.readerOf(actor, q.Tenant))
		} else if !errors.Is(err, ledger.ErrDamaged) && !errors.Is(err, sealer.ErrNoTenant) {
			return err
		}
		why = err.Error()
	}
	return g.exportRecords(ctx, actor, q, proof.NewWriter(w), why)
}

func (g *Gateway) exportRecords(ctx context.Context, actor access.Actor, q payloadlog.Query, w *proof.Writer, unverifiable string) error {
	if err := w.Line(proof.Line{Type: proof.BeginLine, Tenant: q.Tenant, Unverifiable: unverifiable}); err != nil {
		return err
	}
	for q.Limit = exportPage; ; {
		records, next, err := g.auditPage(ctx, actor, q)
		for i := 0; err == nil && i < len(records); i++ {
			err = w.Record(&records[i])
		}
		if err != nil {
			return err
		}
		if q.After = next; next == "" {
			return w.End(nil)
		}
	}
}

// readerOf returns what Security or an admin may see: the records that [Gateway.Audit] gives
// them, and the changes that the history does, unless it would now redact more of one.
func (g *Gateway) readerOf(actor access.Actor, tenant string) sealer.Reader {
	security, admin := actor.Has(access.Security, tenant), actor.Has(access.Admin, tenant)
	return sealer.Reader{
		SeesRecord: func(r *payloadlog.Record) bool { return security || r.PublisherID != "" },
		SeesChange: func(document []byte) bool {
			var c txn.Change
			if json.Unmarshal(document, &c) != nil || !c.SeenBy(security, admin) {
				return false
			}
			redacted, err := c.Redacted(g.redactor)
			return err == nil && sameJSON(redacted.Before, c.Before) && sameJSON(redacted.After, c.After)
		},
	}
}

func sameJSON(a, b []byte) bool {
	x, _ := proof.DigestChange(a)
	y, _ := proof.DigestChange(b)
	return x == y
}
