package storetest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/store/storetest"
)

const faultVariable = "MCPGOV_TEST_FAULT"

// A failing suite fails its test, so each fault runs in a process of its own.
func TestTheSuitesCatchBrokenStores(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for fault, caughtBy := range map[string]string{
		"commits despite an error":       "AnErrorRollsBack",
		"ignores cancellation":           "ACancelledContextRollsBack",
		"counts empty updates":           "AnUpdateThatWritesNothingKeepsTheRevision",
		"folds the case of tenants":      "TenantsAreIsolated",
		"reads the latest in a view":     "AViewSeesOneRevision",
		"treats % as a wildcard":         "ListTakesItsPrefixLiterally",
		"sorts without case":             "ListIsInByteOrder",
		"forgets deletions":              "ChangesIncludesDeletions",
		"peeks at characters":            "PeekReturnsTheRevisionAndTheStartOfADocument",
		"reads not sent as unsaid":       "SentIsKeptAsYesNoOrUnsaid",
		"refuses NUL":                    "OddTextDoesNotFailABatch",
		"takes no publishers as all":     "QueryMatchesEveryFieldThatIsSet",
		"starts again at a bad cursor":   "AForeignCursorIsRefused",
		"keeps an intent for ever":       "AnOutcomeReplacesItsIntent",
		"skips an outcome among intents": "IntentsShareABatchWithOutcomes",
		"lets a late intent win":         "AnIntentReplacesNothing",
		"runs an update twice":           "ContendedUpdatesAreSerial",

		"mends the bytes of a seal":   "AnOrderedStoreKeepsEveryByteOfEveryField",
		"ignores the subject":         "AnOrderedStoreHasEveryFilter",
		"returns a record twice":      "RecordsAreFoundByTheirIDs",
		"leaves out intents":          "EachWriteIsNumberedOnce",
		"repeats a page's last write": "WritesArePagedFromAnyPosition",
		"forgets a pruned tenant":     "PruningChangesNoPosition",
		"reports a stale position":    "FollowersOfConcurrentWritersMissNothing",

		"reads an empty value as none": "LoadReturnsWhatWasSwappedIn",
		"takes a failure for absence":  "ACancelledCallWritesNothing",
		"cuts a large value":           "TheLargestEntryIsKeptAndNoneIsCut",
		"shares entries among tenants": "TenantsHaveSeparateEntries",
		"creates over an entry":        "AWriteNeedsTheCurrentVersion",
		"deletes any version":          "AWriteNeedsTheCurrentVersion",
		"counts versions from one":     "AKeyNeverGetsAVersionTwice",
		"compares and then writes":     "OneOfManyContendedWritesWins",
		"expires only by sweeping":     "AnExpiredEntryIsAbsentBeforeItIsSwept",
		"keeps the first expiry":       "LoadReturnsWhatWasSwappedIn",
		"sweeps what never expires":    "SweepFreesOnlyExpiredEntries",
		"scans with _ as a wildcard":   "ScanIsInByteOrderAndTakesItsPrefixLiterally",
		"scans without case":           "ScanIsInByteOrderAndTakesItsPrefixLiterally",
		"repeats a page's last entry":  "ScanFillsItsPagesWithLiveEntries",
		"writes an entry in an update": "EntriesAreNotConfiguration",
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			child := exec.CommandContext(t.Context(), self, "-test.run=^TestABrokenStore$/^"+caughtBy+"$")
			child.Env = append(os.Environ(), faultVariable+"="+fault)
			out, err := child.CombinedOutput()
			assert.Error(t, err)
			assert.Contains(t, string(out), "--- FAIL: TestABrokenStore/"+caughtBy)
		})
	}
}

// With no fault named this passes, which shows that only the faults fail it.
func TestABrokenStore(t *testing.T) {
	fault := os.Getenv(faultVariable)
	storetest.Run(t, func(*testing.T) store.Store { return broken{memory.New(), fault} })
	storetest.RunAudit(t, func(*testing.T) payloadlog.Store { return broken{memory.New(), fault} })
	storetest.RunState(t, func(*testing.T) store.State { return broken{memory.New(), fault} })
}

type broken struct {
	*memory.Store
	fault string
}

func (b broken) Update(ctx context.Context, tenant string, fn func(store.Tx) error) (store.Revision, error) {
	switch b.fault {
	case "commits despite an error":
		var err error
		revision, _ := b.Store.Update(ctx, tenant, func(tx store.Tx) error { err = fn(tx); return nil })
		return revision, err
	case "counts empty updates":
		return b.Store.Update(ctx, tenant, func(tx store.Tx) error {
			return errors.Join(fn(tx), tx.Put(store.Key{Kind: "hidden"}, []byte(`1`)))
		})
	case "runs an update twice":
		_, _ = b.Store.Update(ctx, tenant, func(tx store.Tx) error { return errors.Join(fn(tx), assert.AnError) })
	case "ignores cancellation":
		ctx = context.WithoutCancel(ctx)
	case "folds the case of tenants":
		tenant = strings.ToLower(tenant)
	}
	return b.Store.Update(ctx, tenant, fn)
}

