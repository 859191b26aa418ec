package catalog

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// emptySelection is one of a served snapshot.
func emptySelection(t *testing.T) Selection {
	c := New(Options{})
	t.Cleanup(c.Close)
	c.Provide("acme", "desk", nil)
	return Selection{snapshot: c.known("acme").snapshot}
}

func fill(s Selection, form string, size int) []byte {
	s.Shared(form)
	return s.Shared(form).Fill(size, func(text []byte) []byte { return text[:size] })
}

func TestAListIsKeptFromItsSecondRequestUntilNobodyAsksForIt(t *testing.T) {
	s := emptySelection(t)
	sweep := func() int {
		dropped, err := s.snapshot.tenant.catalog.SweepLists(t.Context())
		require.NoError(t, err)
		return dropped
	}
	require.Nil(t, s.Shared("a"))
	require.Len(t, fill(s, "a", 10), 10)
	for range 3 {
		assert.Zero(t, sweep())
		assert.Len(t, s.Shared("a").Text(), 10)
	}
	assert.Nil(t, s.Shared("b").Text())
	assert.Equal(t, []int{0, 2}, []int{sweep(), sweep()})
	assert.Nil(t, s.Shared("a"))
}

func TestADroppedListCountsForAsLongAsItIsBeingSent(t *testing.T) {
	const most = maxSharedBytes * 2 / 3
	s := emptySelection(t)
	sending := fill(s, "a", most)
	require.NotNil(t, sending)
	s.snapshot.tenant.replace(&Snapshot{})
	runtime.GC()
	require.Nil(t, fill(s, "b", most))
	runtime.KeepAlive(sending)

	assert.Eventually(t, func() bool {
		runtime.GC()
		return fill(s, "b", most) != nil
	}, time.Minute, time.Millisecond)
}

func TestNoListKeepsAnOldSnapshotOrAClosedCatalogInMemory(t *testing.T) {
	c := New(Options{})
	c.Provide("acme", "desk", nil)
	old := Selection{snapshot: c.known("acme").snapshot}
	c.Provide("acme", "desk", nil)
	require.NotNil(t, fill(old, "of a request that began before the change", 10))
	replaced := weak.Make(old.snapshot)
	runtime.GC()
	assert.Nil(t, replaced.Value())

	require.NotNil(t, fill(Selection{snapshot: c.known("acme").snapshot}, "a", 10))
	last := weak.Make(c.known("acme").snapshot)
	c.Close()
	runtime.GC()
	assert.Nil(t, last.Value())
}

func TestSelectionsHaveOneKeyOnlyIfTheyAreEqual(t *testing.T) {
	keys := map[string]bool{}
	all := [][]span{nil, {{0, 0, 1}}, {{1, 0, 1}}, {{0, 0, 2}}, {{0, 1, 2}}, {{0, 0, 1}, {1, 0, 1}}}
	for _, spans := range all {
		keys[Selection{spans: spans}.key("")] = true
		keys[Selection{spans: spans}.key("\x02\x00\x02")] = true
	}
	assert.Len(t, keys, 2*len(all))
}

func TestAListIsNotEvenNotedWhileThereIsNoRoom(t *testing.T) {
	s := emptySelection(t)
	require.True(t, s.room().take(maxSharedBytes))
	s.Shared("a")
	assert.Nil(t, s.Shared("a"))
}
