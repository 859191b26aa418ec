package turn

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/config/longview"
)

func TestAShortViewDoesNotWaitBehindLongOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		views, began := NewViews(4), time.Now()
		for range 10 {
			go func() {
				end, err := views.Take(longview.Mark(t.Context()))
				if assert.NoError(t, err, "a long view waits for as long as the others take") {
					time.Sleep(WaitLimit)
					end()
				}
			}()
		}
		synctest.Wait()
		end, err := views.Take(t.Context())
		require.NoError(t, err)
		assert.Zero(t, time.Since(began))
		end()
		time.Sleep(10 * WaitLimit)
	})
}

func TestATenantIsForgottenOnceNobodyWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tenants Tenants
		end, err := tenants.Take(t.Context(), "acme")
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = tenants.Take(ctx, "acme")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		end()
		assert.Empty(t, tenants.queues)
	})
}