func (b broken) View(ctx context.Context, tenant string, fn func(store.ReadTx) error) error {
	return b.Store.View(ctx, tenant, func(tx store.ReadTx) error { return fn(brokenTx{tx, b, tenant}) })
}

func (b broken) Append(ctx context.Context, records []payloadlog.Record) error {
	if b.fault == "refuses NUL" && slices.ContainsFunc(records, func(r payloadlog.Record) bool { return strings.Contains(r.Tool, "\x00") }) {
		return assert.AnError
	}
	if b.fault == "keeps an intent for ever" {
		records = b.withoutHeld(ctx, records)
	}
	return b.Store.Append(ctx, records)
}

func (b broken) AppendIntents(ctx context.Context, records []payloadlog.Record) error {
	if b.fault == "lets a late intent win" {
		_, _ = b.Prune(ctx, records[0].Time.Add(1))
	}
	if b.fault == "skips an outcome among intents" {
		records = b.withoutHeld(ctx, records)
	}
	return b.Store.AppendIntents(ctx, records)
}

func (b broken) withoutHeld(ctx context.Context, records []payloadlog.Record) []payloadlog.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r payloadlog.Record) bool {
		held, _ := b.Store.Records(ctx, payloadlog.Query{Tenant: r.Tenant}, []string{r.ExecutionID})
		return len(held) > 0
	})
}

func (b broken) Query(ctx context.Context, q payloadlog.Query) ([]payloadlog.Record, string, error) {
	if b.fault == "takes no publishers as all" && len(q.PublisherIDs) == 0 {
		q.PublisherIDs = nil
	}
	if b.fault == "ignores the subject" {
		q.Subject = ""
	}
	records, next, err := b.Store.Query(ctx, q)
	for i, r := range records {
		if b.fault == "reads not sent as unsaid" && r.Sent != nil && !*r.Sent {
			records[i].Sent = nil
		}
	}
	if b.fault == "starts again at a bad cursor" && err != nil {
		q.After = ""
		return b.Store.Query(ctx, q)
	}
	return records, next, err
}

func (b broken) Latest(ctx context.Context) (map[string]int64, bool, error) {
	positions, more, err := b.Store.Latest(ctx)
	for tenant := range positions {
		if held, _ := b.Store.Writes(ctx, tenant, 0, 1); b.fault == "forgets a pruned tenant" && len(held) == 0 {
			delete(positions, tenant)
		}
		if b.fault == "reports a stale position" {
			positions[tenant] = 1
		}
	}
	return positions, more, err
}

func (b broken) Writes(ctx context.Context, tenant string, after int64, limit int) ([]payloadlog.Write, error) {
	if b.fault == "repeats a page's last write" {
		after--
	}
	writes, err := b.Store.Writes(ctx, tenant, after, limit)
	for i, w := range writes {
		if b.fault == "mends the bytes of a seal" {
			writes[i].Seal = strings.ToValidUTF8(w.Seal, "?")
		}
	}
	return slices.DeleteFunc(writes, func(w payloadlog.Write) bool { return b.fault == "leaves out intents" && w.Intent }), err
}

func (b broken) Records(ctx context.Context, q payloadlog.Query, executionIDs []string) ([]payloadlog.Record, error) {
	records, err := b.Store.Records(ctx, q, executionIDs)
	if b.fault == "returns a record twice" {
		records = slices.Repeat(records, 2)
	}
	return records, err
}

func (b broken) Peek(ctx context.Context, tenant string, key store.Key) (revision store.Revision, start []byte, err error) {
	err = b.Store.View(ctx, tenant, func(tx store.ReadTx) error {
		revision = tx.Revision()
		start, _ = tx.Get(key) // A missing document has no bytes.
		return nil
	})
	if b.fault == "peeks at characters" {
		return revision, fmt.Appendf(nil, "%.*s", store.PeekSize, start), err
	}
	return revision, start[:min(len(start), store.PeekSize)], err
}

type brokenTx struct {
	store.ReadTx
	store  broken
	tenant string
}

func (b brokenTx) Get(key store.Key) (data []byte, err error) {
	if b.store.fault != "reads the latest in a view" {
		return b.ReadTx.Get(key)
	}
	err = b.store.Store.View(context.Background(), b.tenant, func(tx store.ReadTx) error {
		data, err = tx.Get(key)
		return err
	})
	return data, err
}

func (b brokenTx) List(kind, prefix string, page store.Page) ([]store.Document, error) {
	if b.store.fault == "treats % as a wildcard" {
		prefix = strings.TrimSuffix(prefix, "%")
	}
	docs, err := b.ReadTx.List(kind, prefix, page)
	if b.store.fault == "sorts without case" {
		slices.SortFunc(docs, func(x, y store.Document) int { return strings.Compare(strings.ToLower(x.ID), strings.ToLower(y.ID)) })
	}
	return docs, err
}

func (b brokenTx) Changes(since store.Revision) ([]store.Key, error) {
	keys, err := b.ReadTx.Changes(since)
	if b.store.fault == "forgets deletions" {
		keys = slices.DeleteFunc(keys, func(key store.Key) bool { _, err := b.Get(key); return err != nil })
	}
	return keys, err
}
