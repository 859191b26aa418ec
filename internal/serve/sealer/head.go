package sealer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpgov/mcpgov/internal/serve/proof"
	"github.com/mcpgov/mcpgov/payloadlog/ledger"
	"github.com/mcpgov/mcpgov/store"
)

const (
	headKey = "ledger/head"
	// pageSize is the number of entries from which a tail grows no more, and becomes a page.
	pageSize = 256
)

// A head is the one entry of the state that a tenant's log grows by. It changes by
// compare-and-swap, so the log cannot fork, and a crash leaves it whole.
type head struct {
	// Token is the checkpoint, signed.
	Token   string     `json:"checkpoint"`
	Records tip        `json:"records"`
	Changes tip        `json:"changes"`
	Dropped proof.Tree `json:"dropped"`
	// Shrunk is when entries were last looked at for dropping.
	Shrunk time.Time `json:"shrunk"`
	// Split is the length of the first tail.
	Split int `json:"split"`

	checkpoint proof.Checkpoint
	version    store.Version // zero until it is first saved
}

// A tip is a tree with its newest entries. The earlier ones are in pages, which never change.
type tip struct {
	Tree proof.Tree `json:"tree"`
	// First is the index of the first entry of Tail.
	First int64  `json:"first"`
	Tail  []byte `json:"-"`
}

// encode returns a line of JSON, and then the tails, which are too large to be worth escaping.
func (h *head) encode() ([]byte, error) {
	h.Split = len(h.Records.Tail)
	line, err := json.Marshal(h)
	return slices.Concat(line, []byte("\n"), h.Records.Tail, h.Changes.Tail), err
}

func (h *head) decode(value []byte) error {
	line, tails, _ := bytes.Cut(value, []byte("\n"))
	if err := json.Unmarshal(line, h); err != nil {
		return err
	}
	if h.Split < 0 || h.Split > len(tails) {
		return errors.New("it is cut short")
	}
	h.Records.Tail, h.Changes.Tail = slices.Clip(tails[:h.Split]), tails[h.Split:]
	return nil
}

func (h *head) tip(log proof.Log) *tip {
	if log == proof.Changes {
		return &h.Changes
	}
	return &h.Records
}

// load returns a tenant's head, once it has checked that a holder of the key left it so.
// If there is none, it returns an empty one.
func (s *Sealer) load(ctx context.Context, tenant string) (*head, error) {
	e, err := s.state.Load(ctx, tenant, headKey)
	if errors.Is(err, store.ErrNotFound) {
		return &head{checkpoint: proof.Checkpoint{Tenant: tenant}}, nil
	} else if err != nil {
		return nil, err
	}
	h := &head{version: e.Version}
	if err = h.decode(e.Value); err == nil {
		h.checkpoint, err = proof.Open[proof.Checkpoint](h.Token, s.keys.Verifiers())
	}
	if c := h.checkpoint; err == nil && (c.Tenant != tenant || !h.Records.Tree.Has(c.Records) || !h.Changes.Tree.Has(c.Changes) || !h.Dropped.Has(c.Dropped)) {
		err = errors.New("it does not match its checkpoint")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ledger.ErrDamaged, err)
	}
	return h, nil
}

// update lets change work on a tenant's head, and commits that with a new checkpoint if it
// differs. It starts again if another replica was first.
func (s *Sealer) update(ctx context.Context, tenant string, change func(*head) error) (*head, error) {
	for {
		h, err := s.load(ctx, tenant)
		if err != nil {
			return nil, err
		}
		before := h.checkpoint
		if h.version == 0 {
			beginning, err := s.beginning(ctx)
			if err != nil {
				return nil, err
			}
			h.Shrunk = time.Now().UTC()
			h.checkpoint.Began, h.checkpoint.Adopts = h.Shrunk, beginning.Adopts
		}
		if err := change(h); err != nil {
			return nil, err
		}
		if h.checkpoint == before && s.keys.SignedByAll(h.Token) {
			return h, nil
		}
		if err := s.save(ctx, h); !errors.Is(err, store.ErrConflict) {
			return h, err
		}
	}
}

// save signs and commits a head. Only then does its checkpoint leave the process.
func (s *Sealer) save(ctx context.Context, h *head) (err error) {
	if err := s.shrink(ctx, h); err != nil {
		return err
	}
	c := &h.checkpoint
	c.Time, c.Records, c.Changes, c.Dropped = time.Now().UTC(), h.Records.Tree.Root(), h.Changes.Tree.Root(), h.Dropped.Root()
	if h.Token, err = s.keys.Sign(c); err != nil {
		return err
	}
	value, err := h.encode()
	if err != nil {
		return err
	}
	if h.version, err = s.state.Swap(ctx, c.Tenant, headKey, h.version, value, time.Time{}); err != nil {
		return err
	}
	s.logger.Info("mcpgov: sealed the audit log", "tenant", c.Tenant, "entries", c.Records.Size+c.Changes.Size, "checkpoint", h.Token)
	return nil
}

// extend adds entries to a log, at most once in an update. A full tail first becomes a page.
// That tail is committed, so whichever replica comes to write the page writes the same.
func (s *Sealer) extend(ctx context.Context, h *head, log proof.Log, entries []proof.Entry) error {
	t := h.tip(log)
	if len(entries) == 0 {
		return nil
	}
	if t.Tree.Size-t.First >= pageSize {
		_, err := s.state.Swap(ctx, h.checkpoint.Tenant, pageKey(log, t.First), 0, t.Tail, time.Time{})
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
		t.First, t.Tail = t.Tree.Size, nil
	}
	t.Tree, t.Tail = t.Tree.Append(entries...), proof.Pack(t.Tail, entries)
	h.checkpoint.Records.Size, h.checkpoint.Changes.Size = h.Records.Tree.Size, h.Changes.Tree.Size
	return nil
}

// A page is a run of a log's entries.
type page struct {
	first int64
	// entries are none if the page was damaged. That leaves a gap, which verifying reports.
	entries []proof.Entry
	version store.Version
}

func pagePrefix(log proof.Log) string { return "ledger/" + string(log) + "/" }

func pageKey(log proof.Log, first int64) string {
	return fmt.Sprintf("%s%016x", pagePrefix(log), first)
}

// pages yields the stored pages of a log that begin at an index from from, and before to.
func (s *Sealer) pages(ctx context.Context, tenant string, log proof.Log, from, to int64) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		var after string
		if from > 0 {
			after = pageKey(log, from-1)
		}
		for from < to {
			found, err := s.state.Scan(ctx, tenant, pagePrefix(log), store.Page{After: after, Limit: 1})
			if err != nil {
				yield(page{}, err)
			}
			if len(found) == 0 || found[0].Key >= pageKey(log, to) {
				return
			}
			e := found[0]
			after = e.Key
			first, err := strconv.ParseInt(strings.TrimPrefix(e.Key, pagePrefix(log)), 16, 64)
			if err != nil {
				continue
			}
			entries, _ := proof.Unpack(e.Value)
			if from = first + 1; !yield(page{first, entries, e.Version}, nil) {
				return
			}
		}
	}
}
