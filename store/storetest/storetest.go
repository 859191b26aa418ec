// Package storetest proves that a back end keeps the contracts of [store.Store],
// [payloadlog.Store] and [store.State]. Call [Run], [RunAudit] and [RunState] from the
// back end's tests.
//
// A back end on a SQL database should keep documents as bytes, since a JSON column reorders keys
// and rewrites numbers; compare IDs with a binary collation, and match a prefix with a range and
// not with LIKE; lock a tenant that has no row yet; and check an entry's version and expiry in the
// statement that writes it. If processes share the store, also run the suites on a wrapper that
// alternates between two handles.
package storetest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/store"
)

const (
	tenant = "acme"
	kind   = "tool"

	// shortWait is how long a case waits for something that a store may rightly
	// hold back, such as an update while a view is open.
	shortWait = 50 * time.Millisecond
	// longWait is how long it waits for something that has to happen.
	longWait = 30 * time.Second
)

// Run tests a [store.Store], and whichever of [store.Watcher], [store.Peeker] and
// [store.BatchReader] it has. Each case is a subtest, and calls open for an empty
// store, which open should close with t.Cleanup.
func Run(t *testing.T, open func(t *testing.T) store.Store) {
	for _, c := range []struct {
		name string
		test func(*testing.T, testStore)
	}{
		{"GetReturnsTheBytesThatWerePut", getReturnsTheBytesThatWerePut},
		{"KeysAreComparedByteForByte", keysAreComparedByteForByte},
		{"BuffersAreNotShared", buffersAreNotShared},
		{"ListIsInByteOrder", listIsInByteOrder},
		{"ListTakesItsPrefixLiterally", listTakesItsPrefixLiterally},
		{"ListPages", listPages},
		{"ChangesNamesEachKeyOnce", changesNamesEachKeyOnce},
		{"ChangesIncludesDeletions", changesIncludesDeletions},
		{"ChangesOmitsUncommittedWrites", changesOmitsUncommittedWrites},
		{"TenantsAreIsolated", tenantsAreIsolated},
		{"TenantsListsOnlyThoseWrittenTo", tenantsListsOnlyThoseWrittenTo},
		{"RevisionGrowsByOneForEachUpdate", revisionGrowsByOneForEachUpdate},
		{"AnUpdateThatWritesNothingKeepsTheRevision", anUpdateThatWritesNothingKeepsTheRevision},
		{"AnUpdateSeesItsOwnWrites", anUpdateSeesItsOwnWrites},
		{"ALargeUpdateKeepsTheLastWriteOfEachKey", aLargeUpdateKeepsTheLastWriteOfEachKey},
		{"AnErrorRollsBack", anErrorRollsBack},
		{"APanicRollsBack", aPanicRollsBack},
		{"ACancelledContextRollsBack", aCancelledContextRollsBack},
		{"AViewPassesOnErrorsAndPanics", aViewPassesOnErrorsAndPanics},
		{"AViewSeesOneRevision", aViewSeesOneRevision},
		{"UncommittedWritesAreInvisible", uncommittedWritesAreInvisible},
		{"ContendedUpdatesAreSerial", contendedUpdatesAreSerial},
		{"ReadsAreConsistentAndFreshUnderLoad", readsAreConsistentAndFreshUnderLoad},
		{"WatchHintsAtCommits", watchHintsAtCommits},
		{"PeekReturnsTheRevisionAndTheStartOfADocument", peekReturnsTheRevisionAndTheStartOfADocument},
		{"PeekSeesOneRevision", peekSeesOneRevision},
		{"GetAllFindsWhatGetWould", getAllFindsWhatGetWould},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, testStore{open(t), t}) })
	}
}

// RunAudit tests a [payloadlog.Store], and what it has of a [payloadlog.IntentStore] and a
// [payloadlog.OrderedStore], as [Run] does a store of documents. Only the last must keep
// times to more than the microsecond.
func RunAudit(t *testing.T, open func(t *testing.T) payloadlog.Store) {
	for _, c := range []struct {
		name string
		test func(*testing.T, testAudit)
	}{
		{"EveryFieldIsKept", everyFieldIsKept},
		{"SentIsKeptAsYesNoOrUnsaid", sentIsKeptAsYesNoOrUnsaid},
		{"AnApprovalIDIsKeptAndFound", anApprovalIDIsKeptAndFound},
		{"RecordsAreNotShared", recordsAreNotShared},
		{"AppendSkipsWhatItHolds", appendSkipsWhatItHolds},
		{"AppendIsAllOrNothing", appendIsAllOrNothing},
		{"OddTextDoesNotFailABatch", oddTextDoesNotFailABatch},
		{"ConcurrentAppendsKeepEachRecordOnce", concurrentAppendsKeepEachRecordOnce},
		{"QueryMatchesEveryFieldThatIsSet", queryMatchesEveryFieldThatIsSet},
		{"QueryPagesNewestFirst", queryPagesNewestFirst},
		{"ACursorSurvivesAppendsAndPruning", aCursorSurvivesAppendsAndPruning},
		{"AForeignCursorIsRefused", aForeignCursorIsRefused},
		{"PruneDeletesOlderRecordsOfEveryTenant", pruneDeletesOlderRecordsOfEveryTenant},
		{"AnOutcomeReplacesItsIntent", anOutcomeReplacesItsIntent},
		{"AnIntentReplacesNothing", anIntentReplacesNothing},
		{"IntentsShareABatchWithOutcomes", intentsShareABatchWithOutcomes},
		{"AnIntentIsFoundPagedAndPrunedAsOneRecord", anIntentIsFoundPagedAndPrunedAsOneRecord},
		{"AnOutcomeWinsARaceWithItsIntent", anOutcomeWinsARaceWithItsIntent},
		{"AnOrderedStoreKeepsEveryByteOfEveryField", anOrderedStoreKeepsEveryByteOfEveryField},
		{"AnOrderedStoreHasEveryFilter", anOrderedStoreHasEveryFilter},
		{"RecordsAreFoundByTheirIDs", recordsAreFoundByTheirIDs},
		{"EachWriteIsNumberedOnce", eachWriteIsNumberedOnce},
		{"WritesArePagedFromAnyPosition", writesArePagedFromAnyPosition},
		{"PruningChangesNoPosition", pruningChangesNoPosition},
		{"PruningKeepsAWriteAtAPositionThatAnotherTenantLoses", pruningKeepsAWriteAtAPositionThatAnotherTenantLoses},
		{"FollowersOfConcurrentWritersMissNothing", followersOfConcurrentWritersMissNothing},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, testAudit{open(t), t}) })
	}
}

