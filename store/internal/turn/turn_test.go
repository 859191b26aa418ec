package turn

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/store"
)

func TestAShortViewDoesNotWaitBehindLongOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		views, began := NewViews(4), time.Now()
		for range 10 {
			go func() {
				end, err := views.Take(store.WithViewHint(t.Context(), store.ViewHint{Long: true}))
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

func TestOneActorsBacklogOfViewsDelaysAnotherViewByOneOfThem(t *testing.T) {
	for name, tt := range map[string]struct {
		backlog, other context.Context
	}{
		"a reload":        {store.WithViewHint(t.Context(), store.ViewHint{Actor: "busy"}), t.Context()},
		"another actor's": {store.WithViewHint(t.Context(), store.ViewHint{Actor: "busy"}), store.WithViewHint(t.Context(), store.ViewHint{Actor: "other"})},
		"long ones":       {store.WithViewHint(t.Context(), store.ViewHint{Long: true, Actor: "busy"}), store.WithViewHint(t.Context(), store.ViewHint{Long: true, Actor: "other"})},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				views, began := NewViews(2), time.Now()
				for range 10 {
					go func() {
						end, err := views.Take(context.WithoutCancel(tt.backlog))
						if assert.NoError(t, err) {
							time.Sleep(time.Second)
							end()
						}
					}()
				}
				synctest.Wait()
				end, err := views.Take(context.WithoutCancel(tt.other))
				require.NoError(t, err)
				assert.Equal(t, 2*time.Second, time.Since(began), "the one under way, and the next")
				end()
				time.Sleep(WaitLimit)
			})
		})
	}
}

func TestATenantIsForgottenOnceNobodyWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tenants Lines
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
