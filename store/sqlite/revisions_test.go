package sqlite

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpgov/mcpgov/store"
)

func TestTenantsThatAskTogetherEachGetTheirOwnLatestRevision(t *testing.T) {
	s := openTemp(t)
	var wg sync.WaitGroup
	for n := range 3 * maxSharedRead {
		wg.Go(func() {
			tenant := fmt.Sprint(n)
			for want := range store.Revision(1 + n%4) {
				for range 20 {
					got, err := s.Revision(t.Context(), tenant)
					assert.NoError(t, err)
					assert.Equal(t, want, got)
				}
				_, err := s.Update(t.Context(), tenant, func(tx store.Tx) error {
					return tx.Put(store.Key{Kind: "note", ID: "a"}, fmt.Append(nil, want))
				})
				assert.NoError(t, err)
			}
		})
	}
	wg.Wait()
}

func TestEveryCallerOfAFailedReadGetsItsError(t *testing.T) {
	s := openTemp(t)
	_, err := s.updates.db.Exec(`DROP TABLE mcpgov_tenants`)
	assert.NoError(t, err)
	var wg sync.WaitGroup
	for n := range 3 * maxSharedRead {
		wg.Go(func() {
			_, err := s.Revision(t.Context(), fmt.Sprint(n))
			assert.ErrorContains(t, err, "no such table")
		})
	}
	wg.Wait()
}