// RunState tests a [store.State], as [Run] does a store of documents. The store's
// clock must be within some seconds of the test's.
func RunState(t *testing.T, open func(t *testing.T) store.State) {
	for _, c := range []struct {
		name string
		test func(*testing.T, testState)
	}{
		{"LoadReturnsWhatWasSwappedIn", loadReturnsWhatWasSwappedIn},
		{"TheLargestEntryIsKeptAndNoneIsCut", theLargestEntryIsKeptAndNoneIsCut},
		{"ValuesAreNotShared", valuesAreNotShared},
		{"AWriteNeedsTheCurrentVersion", aWriteNeedsTheCurrentVersion},
		{"AKeyNeverGetsAVersionTwice", aKeyNeverGetsAVersionTwice},
		{"ACancelledCallWritesNothing", aCancelledCallWritesNothing},
		{"TenantsHaveSeparateEntries", tenantsHaveSeparateEntries},
		{"ScanIsInByteOrderAndTakesItsPrefixLiterally", scanIsInByteOrderAndTakesItsPrefixLiterally},
		{"ScanFillsItsPagesWithLiveEntries", scanFillsItsPagesWithLiveEntries},
		{"AnExpiredEntryIsAbsentBeforeItIsSwept", anExpiredEntryIsAbsentBeforeItIsSwept},
		{"AnEntryExpiresWhenItsLatestWriteSays", anEntryExpiresWhenItsLatestWriteSays},
		{"SweepFreesOnlyExpiredEntries", sweepFreesOnlyExpiredEntries},
		{"OneOfManyContendedWritesWins", oneOfManyContendedWritesWins},
		{"AContendedCounterLosesNothing", aContendedCounterLosesNothing},
		{"SweepSparesAnEntryThatIsCreatedAnew", sweepSparesAnEntryThatIsCreatedAnew},
		{"EntriesAreNotConfiguration", entriesAreNotConfiguration},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, testState{open(t), t}) })
	}
}

// A testStore is the store under test, with shorthands that stop the test on an
// error. They are for the test's own goroutine.
type testStore struct {
	store.Store
	t *testing.T
}

func key(id string) store.Key { return store.Key{Kind: kind, ID: id} }

func (s testStore) update(tenant string, fn func(store.Tx)) store.Revision {
	s.t.Helper()
	revision, err := s.Update(s.t.Context(), tenant, func(tx store.Tx) error { fn(tx); return nil })
	require.NoError(s.t, err)
	return revision
}

func (s testStore) view(tenant string, fn func(store.ReadTx)) {
	s.t.Helper()
	calls := 0
	require.NoError(s.t, s.View(s.t.Context(), tenant, func(tx store.ReadTx) error { calls++; fn(tx); return nil }))
	require.Equal(s.t, 1, calls, "View runs its function once")
}

// put writes the same data under each ID, in one update.
func (s testStore) put(tenant, data string, ids ...string) store.Revision {
	s.t.Helper()
	return s.update(tenant, func(tx store.Tx) {
		for _, id := range ids {
			require.NoError(s.t, tx.Put(key(id), []byte(data)))
		}
	})
}

func (s testStore) revision(tenant string) store.Revision {
	s.t.Helper()
	revision, err := s.Revision(s.t.Context(), tenant)
	require.NoError(s.t, err)
	return revision
}

func (s testStore) get(tx store.ReadTx, id string) string {
	s.t.Helper()
	data, err := tx.Get(key(id))
	require.NoError(s.t, err)
	return string(data)
}

func (s testStore) ids(tx store.ReadTx, prefix string, page store.Page) []string {
	s.t.Helper()
	docs, err := tx.List(kind, prefix, page)
	require.NoError(s.t, err)
	var ids []string
	for _, doc := range docs {
		ids = append(ids, doc.ID)
	}
	return ids
}

func (s testStore) changes(tx store.ReadTx, since store.Revision) []store.Key {
	s.t.Helper()
	keys, err := tx.Changes(since)
	require.NoError(s.t, err)
	return keys
}

// meanwhile starts fn and gives it a moment to finish. A store may make it wait
// for the caller's transaction, so the caller collects its result afterwards.
func (s testStore) meanwhile(fn func(context.Context) error) (result func() error) {
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(s.t.Context(), longWait)
		defer cancel()
		err = fn(ctx)
	}()
	select {
	case <-done:
	case <-time.After(shortWait):
	}
	return func() error { <-done; return err }
}
