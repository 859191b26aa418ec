package storetest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

func (s testState) sweep() int {
	s.t.Helper()
	n, err := s.Sweep(s.t.Context())
	require.NoError(s.t, err)
	return n
}

func anExpiredEntryIsAbsentBeforeItIsSwept(t *testing.T, s testState) {
	for _, past := range []time.Time{fromNow(-time.Hour), time.Unix(0, 0)} {
		expired := s.swap("a", 0, "old", past)
		s.wantAbsent("a")
		s.wantConflict("a", expired)

		version := s.swap("a", 0, "new", never())
		s.wantConflict("a", expired)
		assert.Equal(t, store.Entry{Key: "a", Value: []byte("new"), Version: version}, s.load("a"))
		s.swap("a", version, "ended", past)
		s.wantAbsent("a")
	}
}

func anEntryExpiresWhenItsLatestWriteSays(t *testing.T, s testState) {
	s.swap("lifted", s.swap("lifted", 0, "", fromNow(time.Hour)), "", never())
	s.swap("shortened", s.swap("shortened", 0, "", never()), "", fromNow(shortWait))
	require.Eventually(t, func() bool {
		_, err := s.Load(t.Context(), tenant, "shortened")
		return errors.Is(err, store.ErrNotFound)
	}, longWait, shortWait/5)
	assert.Equal(t, []string{"lifted"}, s.keys("", store.Page{}))
	assert.Zero(t, s.load("lifted").Expires)
}

func sweepFreesOnlyExpiredEntries(t *testing.T, s testState) {
	const expired = 6
	for i := range expired {
		_, err := s.Swap(t.Context(), fmt.Sprint("tenant", i%2), fmt.Sprint(i), 0, nil, fromNow(-time.Hour))
		require.NoError(t, err)
	}
	s.swap("0", 0, "another tenant's has expired", never())
	s.swap("later", 0, "", fromNow(time.Hour))
	s.swap("renewed", 0, "", fromNow(-time.Hour))
	s.swap("renewed", 0, "", fromNow(time.Hour))
	live := s.scan("", store.Page{})
	require.Len(t, live, 3)

	assert.Contains(t, []int{expired, 0}, s.sweep(), "all of them, or none in a store that frees them by itself")
	assert.Zero(t, s.sweep())
	assert.Equal(t, live, s.scan("", store.Page{}))
}
