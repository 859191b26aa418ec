package catalog

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// emptySelection is one of a served snapshot.
func emptySelection() Selection {
	return Selection{snapshot: &Snapshot{tenant: &tenant{catalog: &Catalog{listRoom: new(listRoom)}}, lists: new(sync.Map)}}
}

func fill(s Selection, form string, size int) []byte {
	s.Shared(form)
	return s.Shared(form).Fill(size, func(text []byte) []byte { return text[:size] })
}

func TestAListIsKeptFromItsSecondRequestUntilNobodyAsksForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := emptySelection()
		require.Nil(t, s.Shared("a"))
		require.Len(t, fill(s, "a", 10), 10)
		assert.Nil(t, s.Shared("b").Text())
		for range 3 {
			time.Sleep(sharedFor - time.Second)
			assert.Len(t, s.Shared("a").Text(), 10)
		}
		time.Sleep(sharedFor + time.Second)
		assert.Nil(t, s.Shared("a"))
	})
}

func TestADroppedListCountsForAsLongAsItIsBeingSent(t *testing.T) {
	const most = maxSharedBytes * 2 / 3
	s := emptySelection()
	sending := fill(s, "a", most)
	require.NotNil(t, sending)
	s.snapshot.tenant.snapshot = s.snapshot
	s.snapshot.tenant.replace(&Snapshot{})
	runtime.GC()
	require.Nil(t, fill(s, "b", most))
	runtime.KeepAlive(sending)

	assert.Eventually(t, func() bool {
		runtime.GC()
		return fill(s, "b", most) != nil
	}, time.Minute, time.Millisecond)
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
